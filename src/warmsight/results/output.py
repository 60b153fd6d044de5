"""Where a job's results go, and what the frames are called there."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from warmsight.errors import UsageError
from warmsight.files import exclusive, refuse_overwriting
from warmsight.frames.file_kinds import SUFFIXES
from warmsight.frames.sources import Source
from warmsight.results.formats import choose_format
from warmsight.results.frame_result import CocoIds
from warmsight.results.writer import ResultWriter

if TYPE_CHECKING:
    from warmsight.results.folder_writer import FolderWriter

log = logging.getLogger(__name__)

Writer: TypeAlias = "ResultWriter | FolderWriter"


class Output:
    """Checks that a format, a path and the sources fit together. A `path` of None is standard output.

    Where the results take their ids from COCO `labels` or from KAIST's test list, `sources` are only the
    frames that are listed there. `inputs` are further files that must not be written over.
    """

    def __init__(
        self,
        format: str,
        path: Path | None,
        sources: Sequence[Source],
        *,
        labels: Path | None = None,
        person: str | None = None,
        inputs: Sequence[str | Path] = (),
    ) -> None:
        self._format_name, self.format = format, choose_format(format)
        self._path = None if path == Path("/dev/stdout") else path  # the shell may append to what it leads to
        if labels and not self.format.takes_label_ids:
            raise UsageError("--labels gives the ids for --format coco; other formats have none")
        if person and not labels:
            raise UsageError("--person names a class of --labels; give those too")
        self._has_labels = labels is not None
        self._ids: dict[str, CocoIds] = {}
        self._test_indices: dict[str, int] = {}
        if self.format.follows_test_list:
            from warmsight.results import kaist, label_ids  # most jobs start without the label formats

            self._test_indices = kaist.indices_of_sources(sources)
            if labels:
                self._ids = label_ids.ids_in_labels(sources, labels, person)
            else:
                self._ids = {name: CocoIds(index) for name, index in self._test_indices.items()}
        self.sources = [source for source in sources if not self._ids or source.name in self._ids]
        if len(self.sources) < len(sources) or self._test_indices:
            listing = labels or "KAIST's test list"
            log.info(
                "doing the %d of these %d frames that are in %s", len(self.sources), len(sources), listing
            )
        files = [source.location for source in sources if source.is_file]
        self._check([*inputs, *files, *([labels] if labels else [])])

    def ids(self, source: str) -> CocoIds | None:
        """What the labels call a source, if the results follow any."""
        return self._ids.get(source)

    def number(self, source: str, place: int) -> int:
        """The number of a source's first frame, which stands at `place` in the job, from 1."""
        return self._test_indices[source] + 1 if source in self._test_indices else place

    @contextmanager
    def open(self, settings: dict[str, Any], resume: bool) -> Iterator[Writer]:
        """Lock the output. A resumed job must have the same `settings`. The caller closes the writer."""
        with exclusive(self._path) if self._path else nullcontext():
            writer = self._writer({"format": self._format_name, **settings}, resume)
            if unknown := writer.done.keys() - {source.name for source in self.sources}:
                raise UsageError(
                    f"{self._path} holds {min(unknown)}, which is not among these sources; "
                    "name them as before"
                )
            yield writer

    def _writer(self, settings: dict[str, Any], resume: bool) -> Writer:
        if self.format.is_folder and self._path:
            from warmsight.results.folder_writer import FolderWriter

            return FolderWriter(self._path, self.format, self.sources, resume)
        if self.format.numbers_frames:
            settings["sources"] = digest([source.name for source in self.sources])
        if self._has_labels:
            settings["ids"] = digest([repr(self._ids)])
        is_live = self.sources[0].kind == "live"
        return ResultWriter(self._path, self._format_name, None if is_live else settings, resume)

    def _check(self, inputs: list[str | Path]) -> None:
        kinds = {source.kind for source in self.sources}
        if self.format.holds_one_sequence and len(self.sources) > 1 and kinds != {"stills"}:
            raise UsageError("a MOT file holds one sequence; run one job for each video")
        if self.format.is_folder:
            if self._path is None or "live" in kinds:
                raise UsageError("YOLO labels are a file for each frame; give files, and a folder as --out")
        elif self._path:
            refuse_overwriting(self._path, inputs)
            if self._path.is_dir():
                raise UsageError(f"{self._path} is a folder; --out takes a file")
            if self._path.suffix.lower() in SUFFIXES:
                raise UsageError(
                    f"--out takes a file for text, not {self._path}; pictures and video go to --draw DIR"
                )


def digest(texts: list[str]) -> str:
    """A short hash, by which a resumed job knows that a long setting is the same."""
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]
