"""Writing results frame by frame, with a record of progress from which a stopped job goes on."""

import json
import logging
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from warmsight.errors import UsageError
from warmsight.files import write_atomically
from warmsight.results import jsonl
from warmsight.results.formats import FORMATS
from warmsight.results.frame_result import FrameResult

log = logging.getLogger(__name__)

PROGRESS_VERSION = 1


class Step(NamedTuple):
    """One line of the progress file."""

    source: str
    frames: int | None  # how many of the source's frames are written; None once it has ended
    size: int  # of the results so far, in bytes
    last_track: int


class ResultWriter:
    """Writes to `path`, or to standard output, flushing after every frame.

    With `settings`, which a resumed job must share, progress is kept in `PATH.progress` until the job is
    complete, and an older file at `path` stays as it is until then, while the results grow in `PATH.partial`.
    Without them the job is live and cannot be done again, so an older file is put aside under its date.
    """

    def __init__(
        self, path: Path | None, format: str, settings: dict[str, Any] | None = None, resume: bool = False
    ) -> None:
        self.done: dict[str, int] = {}  # frames already written, by source
        self.ended: set[str] = set()
        self.last_track = 0
        if path and path.is_symlink() and path.is_file():
            path = path.resolve()  # the link itself must not be replaced
        self._path, self._format = path, FORMATS[format]
        self._files = ExitStack()
        self._file: BinaryIO | None = None
        self._progress_file: BinaryIO | None = None
        self._size = 0
        self._target, self._progress = path, None
        if path is None or settings is None or (path.exists() and not path.is_file()):
            if resume:
                raise UsageError("--resume needs --out with a plain file, and sources that are not live")
            return
        self._progress, partial = Path(f"{path}.progress"), Path(f"{path}.partial")
        header = {"format": "warmsight-progress", "version": PROGRESS_VERSION, "settings": settings}
        headers = {each: json.dumps(header | {"partial": each == partial}) + "\n" for each in (path, partial)}
        steps: Iterable[Step] = ()
        if self._progress.exists():
            if not resume:
                raise UsageError(
                    f"{path} is unfinished; go on with --resume, or delete {self._progress} to start anew"
                )
            self._target, steps = _recorded_target(self._progress, headers), _recorded_steps(self._progress)
        elif resume and path.exists():
            if format != "jsonl":
                raise UsageError(
                    f"there is nothing to resume: {path} has no progress file, so its job is over"
                )
            # With a line for every frame, it is its own record of progress.
            self._target, steps = path, map(Step._make, jsonl.whole_lines(path))
        else:
            self._target = partial if path.exists() or partial.exists() else path
        self._journal = headers[self._target] + self._recall(steps, self._target)

    def write(self, result: FrameResult) -> None:
        between = self._format.between
        text = between.join(self._format.entries(result))
        self._append(between + text if text and self._size > len(self._format.head) else text)
        if result.people.track_ids is not None:
            self.last_track = int(result.people.track_ids.max(initial=self.last_track))
        self._note(result.source, result.frame + 1)

    def end_source(self, source: str) -> None:
        self._note(source, None)

    def close(self, complete: bool) -> None:
        """Leave a whole file, however far the job came. With no frame to show, an older file is kept."""
        with self._files:
            if self._file is None and not self._size and self._path and self._path.is_file():
                return
            self._append(self._format.tail)
        if self._path and self._target and self._progress:
            if complete:
                self._target.replace(self._path)
                self._progress.unlink()
            else:
                log.warning("the results so far are in %s; go on with --resume", self._target)

    def _append(self, text: str) -> None:
        if self._file is None:
            self._file = self._open()
            text = text if self._size else self._format.head + text
        content = text.encode(errors="surrogateescape")
        self._file.write(content)
        self._file.flush()
        self._size += len(content)

    def _note(self, source: str, frames: int | None) -> None:
        if self._progress_file:
            self._progress_file.write(_line(Step(source, frames, self._size, self.last_track)).encode())
            self._progress_file.flush()

    def _open(self) -> BinaryIO:
        if self._target is None:
            return sys.stdout.buffer
        self._target.parent.mkdir(parents=True, exist_ok=True)
        if self._progress:
            write_atomically(self._progress, self._journal)
            self._progress_file = self._files.enter_context(self._progress.open("ab"))
        else:
            _put_aside(self._target)
        if self._size:
            os.truncate(self._target, self._size)
        return self._files.enter_context(self._target.open("ab" if self._size else "wb"))

    def _recall(self, steps: Iterable[Step], results: Path) -> str:
        """Take up the steps whose results reached the disk, and give them as lines of a progress file."""
        on_disk = results.stat().st_size if results.exists() else -1
        for step in steps:
            if step.size > on_disk:
                break
            if step.frames is None:
                self.ended.add(step.source)
            else:
                self.done[step.source] = step.frames
            self._size, self.last_track = step.size, max(step.last_track, self.last_track)
        kept = [*self.done.items(), *((source, None) for source in self.ended)]
        return "".join(_line(Step(*each, self._size, self.last_track)) for each in kept)


def _line(step: Step) -> str:
    return json.dumps(step) + "\n"


def _put_aside(path: Path) -> None:
    if path.is_file() and path.stat().st_size:
        date = time.strftime("%Y%m%d-%H%M%S", time.localtime(path.stat().st_mtime))
        names = (path.with_stem(f"{path.stem}-{date}{f'-{copy}' if copy else ''}") for copy in count())
        log.info(
            "the older %s is now %s", path, path.rename(next(name for name in names if not name.exists()))
        )


def _recorded_target(progress: Path, headers: dict[Path, str]) -> Path:
    """The file that the stopped job wrote to, if its settings were the same."""
    with progress.open(errors="replace") as lines:
        found = lines.readline()
    for target, header in headers.items():
        if found == header:
            return target
    raise UsageError(
        f"{progress} belongs to a job with other settings, or to another version; repeat that "
        f"job's options, or delete this file to start anew. It says: {found[:500].strip()}"
    )


def _recorded_steps(progress: Path) -> Iterator[Step]:
    with progress.open(errors="replace") as lines:
        for line in islice(lines, 1, None):
            try:
                yield Step(*json.loads(line))
            except (ValueError, TypeError):
                return  # cut off by the crash; the frames after it are done again
