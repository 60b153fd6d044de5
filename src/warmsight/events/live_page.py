"""The page that shows the newest events of cameras, while they are watched."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from warmsight.events.live_folder import LiveFolder
from warmsight.events.page import MARK, PAGE, TEMPLATES, is_events_page
from warmsight.reports.page import write_page

log = logging.getLogger(__name__)

CHECK_EVERY = 2.0  # seconds


@contextmanager
def keeping_page(folder: LiveFolder) -> Iterator[None]:
    """Rewrite the page as the log grows. That has a thread of its own, so it never holds up a camera."""
    path = folder.path / PAGE
    if path.exists() and not is_events_page(path):
        log.warning("%s is not a page of events, so it is left as it is, and no page is made", path)
        yield
        return

    def follow_log() -> None:
        shown = None
        while not ended.is_set():
            if shown != (size := folder.log_size):
                shown = size
                _write(folder, has_ended=False)
            ended.wait(CHECK_EVERY)

    ended, writer = threading.Event(), threading.Thread(target=follow_log, daemon=True)
    writer.start()
    log.info("the newest events are shown in %s", path)
    try:
        yield
    finally:
        ended.set()
        writer.join()
        _write(folder, has_ended=True)


def _write(folder: LiveFolder, has_ended: bool) -> None:
    visits, losses = folder.newest_visits(), folder.losses()
    crops = {visit["id"]: folder.pictures_of(visit["id"])[0] for visit in visits}
    try:
        write_page(
            folder.path / PAGE,
            TEMPLATES / "live.html",
            title=MARK,
            visits=visits,
            losses=losses,
            pictures={identity: crop.name for identity, crop in crops.items() if crop.exists()},
            has_ended=has_ended,
            now=datetime.now().astimezone(),
            as_clock=_as_clock,
        )
    except OSError as error:  # the log matters more, and says so itself if it cannot be written
        log.warning("the page of events was not updated: %s", error)


def _as_clock(moment: object) -> str:
    """To the second, from a datetime or its ISO text."""
    return str(moment)[: len("2026-11-03T21:14:05")].replace("T", " ")
