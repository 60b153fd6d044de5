"""A folder of events: `events.jsonl`, which only grows by whole lines, and the pictures that it names."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from warmsight.errors import InputError, UsageError
from warmsight.files import exclusive, write_atomically
from warmsight.frames.drawings import encode_drawing, is_drawing

Event = dict[str, Any]

LOG = "events.jsonl"
PROGRESS = ".progress-warmsight"  # only a job on files has it
LINE_START = b'{"id": '
LONGEST_STEM = 40  # characters, of up to four bytes each
EVENT_ID = re.compile(r"[\w-]+-\d{1,15}")


class EventFolder:
    """One count numbers all the folder's events, so that sources of like names cannot clash."""

    def __init__(self, path: Path) -> None:
        self.path, self.log = path, path / LOG
        self._number = 0

    def read(self, start: int = 0) -> Iterator[Event]:
        """The events from byte `start` on. A last line that a crash cut off is removed."""
        if not self.log.exists():
            return
        size = 0
        with self.log.open("rb") as lines:
            for number, line in enumerate(lines, 1):
                if _is_cut_off(line):
                    os.truncate(self.log, size)
                    return
                event = self._parse(line, number) if line.strip() else None
                if event and size >= start:
                    yield event
                size += len(line)

    def count_on(self) -> None:
        """Number new events from the last in the log."""
        self._number = max((int(event["id"].rpartition("-")[2]) for event in self.read()), default=0)

    def cut_back(self, log_size: int) -> None:
        """Remove the events past this many bytes, with their pictures."""
        for event in self.read(log_size):
            for picture in filter(is_drawing, self.pictures_of(event["id"])):
                picture.unlink()
        self.log.touch()
        os.truncate(self.log, log_size)

    def new_id(self, name: str) -> str:
        """Fit to be a file's name anywhere, and never that of a picture that is already there."""
        stem = re.sub(r"[^\w-]+", "_", name[:LONGEST_STEM]).strip("_-") or "event"
        while True:
            self._number += 1
            identity = f"{stem}-{self._number}"
            if not any(map(os.path.lexists, self.pictures_of(identity))):
                return identity

    def pictures_of(self, identity: str) -> tuple[Path, Path]:
        """Where an event's crop and its whole frame go."""
        return self.path / f"{identity}.jpg", self.path / f"{identity}.frame.jpg"

    def save_picture(self, path: Path, picture: np.ndarray) -> None:
        write_atomically(path, encode_drawing(picture, path.suffix))

    def append(self, event: Event) -> None:
        """Add a whole line or nothing, as a broken one amid the log would stop every later job."""
        line, size = json.dumps(event).encode() + b"\n", self.log_size
        try:
            with self.log.open("a+b") as file:
                file.seek(max(size - 1, 0))
                is_line_open = file.read(1) not in (b"", b"\n")  # as an editor may leave it
                file.write(b"\n" + line if is_line_open else line)
        except OSError:
            with suppress(OSError):
                os.truncate(self.log, size)
            raise

    @property
    def log_size(self) -> int:
        return self.log.stat().st_size if self.log.exists() else 0

    def _parse(self, line: bytes, number: int) -> Event:
        try:
            event = json.loads(line)
            if EVENT_ID.fullmatch(event["id"]) and {"type", "start", "end"} <= event.keys():
                return event
        except (ValueError, TypeError, KeyError):
            pass
        raise InputError("this line is not an event; remove it, or choose another folder", self.log, number)


def _is_cut_off(line: bytes) -> bool:
    # After a power cut, a file can end in zeros where its last bytes never reached the disk.
    if line.endswith(b"\n") or not LINE_START.startswith(line[: len(LINE_START)].rstrip(b"\0")):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False


@contextmanager
def locked_folder(path: Path) -> Iterator[None]:
    if path.exists() and not path.is_dir():
        raise UsageError(f"{path} is a file; events go into a folder")
    path.mkdir(parents=True, exist_ok=True)
    with exclusive(path):
        yield
