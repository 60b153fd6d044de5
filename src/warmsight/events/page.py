"""The page that shows the events of files, best first."""

from collections.abc import Sequence
from pathlib import Path

from warmsight.events.folder import EventFolder
from warmsight.reports.page import write_page

PAGE = "index.html"
MARK = "Events found by warmsight"
HEAD = 1024  # bytes within which the mark stands


def write_events_page(
    folder: Path, files_searched: int, errors: Sequence[str], inverted: Sequence[str], is_complete: bool
) -> None:
    """It names the files that failed or were inverted, as an empty page could pass for an empty scene."""
    ended = (event for event in EventFolder(folder).read() if event["end"] is not None)
    best_first = sorted(ended, key=lambda event: event["score"], reverse=True)
    template = Path(__file__).with_name("templates") / "events.html"
    write_page(
        folder / PAGE,
        template,
        title=MARK,
        events=best_first,
        files_searched=files_searched,
        errors=errors,
        inverted=inverted,
        is_complete=is_complete,
        as_time=_as_time,
    )


def is_events_page(path: Path) -> bool:
    with path.open("rb") as file:
        return f"<title>{MARK}</title>".encode() in file.read(HEAD)


def _as_time(seconds: float) -> str:
    """As a video player shows it."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"
