"""Writing the saliency map, or the fused frame, of every frame of some sources as PNG."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from warmsight.errors import InputError, UsageError
from warmsight.files import exclusive, is_vacant, write_atomically
from warmsight.frames.options import AUTOMATIC, FrameOptions
from warmsight.frames.reading import Frame, read_frames
from warmsight.frames.sources import MAPS_MARKER, Source, find_sources, mirrored_paths
from warmsight.saliency.pipeline import detector_input

log = logging.getLogger(__name__)


class MapFiles:
    """A job whose output folder mirrors the sources' own. A video's maps go to STEM/000000.png and on."""

    def __init__(
        self, sources: Iterable[str | Path], folder: Path, options: FrameOptions = AUTOMATIC
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file; --out takes a folder")
        self._folder, self._options = folder, options
        self._owned = (folder / MAPS_MARKER).exists() or is_vacant(folder)
        found = find_sources(sources, options)
        if found[0].kind == "live":
            raise UsageError("a camera or stream never ends; record it, and give the file")
        # Maps from an earlier job may lie below an input folder, and are not inputs.
        inside = folder.resolve()
        self.sources = [
            each for each in found if not (self._owned and inside in Path(each.location).resolve().parents)
        ]
        if not self.sources:
            raise UsageError(f"{folder} holds the inputs of this job; choose another --out")
        self._stems = _output_stems(self.sources)
        for stem in () if self._owned else self._stems:
            for path in (folder / f"{stem}.png", folder / stem):
                if os.path.lexists(path):
                    raise UsageError(f"{path} exists, and may not be an earlier map; choose another --out")

    def write(self, make: Callable[[Frame], np.ndarray], fuse: bool = False) -> Iterator[bool]:
        """Do one source after another, and give whether each was read to its end."""
        with exclusive(self._folder):
            yield from self._write(make, fuse)

    def _write(self, make: Callable[[Frame], np.ndarray], fuse: bool) -> Iterator[bool]:
        if self._owned:
            self._folder.mkdir(parents=True, exist_ok=True)
            (self._folder / MAPS_MARKER).touch()
        for source, stem in zip(self.sources, self._stems, strict=True):
            try:
                for frame in read_frames(source, self._options):
                    alone = frame.time is None and frame.index == 0
                    picture = detector_input(frame.grey, make(frame), "fused" if fuse else "saliency")
                    name = f"{stem}.png" if alone else f"{stem}/{frame.index:06}.png"
                    save_png(self._folder / name, picture)
            except InputError as error:
                log.error("error: %s", error)
                yield False
            else:
                yield True


def save_png(path: Path, picture: np.ndarray) -> None:
    write_atomically(path, cv2.imencode(".png", picture)[1].tobytes())


def _output_stems(sources: Sequence[Source]) -> list[str]:
    """Paths below the sources' common folder, without their suffixes unless two would then be alike."""
    names = mirrored_paths(sources)
    alike = Counter(str(name.with_suffix("")).casefold() for name in names)
    stems, taken = [], Counter[str]()
    for name in names:
        stem = str(name.with_suffix(""))
        stem = stem if alike[stem.casefold()] == 1 else str(name)
        taken[stem.casefold()] += 1
        stems.append(stem if taken[stem.casefold()] == 1 else f"{stem}-{taken[stem.casefold()]}")
    return stems
