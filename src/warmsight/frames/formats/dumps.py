"""Headerless dumps. The user gives their size; the type of their numbers is told from the bytes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from warmsight.errors import InputError
from warmsight.frames.counts import in_right_byte_order

SAMPLE_BYTES = 1 << 18
TYPES = {1: ("u1",), 2: ("<u2",), 4: ("<f4", ">f4", "<i4", ">i4"), 8: ("<f8", ">f8", "<i8")}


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
    if len(sample) < 1536:  # the smallest sensor's frame
        return False
    numbers = sample.view(_number_type(path))
    if numbers.itemsize == 2:
        numbers = in_right_byte_order(numbers[None])[0]
    return _step(numbers, 1) < 0.6 * np.median([_step(numbers, gap) for gap in (53, 113, 173)])


def _sample(path: Path) -> np.ndarray:
    """Bytes from the middle, where there are no borders or telemetry rows."""
    length = path.stat().st_size
    start = max(length - SAMPLE_BYTES, 0) // 16 * 8
    return np.fromfile(path, np.uint8, min(length, SAMPLE_BYTES) // 8 * 8, offset=start)


def _number_type(path: Path) -> np.dtype:
    """A byte is most like the one a whole number further on."""
    sample = _sample(path)
    steps = {length: _step(sample, length) for length in TYPES} if len(sample) > 64 else {2: 0.0}
    length = next(length for length, step in steps.items() if step <= 1.2 * min(steps.values()))
    # Flat bytes, noise and doubled bytes all fit the usual 16 bits as well.
    if length == 1 and (steps[1] > 40 or np.array_equal(sample[::2], sample[1::2])):
        length = 2
    for name in TYPES[length]:
        with np.errstate(invalid="ignore"):
            sizes = np.abs(sample.view(name).astype(float))
        if not np.mean((sizes > 1e7) | ((sizes > 0) & (sizes < 1e-6))) > 0.05:
            return np.dtype(name)
    return np.dtype("<u2")


def _check_rows(counts: np.ndarray, path: Path) -> None:
    """A swapped or halved size divides the file too, but then a pixel is unlike the one below it."""
    height, width = counts.shape
    if min(height, width) <= 16:
        return
    for other in (height, 2 * width):
        if _step(counts.ravel(), width) > 3 * _step(counts.ravel(), other) > 0:
            raise InputError(
                f"its rows seem to be {other} pixels wide, not {width}; --size is width x height", path
            )


def _step(numbers: np.ndarray, gap: int) -> float:
    """The mean difference between numbers `gap` apart, without the largest, which faults give."""
    with np.errstate(invalid="ignore", over="ignore"):
        line = np.nan_to_num(numbers[:SAMPLE_BYTES].astype(float)).clip(-1e9, 1e9)
    steps = np.abs(line[gap:] - line[:-gap])
    if numbers.itemsize > 1 and len(steps):
        steps = np.minimum(steps, np.quantile(steps, 0.95))
    return float(steps.sum() / max(len(steps), 1))
