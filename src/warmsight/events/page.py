"""The page that shows the events of files, best first, and their places for a map."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from warmsight.events.folder import Event, EventFolder
from warmsight.reports.page import write_page

PAGE = "index.html"
WAYPOINTS = "events.gpx"
TEMPLATES = Path(__file__).with_name("templates")
MARK = "Events found by warmsight"
HEAD = 1024  # bytes within which the mark stands


class FileWithEvents(NamedTuple):
    best: Event
    events: int


def write_events_page(
    folder: Path, files_searched: int, errors: Sequence[str], inverted: Sequence[str], is_complete: bool
) -> None:
    """It names the files that failed or were inverted, as an empty page could pass for an empty scene."""
    ended = (event for event in EventFolder(folder).read() if event["end"] is not None)
    best_first = sorted(ended, key=lambda event: event["score"], reverse=True)
    files = _by_file(best_first)
    placed = [file for file in files if "gps" in file.best]
    if placed:
        write_page(folder / WAYPOINTS, TEMPLATES / WAYPOINTS, creator=MARK, files=placed, as_name=_as_name)
    write_page(
        folder / PAGE,
        TEMPLATES / "events.html",
        title=MARK,
        events=best_first,
        files_with_events=files,
        waypoints=WAYPOINTS if placed else None,
        files_searched=files_searched,
        errors=errors,
        inverted=inverted,
        is_complete=is_complete,
        as_time=_as_time,
    )


def is_events_page(path: Path) -> bool:
    return f"<title>{MARK}</title>".encode() in _head(path)


def is_events_waypoints(path: Path) -> bool:
    return f'creator="{MARK}"'.encode() in _head(path)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD)


def _by_file(best_first: Sequence[Event]) -> list[FileWithEvents]:
    counts = Counter(event["source"] for event in best_first)
    best = {event["source"]: event for event in reversed(best_first)}
    return [FileWithEvents(best[source], count) for source, count in counts.items()]


def _as_name(source: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(sign if sign.isprintable() else " " for sign in PurePath(source).name)


def _as_time(seconds: float) -> str:
    """As a video player shows it."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"
