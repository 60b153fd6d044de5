"""From what a user names (files, folders, patterns, cameras, addresses) to a list of sources."""

import glob
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath
from typing import Literal

from warmsight.errors import UsageError
from warmsight.frames.addresses import TLS_PORTS, check_address
from warmsight.frames.colour_folders import colour_counterparts, drone_colour_files
from warmsight.frames.drawings import without_drawings
from warmsight.frames.file_kinds import DOWNLOAD_SUFFIXES, file_kind, holds_frames
from warmsight.frames.options import AUTOMATIC, FrameOptions

log = logging.getLogger(__name__)

MAPS_MARKER = ".warmsight-saliency"  # marks a folder of saliency maps, which are not frames
CAMERA = re.compile(r"\d{1,2}|/dev/video\d+|/dev/v4l/.+|video=.+")
ADDRESS = re.compile(r"(\w{2,}):/+(.*)", re.DOTALL)


@dataclass(frozen=True, repr=False)
class Source:
    """One file, camera or address that gives frames."""

    location: str  # may hold a password: only for opening
    name: str  # for results and messages
    kind: Literal["stills", "video", "download", "live"]
    certificate: Path | None = None  # trusted in place of the usual authorities
    waits_for_camera: bool = False  # a live source is tried for ever, also if it has never answered
    on_loss: Callable[[str], None] | None = None  # told the cause, between frames, while the camera is away

    @property
    def is_file(self) -> bool:
        return self.kind in ("stills", "video")


def find_sources(given: Iterable[str | Path], options: FrameOptions = AUTOMATIC) -> list[Source]:
    """Each file once, in the order given. Folders and patterns come in `natural_order`."""
    texts = list(map(str, given))
    found: dict[str, Source] = {}
    for text in texts:
        for source in _expand(text, options):
            found.setdefault(os.path.abspath(source.location), source)  # noqa: PTH100
    sources = list(found.values())
    if len(sources) > 1 and any(source.kind == "live" for source in sources):
        raise UsageError(
            "a camera or stream never ends, so it must be the only source; for several, use warmsight watch"
        )
    if not any(not source.is_file or os.path.lexists(source.location) for source in sources):
        raise UsageError(f"no such file, folder or matching name: {', '.join(map(public_name, texts))}")
    return sources


def trusting(sources: Sequence[Source], certificate: str | Path | None) -> list[Source]:
    """The sources, with a camera's own certificate, or its issuer's, as the only one that they trust."""
    if certificate is None:
        return list(sources)
    from warmsight.frames.certificates import check_certificate_file  # stills do without ssl

    if not any(source.location.partition("://")[0] in TLS_PORTS for source in sources):
        raise UsageError(f"a certificate needs an encrypted address: {', '.join(TLS_PORTS)}")
    check_certificate_file(Path(certificate))
    return [replace(source, certificate=Path(certificate)) for source in sources]


def mirrored_paths(sources: Sequence[Source]) -> list[Path]:
    """Each source's path below the folder that the files share; for an address, its last part."""
    # A mistyped path must not move that folder, and with it every output.
    present = [each for each in sources if os.path.isfile(each.location)]  # noqa: PTH113
    files = {each: Path(os.path.abspath(each.location)) for each in present}  # noqa: PTH100
    root = os.path.commonpath({file.parent for file in files.values()}) if files else ""
    return [
        files[each].relative_to(root) if each in files else Path(PurePosixPath(each.name).name or "source")
        for each in sources
    ]


def public_name(location: str) -> str:
    """An address without its user, password and parameters, where cameras also take passwords."""
    if not (address := ADDRESS.fullmatch(location)):
        return location.rpartition("@")[2] if re.match(r"[^/\\]+:.*@", location) else location
    scheme, rest = address.groups()
    account, _, place = rest.rpartition("@")
    if re.search(r"[/?].*=", account):
        return f"{scheme}://camera"  # the @ may be part of a password among the parameters
    return f"{scheme}://" + re.split(r"[?#;]|/[^/?]*=", place)[0]


def _expand(text: str, options: FrameOptions) -> list[Source]:
    if text.startswith("/dev/v") or not os.path.lexists(text):
        if CAMERA.fullmatch(text):
            return [Source(text, text, "live")]
        if ADDRESS.fullmatch(text):
            return [_address(text)]
        matches = glob.glob(os.path.expanduser(text), recursive=True)  # noqa: PTH111, PTH207
        if not matches:  # named when its turn comes, as any other unreadable file is
            return [Source(text, public_name(text), "stills")]
    elif os.path.isdir(text):  # noqa: PTH112
        matches = [text]
    else:
        return [_file(text, options)]
    closed: list[OSError] = []  # folders that cannot be listed; each is named when its turn comes
    paths = without_drawings([path for match in matches for path in _files_under(match, options, closed)])
    if not paths and not closed:
        hint = "" if options.size else "; a headerless .bin or .dat dump needs --size"
        raise UsageError(f"no images or videos in {text}{hint}")
    files = [_file(path, options) for path in sorted(paths, key=natural_order)]
    return files + [Source(error.filename, error.filename, "stills") for error in closed]


def _address(text: str) -> Source:
    scheme, _, rest = text.partition("://")
    name = public_name(text)
    check_address(text, name)
    suffix = PurePosixPath(name).suffix.lower()
    is_download = scheme.lower().startswith("http") and suffix in DOWNLOAD_SUFFIXES
    return Source(f"{scheme.lower()}://{rest}", name, "download" if is_download else "live")


def _file(path: str, options: FrameOptions) -> Source:
    return Source(path, path, file_kind(path, options.size))


def _files_under(top: str, options: FrameOptions, closed: list[OSError]) -> Iterator[str]:
    def wanted(path: str) -> bool:
        return holds_frames(path, options.size)

    if not Path(top).is_dir():
        yield from filter(wanted, [top])
        return
    seen: set[str] = set()
    has_said_so = False
    for folder, folders, files in os.walk(top, onerror=closed.append, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or (seen and MAPS_MARKER in files):
            folders.clear()
            continue
        seen.add(real)
        colour_folders, colour_files = colour_counterparts(folders), drone_colour_files(files)
        if (colour := colour_folders | colour_files) and not has_said_so:
            log.info(
                "%s: passed over, as are all colour folders and files beside thermal ones",
                PurePath(folder, min(colour)),
            )
            has_said_so = True
        companions = colour_folders | ({"masks"} if "images" in folders else set())
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in companions)
        names = (name for name in files if name[0] != "." and name not in colour_files)
        yield from filter(wanted, (str(PurePath(folder, name)) for name in names))


def natural_order(path: str) -> list[str | int]:
    """A sort key under which frame9 comes before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path))]
