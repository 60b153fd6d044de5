"""Telling the user how a source was read, where that was more than taking its grey levels."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

MAX_NAMED = 20  # sources, for each way of reading


class Notices:
    """Says each thing once for one source. Without a source, it says nothing."""

    def __init__(self, source: str | None) -> None:
        self._source = source
        self._said: set[str] = set()

    def say(self, notes: list[str]) -> None:
        if self._source and (new := [note for note in notes if note not in self._said]):
            self._said.update(new)
            log.info("%s: %s", self._source, "; ".join(new))


@contextmanager
def few_repeats() -> Iterator[None]:
    """Name only the first few sources that are read in one way, and count the rest at the end."""
    counts: Counter[object] = Counter()

    def is_news(record: logging.LogRecord) -> bool:
        reading = record.args[1] if isinstance(record.args, tuple) else None
        counts[reading] += 1
        return counts[reading] <= MAX_NAMED

    log.addFilter(is_news)
    try:
        yield
    finally:
        log.removeFilter(is_news)
        for reading, count in counts.items():
            if count > MAX_NAMED:
                log.info("%s more files: %s", f"{count - MAX_NAMED:,}", reading)
