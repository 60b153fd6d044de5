"""Undoing what goes wrong with 16-bit counts on their way into a file."""

import numpy as np

TELEMETRY_ROWS = 4  # at the top or the bottom, in which some cameras write their settings
SAMPLE_ROWS = 24
SMOOTH = 64  # a mean step between neighbours that swapped bytes never give
SWAPPED_ROUGHNESS = 6  # times as rough as in the right order, at least
PURE_NOISE = 3600  # a mean step; random numbers give 3,840
NOISE_ROUGHNESS = 1.5  # in place of SWAPPED_ROUGHNESS, for pure noise
MAX_STEP = 4096  # so that dead pixels add little to a mean step
MIN_WRAPPED_VALUES = 4  # distinct ones at each end of the range; a saturated or masked area has one
MIN_STEP_SHARE = 0.05  # of neighbours that differ; a frame with fewer is too flat to judge


def in_right_byte_order(counts: np.ndarray) -> np.ndarray:
    """The (H, W) counts themselves, or a copy with the bytes swapped if they look like noise as they are."""
    rows = _sample_rows(counts)
    steps = _steps(rows)
    if steps.mean() < SMOOTH or np.count_nonzero(steps) < MIN_STEP_SHARE * steps.size:
        return counts
    # Counts over a wide range are rough in the right order too, but only the wrong one is pure noise.
    roughness = NOISE_ROUGHNESS if steps.mean() > PURE_NOISE else SWAPPED_ROUGHNESS
    # Eight bits shifted to the top of sixteen are smoother when swapped too.
    if not (rows & 255).any() or steps.mean() < roughness * _steps(rows.byteswap()).mean():
        return counts
    return counts.byteswap()


def without_rollover(counts: np.ndarray) -> np.ndarray:
    """The (H, W) counts themselves, or a view with the other sign if they wrap around their type's end."""
    other = np.dtype(counts.dtype.str.translate(str.maketrans("ui", "iu")))
    rows = _sample_rows(counts)
    if 2 * _span(rows.view(other)) >= _span(rows):
        return counts
    wrapped = rows != rows.view(other)
    if min(len(np.unique(rows[part])) for part in (wrapped, ~wrapped)) < MIN_WRAPPED_VALUES:
        return counts
    return counts.view(other)


def has_room_for_telemetry(counts: np.ndarray) -> bool:
    return len(counts) > 4 * TELEMETRY_ROWS


def inner_rows(counts: np.ndarray) -> np.ndarray:
    """The rows that cannot be telemetry."""
    return counts[TELEMETRY_ROWS:-TELEMETRY_ROWS] if has_room_for_telemetry(counts) else counts


def _sample_rows(counts: np.ndarray) -> np.ndarray:
    inner = inner_rows(counts)
    return inner[:: len(inner) // SAMPLE_ROWS + 1]


def _steps(rows: np.ndarray) -> np.ndarray:
    """Sizes of the steps between neighbours. They wrap as the counts may."""
    steps = np.diff(rows, append=rows[:, -1:]).astype(np.int16)
    return np.minimum(np.abs(steps).view(np.uint16), MAX_STEP)


def _span(counts: np.ndarray) -> int:
    return int(counts.max()) - int(counts.min())
