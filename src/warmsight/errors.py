"""Errors that a user can mend. The command line prints them without a traceback."""

from pathlib import Path


class WarmsightError(Exception):
    """A job could not be done; the message says why."""

    exit_status = 1


class UsageError(WarmsightError, ValueError):
    """The call itself is wrong: an unknown name, a missing path, options that do not fit together."""

    exit_status = 2


class InputError(WarmsightError, ValueError):
    """A file or frame cannot be used. The message starts with the file, and the line where known."""

    def __init__(self, problem: str, source: str | Path | None = None, line: int | None = None) -> None:
        place = f"{source}, line {line}" if line is not None else source
        super().__init__(problem if source is None else f"{place}: {problem}")
