"""The folder of an endless job: it goes on after a restart, many cameras share it, and its size is capped."""

import json
import threading
from datetime import datetime
from pathlib import Path
from typing import TextIO

import numpy as np

from warmsight.errors import UsageError
from warmsight.events.folder import PROGRESS, Event, EventFolder
from warmsight.frames.drawings import is_drawing
from warmsight.results.frame_result import clock_text

MAX_MEGABYTES = 1000
VISITS_KEPT = 200  # in memory, for the page


class LiveFolder(EventFolder):
    """Hold `locked_folder` on `path`. Each line also goes to `echo`, once it is in the log."""

    def __init__(self, path: Path, max_megabytes: float = MAX_MEGABYTES, echo: TextIO | None = None) -> None:
        super().__init__(path)
        if (path / PROGRESS).exists():
            raise UsageError(f"{path} holds the events of files; give cameras a folder of their own")
        self._max_bytes, self._echo = max_megabytes * 1e6, echo
        self._turn = threading.RLock()
        self._sizes: dict[str, int] = {}  # of our own pictures, by name, oldest first
        self._total = 0
        self._visits: dict[str, Event] = {}  # the last line of each, by id, oldest first
        self._losses: dict[str, Event] = {}  # of this run, by camera
        self._take_up_earlier_run()
        self.count_on()

    def new_id(self, name: str) -> str:
        with self._turn:
            return super().new_id(name)

    def save_picture(self, path: Path, picture: np.ndarray) -> None:
        with self._turn:
            super().save_picture(path, picture)
            self._count(path)
            self._make_room()

    def append(self, event: Event) -> None:
        with self._turn:
            super().append(event)
            self._keep_if_visit(event)
            if event["type"] == "camera-lost":
                self._losses[event.get("source", "")] = event
            elif event["type"] == "camera-back":
                self._losses.pop(event["source"], None)
            self._make_room()
            if self._echo:
                print(json.dumps(event), file=self._echo, flush=True)

    def newest_visits(self) -> list[Event]:
        """The last to be confirmed comes first."""
        with self._turn:
            return list(reversed(self._visits.values()))

    def losses(self) -> list[Event]:
        """Of the cameras that are not back."""
        with self._turn:
            return list(self._losses.values())

    def _keep_if_visit(self, event: Event) -> None:
        if event["type"] == "person":
            self._visits[event["id"]] = event
            if len(self._visits) > VISITS_KEPT:
                del self._visits[next(iter(self._visits))]

    def _take_up_earlier_run(self) -> None:
        """Count its pictures, and end the visits that a crash left open, at the time of its last line."""
        last_written = self.log.stat().st_mtime if self.log.exists() else 0
        unended: dict[str, Event] = {}
        for event in self.read():
            self._keep_if_visit(event)
            unended.pop(event["id"], None)
            crop, _ = self.pictures_of(event["id"])
            if event["end"] is None:
                unended[event["id"]] = event
                if is_drawing(crop):
                    self._count(crop)
        self.log.touch()
        for event in unended.values():
            end = clock_text(datetime.fromtimestamp(last_written).astimezone())
            self.append(event | {"end": end, "interrupted": True})

    def _count(self, picture: Path) -> None:
        self._total -= self._sizes.pop(picture.name, 0)
        self._sizes[picture.name] = picture.stat().st_size
        self._total += self._sizes[picture.name]

    def _make_room(self) -> None:
        room = self._max_bytes - self.log_size
        while self._total > room and len(self._sizes) > 1:  # the newest is about to be announced
            oldest = self.path / next(iter(self._sizes))
            self._total -= self._sizes.pop(oldest.name)
            if is_drawing(oldest):
                oldest.unlink()
