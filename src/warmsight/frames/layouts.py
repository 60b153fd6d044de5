"""Which axes of an array are frames, rows, columns and channels. Files and calls all ask here."""

from collections.abc import Callable

import numpy as np

from warmsight.errors import InputError
from warmsight.frames.palette_choice import has_listed_palette

# Rows and columns of the common sensors.
SENSORS = (
    *((24, 32), (60, 80), (62, 80), (120, 160), (156, 206), (192, 256), (240, 320), (256, 320), (256, 336)),
    *((288, 382), (288, 384), (480, 640), (512, 640), (768, 1024), (1024, 1280)),
)
FLATTENED = {rows * columns: (rows, columns) for rows, columns in SENSORS}
MIN_SENSOR_SIDE = min(map(min, SENSORS))
MIN_SENSOR_BYTES = 2 * min(FLATTENED)  # one frame of the smallest, in 16 bits or as digits and commas
MAX_CHANNELS = 4
MAX_PICTURE_WIDTH = 4096
MAX_ASPECT_RATIO = 4  # a last axis that is shorter than this allows is time
TIME_SMOOTHNESS = 3  # an axis is time if values change this many times less along it than along the others
ROW_LIKENESS = 0.85  # in a flattened frame, the difference one row on, against that half a row on

Layout = Callable[[np.ndarray], np.ndarray]


def as_frames(array: np.ndarray, source: object = None) -> np.ndarray:
    """A view of the array as (N, H, W) or (N, H, W, channels)."""
    return find_layout(array, source)(array)


def find_layout(array: np.ndarray, source: object = None) -> Layout:
    """The way from this array, or another copy of it, to its frames."""
    shape = array.shape
    if array.size:
        if array.ndim in (1, 2) and holds_flattened_frames(np.atleast_2d(array)):
            return lambda each: each.reshape(-1, *FLATTENED[shape[-1]])
        if array.ndim == 2 or (array.ndim == 3 and shape[2] <= MAX_CHANNELS):
            return lambda each: each[None]
        if array.ndim == 3 and _has_frames_last(array):
            return lambda each: np.moveaxis(each, 2, 0)
        if array.ndim == 3 and _has_colours_first(array):
            return lambda each: np.moveaxis(each, 0, 2)[None]
        if array.ndim == 3 or (array.ndim == 4 and shape[3] <= MAX_CHANNELS):
            return lambda each: each
        if array.ndim == 4 and shape[1] <= MAX_CHANNELS:
            return lambda each: np.moveaxis(each, 1, 3)
    raise InputError(
        f"an array of shape {shape} is not a frame or a stack of frames; "
        "make it (H, W), (H, W, channels) or (frames, H, W)",
        None if source is None else str(source),
    )


def holds_flattened_frames(lines: np.ndarray) -> bool:
    """Whether each line of an (N, length) array is a whole frame, as loggers of small sensors write them."""
    if lines.shape[1] not in FLATTENED:
        return False
    rows, columns = FLATTENED[lines.shape[1]]
    if len(lines) < rows / 2 or lines.shape[1] > MAX_PICTURE_WIDTH:  # no picture has such a shape
        return True
    # One row further on, a flattened frame is like itself again; a picture is only less alike.
    sample = np.nan_to_num(lines[:: len(lines) // 32 + 1].astype(np.float32))
    whole, half = (np.abs(sample[:, gap:] - sample[:, :-gap]).mean() for gap in (columns, columns // 2))
    return bool(whole < ROW_LIKENESS * half)


def _has_frames_last(array: np.ndarray) -> bool:
    """Whether it is (H, W, N), as MATLAB keeps a recording."""
    shape = array.shape
    if _is_sensor(shape[1:]):
        return False
    if MAX_ASPECT_RATIO * shape[2] < min(shape[:2]):
        return True
    if min(shape[:2]) < MIN_SENSOR_SIDE or array.dtype.kind not in "uif":
        return False
    # A picture changes about as much across as down; time is the axis that is unlike the other two.
    first, middle, last = _mean_steps(array)
    if _is_sensor(shape[:2]):  # or 640 frames of 480 rows
        return not TIME_SMOOTHNESS * first < min(middle, last)
    return TIME_SMOOTHNESS * last < min(first, middle)


def _is_sensor(shape: tuple[int, ...]) -> bool:
    return shape in SENSORS or shape[::-1] in SENSORS


def _mean_steps(array: np.ndarray) -> list[float]:
    """How much a coarse sample of a three-dimensional array changes along each axis."""
    indices = [np.linspace(0, side - 1, min(side, 16)).astype(int) for side in array.shape]
    levels = np.nan_to_num(array[np.ix_(*indices)].astype(float)).clip(-1e9, 1e9)
    return [float(np.abs(np.diff(levels, axis=axis)).mean()) for axis in range(3)]


def _has_colours_first(array: np.ndarray) -> bool:
    """Whether three or four planes are the channels of a false-colour picture, and not so many frames."""
    if len(array) not in (3, 4):
        return False
    step = max(array.shape[1:]) // 160 + 1
    sample = np.nan_to_num(np.moveaxis(array[:3, ::step, ::step], 0, 2).astype(np.float32))
    if sample.min() < 0 or sample.max() > 255:
        return False
    white = 1 if sample.max() <= 1 else 255
    return has_listed_palette(np.ascontiguousarray(sample * (255 / white), np.uint8))
