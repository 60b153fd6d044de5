"""Headerless dumps. The user gives their size; the type of their numbers is told from the bytes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from warmsight.errors import InputError
from warmsight.frames.counts import in_right_byte_order
from warmsight.frames.layouts import MIN_SENSOR_BYTES

SAMPLE_BYTES = 1 << 18
MIN_SAMPLE_BYTES = 64  # with no more, the usual 16 bits are assumed
TYPES = {1: ("u1",), 2: ("<u2",), 4: ("<f4", ">f4", "<i4", ">i4"), 8: ("<f8", ">f8", "<i8")}  # by bytes
STEP_QUANTILE = 0.95  # larger steps are faults, and count as this one
FAR_GAPS = (53, 113, 173)  # primes, which fall in step with no row or record
MAX_NEAR_TO_FAR = 0.6  # in a picture, the step to a neighbour against that to a far pixel
SHORTER_TYPE_MARGIN = 1.2  # multiples of the right length fit as well, so the shortest good one wins
MAX_8_BIT_STEP = 40  # levels; rougher bytes are noise
PLAUSIBLE_RANGE = (1e-6, 1e7)  # of counts and temperatures other than zero
MAX_IMPLAUSIBLE_SHARE = 0.05
MIN_CHECKED_SIDE = 16  # a frame must be larger for its width to be checked
WRONG_WIDTH_ROUGHNESS = 3  # times as rough, from row to row, as at another width


def dump_frames(path: Path, size: tuple[int, int] | None) -> Iterator[np.ndarray]:
    if size is None:
        raise InputError("a headerless dump needs its size, such as --size 640x512", path)
    width, height = size
    dtype = _number_type(path)
    frames, rest = divmod(path.stat().st_size, dtype.itemsize * width * height)
    if rest:
        raise InputError(
            f"{frames} frames of {width}×{height} {8 * dtype.itemsize}-bit numbers leave {rest} bytes over; "
            "the file is cut off or the size is wrong (it must include any telemetry rows)",
            path,
        )
    with path.open("rb") as file:
        for index in range(frames):
            counts = np.fromfile(file, dtype, width * height).reshape(height, width)
            if dtype.itemsize == 2:
                counts = in_right_byte_order(counts)
            if not index:
                _check_rows(counts, path)
            yield counts


def looks_like_dump(path: Path) -> bool:
    """Whether a file is a run of numbers that change slowly, as logs, weights and archives are not."""
    sample = _sample(path)
    if len(sample) < MIN_SENSOR_BYTES:
        return False
    numbers = sample.view(_number_type(path))
    if numbers.itemsize == 2:
        numbers = in_right_byte_order(numbers[None])[0]
    far_step = np.median([_step(numbers, gap) for gap in FAR_GAPS])
    return _step(numbers, 1) < MAX_NEAR_TO_FAR * far_step


def _sample(path: Path) -> np.ndarray:
    """Bytes from the middle, where there are no borders or telemetry rows."""
    length = path.stat().st_size
    start = max(length - SAMPLE_BYTES, 0) // 16 * 8  # half of the rest, in whole 8-byte numbers
    return np.fromfile(path, np.uint8, min(length, SAMPLE_BYTES) // 8 * 8, offset=start)


def _number_type(path: Path) -> np.dtype:
    sample = _sample(path)
    length = _bytes_per_number(sample)
    plausible = (name for name in TYPES[length] if _are_plausible(sample.view(name)))
    return np.dtype(next(plausible, "<u2"))


def _bytes_per_number(sample: np.ndarray) -> int:
    """A byte is most like the one a whole number further on."""
    if len(sample) <= MIN_SAMPLE_BYTES:
        return 2
    steps = {length: _step(sample, length) for length in TYPES}
    good_step = SHORTER_TYPE_MARGIN * min(steps.values())
    length = next(length for length, step in steps.items() if step <= good_step)
    # Flat bytes, noise and doubled bytes all fit the usual 16 bits as well.
    if length == 1 and (steps[1] > MAX_8_BIT_STEP or np.array_equal(sample[::2], sample[1::2])):
        return 2
    return length


def _are_plausible(numbers: np.ndarray) -> bool:
    """Read as the wrong type, many numbers are huge or tiny."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(numbers.astype(float))
    smallest, largest = PLAUSIBLE_RANGE
    is_implausible = (sizes > largest) | ((sizes > 0) & (sizes < smallest))
    return bool(np.count_nonzero(is_implausible) <= MAX_IMPLAUSIBLE_SHARE * len(sizes))


def _check_rows(counts: np.ndarray, path: Path) -> None:
    """A swapped or halved size divides the file too, but then a pixel is unlike the one below it."""
    height, width = counts.shape
    if min(height, width) <= MIN_CHECKED_SIDE:
        return
    for other in (height, 2 * width):
        if _step(counts.ravel(), width) > WRONG_WIDTH_ROUGHNESS * _step(counts.ravel(), other) > 0:
            raise InputError(
                f"its rows seem to be {other} pixels wide, not {width}; --size is width x height", path
            )


def _step(numbers: np.ndarray, gap: int) -> float:
    """The mean difference between numbers `gap` apart, without the largest, which faults give."""
    with np.errstate(invalid="ignore", over="ignore"):
        line = np.nan_to_num(numbers[:SAMPLE_BYTES].astype(float)).clip(-1e9, 1e9)
    steps = np.abs(line[gap:] - line[:-gap])
    if numbers.itemsize > 1 and len(steps):
        steps = np.minimum(steps, np.quantile(steps, STEP_QUANTILE))
    return float(steps.sum() / max(len(steps), 1))
