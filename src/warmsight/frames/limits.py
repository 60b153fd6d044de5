"""The largest frame that is read, checked before memory is spent on it."""

from warmsight.errors import InputError

MAX_PIXELS = 50_000_000
CUT_OFF = "the image is cut off or damaged"


def check_size(width: int, height: int, source: object = None) -> None:
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        problem = f"a frame of {width}×{height} pixels is empty or over the limit of {MAX_PIXELS:,} pixels"
        raise InputError(problem, None if source is None else str(source))
