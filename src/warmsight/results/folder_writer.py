"""Writing results as YOLO's label files, one for each frame."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

from warmsight.datasets.formats.yolo import CLASS_LIST, NOT_LABELS
from warmsight.datasets.frame_names import name_in_sequence
from warmsight.datasets.model_labelled import EVERY_FILE, MODEL_LABELLED_LIST
from warmsight.errors import UsageError
from warmsight.files import is_vacant, write_atomically
from warmsight.frames.sources import Source, mirrored_paths
from warmsight.results.formats import ResultFormat
from warmsight.results.frame_result import FrameResult

MARK = f"# A model made these boxes. Delete this file once you vouch for them all.\n{EVERY_FILE}\n"


class FolderWriter:
    """Mirrors the sources' folders. No file is ever replaced, as someone may have corrected it."""

    last_track = 0

    def __init__(self, folder: Path, format: ResultFormat, sources: Sequence[Source], resume: bool) -> None:
        if not is_vacant(folder) and not (resume and (folder / MODEL_LABELLED_LIST).is_file()):
            raise UsageError(f"{folder} is not an empty folder; choose a new one, or go on with --resume")
        self._folder, self._format = folder, format
        self._places = {
            source.name: (folder / path, source.kind == "stills")
            for source, path in zip(sources, mirrored_paths(sources), strict=True)
        }
        self._refuse_clashes()
        written = {source: self._frames_written(source) for source in self._places}
        self.done = {source: frames for source, frames in written.items() if frames}
        self.ended: set[str] = set()

    def write(self, result: FrameResult) -> None:
        if not (self._folder / MODEL_LABELLED_LIST).exists():
            write_atomically(self._folder / MODEL_LABELLED_LIST, MARK)
            write_atomically(self._folder / CLASS_LIST, "person\n")
        file = self._file(result.source, result.frame)
        if file.exists():
            raise UsageError(f"{file} already holds another frame's boxes; rename {result.source}")
        write_atomically(file, "".join(self._format.entries(result)))

    def end_source(self, source: str) -> None:
        """The files are their own record of progress."""

    def close(self, complete: bool) -> None:
        """Each file is whole as soon as it is there."""

    def _file(self, source: str, frame: int) -> Path:
        """As Ultralytics names them: a.txt for a picture, and gate_1.txt for a video's first frame."""
        path, is_still = self._places[source]
        stem = path.stem if is_still and not frame else name_in_sequence(path.stem, frame)
        return path.with_name(f"{stem}.txt")

    def _frames_written(self, source: str) -> int:
        return next(
            frame
            for frame in count()
            if not (file := self._file(source, frame)).exists() or self._owners.get(file, source) != source
        )

    def _refuse_clashes(self) -> None:
        self._owners = {self._folder / name: "the folder's own notes" for name in NOT_LABELS}
        for source in self._places:
            file = self._file(source, 0)
            if (owner := self._owners.setdefault(file, source)) != source:
                raise UsageError(f"{owner} and {source} would both go to {file}; rename one")
