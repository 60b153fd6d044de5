"""The cameras file of `warmsight watch`."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BeforeValidator, Field, ValidationError

from warmsight.detection.zones import Zone, Zones, parse_polygon
from warmsight.errors import UsageError
from warmsight.events.live_folder import MAX_MEGABYTES
from warmsight.frames.options import FrameOptions
from warmsight.frames.sources import ADDRESS, CAMERA, Source, find_sources, public_name, trusting
from warmsight.models.manifest import Strict
from warmsight.models.model import SHIPPED_NAMES
from warmsight.watching.placed_yaml import PlacedYaml

VARIABLE = re.compile(r"\$\{(\w+)\}")
PLAIN_WORDS = {
    "extra_forbidden": "unknown key",
    "missing": "this key is needed",
    "path_type": "expected a path",
    "model_type": "expected keys with their values, on indented lines",
    "dict_type": "expected a NAME: for each entry, and no dashes",
}


def _as_pair(value: Any) -> Any:
    """`640x512` and `7000 9000`, as the options of detect take them."""
    return re.split(r"[xX×,\s]+", value.strip()) if isinstance(value, str) else value


def _as_text(value: Any, depth: int = 2) -> Any:
    """A polygon may be text, a list of numbers, or a list of pairs."""
    if not isinstance(value, list) or not depth:
        return value
    parts = [_as_text(part, depth - 1) for part in value]
    return ",".join(parts) if all(isinstance(part, str) for part in parts) else value


Polygon = Annotated[str, BeforeValidator(lambda value: _as_text(value))]


class CameraEntry(Strict):
    source: str
    certificate: Path | None = None
    zones: dict[str, Polygon] = {}
    ignore: list[Polygon] = []
    threshold: float | None = Field(default=None, ge=0, le=1)
    max_rate: float = Field(default=float("inf"), ge=0.01)
    motion: bool = True
    polarity: str = "auto"
    palette: str = "auto"
    gain: Annotated[tuple[float, float] | None, BeforeValidator(_as_pair)] = None
    size: Annotated[tuple[int, int] | None, BeforeValidator(_as_pair)] = None


class CamerasFile(Strict):
    cameras: dict[str, CameraEntry] = Field(min_length=1)
    events: Path = Path("events")
    max_megabytes: float = Field(default=MAX_MEGABYTES, gt=0)
    model: str = "default"
    device: str = "cpu"


@dataclass(frozen=True)
class Camera:
    source: Source  # its name is the camera's
    zones: Zones
    options: FrameOptions
    threshold: float | None
    max_rate: float  # frames a second
    motion: bool


@dataclass(frozen=True)
class Settings:
    cameras: list[Camera]
    events: Path
    max_megabytes: float
    model: str | Path
    device: str


def load_settings(path: Path) -> Settings:
    """Paths in the file count from its own folder."""
    file = PlacedYaml(path)
    try:
        stated = CamerasFile.model_validate(file.content)
    except ValidationError as error:
        problems = (
            file.describe(each["loc"], PLAIN_WORDS.get(each["type"], each["msg"])) for each in error.errors()
        )
        raise UsageError("\n".join(problems)) from None
    cameras = [_camera(file, name, entry) for name, entry in stated.cameras.items()]
    model = stated.model if stated.model in SHIPPED_NAMES else _from_folder(file, Path(stated.model))
    return Settings(cameras, _from_folder(file, stated.events), stated.max_megabytes, model, stated.device)


def _camera(file: PlacedYaml, name: str, entry: CameraEntry) -> Camera:
    @contextmanager
    def at(*keys: str | int) -> Iterator[None]:
        try:
            yield
        except ValueError as problem:
            raise UsageError(file.describe(("cameras", name, *keys), str(problem))) from None

    def zone(zone_name: str, polygon: str, *keys: str | int) -> Zone:
        with at(*keys):
            return Zone(zone_name, parse_polygon(polygon))

    with at():
        if public_name(name) != name:
            raise ValueError("a camera's name must not hold its password")
        options = FrameOptions(entry.polarity.lower(), entry.palette.lower(), entry.gain, entry.size)
    with at("source"):
        source = _live_source(entry.source.strip())
    with at("certificate"):
        (source,) = trusting([source], entry.certificate and _from_folder(file, entry.certificate))
    zones = Zones(
        [zone(key, polygon, "zones", key) for key, polygon in entry.zones.items()],
        [zone("", polygon, "ignore", index) for index, polygon in enumerate(entry.ignore)],
    )
    source = replace(source, name=name, waits_for_camera=True)
    return Camera(source, zones, options, entry.threshold, entry.max_rate, entry.motion)


def _live_source(text: str) -> Source:
    location = VARIABLE.sub(_variable, text)
    if ADDRESS.fullmatch(location) or CAMERA.fullmatch(location):
        (source,) = find_sources([location])
        if source.kind == "live":
            return source
    raise ValueError("expected a stream's address or a camera; for files, use warmsight detect --events")


def _variable(match: re.Match[str]) -> str:
    """Escaped, so that a password may hold any character, unless it stands first, for the address itself."""
    if not (value := os.environ.get(match[1])):
        raise ValueError(f"the environment variable {match[1]} is not set")
    return quote(os.fsencode(value), safe=":") if match.start() else value


def _from_folder(file: PlacedYaml, path: Path) -> Path:
    return file.path.parent / os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises for an unknown user)
