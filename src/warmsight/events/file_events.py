"""The events of a job on files, with a record of progress.

Progress is noted only while nobody is in view. A resumed job takes back all that was written since, and does
those frames again, so that no visit is lost, doubled or cut in two.
"""

import json
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from warmsight.detection.detections import Detections
from warmsight.detection.zones import Zones
from warmsight.errors import UsageError
from warmsight.events.folder import PROGRESS, EventFolder
from warmsight.events.page import PAGE, WAYPOINTS, is_events_page, is_events_waypoints
from warmsight.events.recorder import Recorder
from warmsight.files import write_atomically
from warmsight.frames.reading import Frame

NOTE_EVERY = 100  # quiet frames


class Step(NamedTuple):
    """One line of the progress file."""

    source: str
    frames: int
    log_size: int
    guessed_black_hot: bool = False  # for any of those frames


class FileEvents:
    """Hold `locked_folder` on `path`. A resumed job must have the same `settings`."""

    def __init__(
        self, path: Path, threshold: float, zones: Zones, settings: dict[str, Any], resume: bool
    ) -> None:
        self._folder, self._progress = EventFolder(path), path / PROGRESS
        self._threshold, self._zones = threshold, zones
        self._recorder: Recorder | None = None
        self._step = Step("", 0, 0)
        header = json.dumps({"format": "warmsight-events", "version": 1, "settings": settings}) + "\n"
        self._refuse_others_work(header, resume)
        steps = {step.source: step for step in self._recorded_steps()} if resume else {}
        self.done = {source: step.frames for source, step in steps.items()}
        self.inverted = {source for source, step in steps.items() if step.guessed_black_hot}
        self._folder.cut_back(max((step.log_size for step in steps.values()), default=0))
        self._folder.count_on()
        for name in (PAGE, WAYPOINTS):
            (path / name).unlink(missing_ok=True)  # it may show events that are gone
        in_order = sorted(steps.values(), key=lambda step: step.log_size)
        write_atomically(self._progress, header + "".join(map(_line, in_order)))

    def add(self, frame: Frame, people: Detections) -> None:
        if self._recorder is None:
            stem = PurePath(frame.source).stem
            self._recorder = Recorder(self._folder, stem, self._threshold, self._zones)
        self._recorder.add(frame, people)
        if frame.guessed_black_hot:
            self.inverted.add(frame.source)
        self._step = Step(frame.source, frame.index + 1, 0, frame.source in self.inverted)
        if self._recorder.is_quiet and self._step.frames >= self.done.get(frame.source, 0) + NOTE_EVERY:
            self._note()

    def end_source(self) -> None:
        if self._recorder:
            self._recorder.finish()
            self._recorder = None
            self._note()

    def close(self) -> None:
        if self._recorder:
            self._recorder.finish(interrupted=True)

    def _note(self) -> None:
        with self._progress.open("a") as file:
            file.write(_line(self._step._replace(log_size=self._folder.log_size)))
        self.done[self._step.source] = self._step.frames

    def _refuse_others_work(self, header: str, resume: bool) -> None:
        folder = self._folder
        if (folder.path / PAGE).exists() and not is_events_page(folder.path / PAGE):
            raise UsageError(f"{folder.path / PAGE} is not a page of events; give --events another folder")
        if (folder.path / WAYPOINTS).exists() and not is_events_waypoints(folder.path / WAYPOINTS):
            raise UsageError(f"{folder.path / WAYPOINTS} is not warmsight's; give --events another folder")
        recorded = None
        if self._progress.exists():
            with self._progress.open(errors="replace") as lines:
                recorded = lines.readline()
        if folder.log_size and not (resume and recorded):
            advice = "choose a new folder"
            if recorded == header:
                advice += ", or go on with its --out and --resume"
            raise UsageError(f"{folder.path} holds the events of an earlier job; {advice}")
        if resume and recorded not in (None, header):
            raise UsageError(
                f"{folder.path} holds the events of a job with other settings; repeat that job's options, "
                f"or choose a new folder. They were: {recorded!s:.500}".strip()
            )

    def _recorded_steps(self) -> Iterator[Step]:
        """Those whose events reached the disk."""
        if not self._progress.exists():
            return
        on_disk = self._folder.log_size
        for line in self._progress.read_text(errors="replace").splitlines()[1:]:
            try:
                step = Step(*json.loads(line))
            except (ValueError, TypeError):
                return  # cut off by the crash
            if step.log_size > on_disk:
                return
            yield step


def _line(step: Step) -> str:
    return json.dumps(step) + "\n"
