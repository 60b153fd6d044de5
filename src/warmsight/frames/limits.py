"""The largest frame that is read, checked before memory is spent on it."""

from warmsight.errors import InputError

MAX_PIXELS = 50_000_000


def check_size(width: int, height: int, source: object = None) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        problem = f"a frame of {width}×{height} pixels is empty or over the limit of {MAX_PIXELS:,} pixels"
        raise InputError(problem, None if source is None else str(source))
