"""Replacing the values in a frame of counts that are no measurements: NaN, telemetry and bad pixels."""

import cv2
import numpy as np

from warmsight.frames.counts import TELEMETRY_ROWS, has_room_for_telemetry

# Distances are in spreads, as in `gain`.
OUTLIER = 2  # a bad pixel or a telemetry row is this far from its neighbours
MIN_USUAL_STEP = 0.01  # from row to row, for frames without noise
TELEMETRY_STEP = 10  # times the usual step from row to row
NEIGHBOURS = np.array([-1, 0, 1])


def repair(counts: np.ndarray, centre: float, spread: float, extreme: float) -> np.ndarray:
    """Repair (H, W) counts in place, and give their 3×3 median. Few real steps reach `extreme` counts."""
    if counts.dtype != np.uint16:
        np.copyto(counts, centre, where=~np.isfinite(counts))
    if has_room_for_telemetry(counts):
        _replace_telemetry(counts, spread, extreme)
        _replace_telemetry(counts[::-1], spread, extreme)
    smooth = cv2.medianBlur(counts, 3)
    _replace_bad_pixels(counts, smooth, OUTLIER * spread)
    return smooth


def as_count(value: float, counts: np.ndarray) -> float:
    """A whole number for whole counts, so that comparing with it does not convert the frame."""
    return int(np.clip(value, 0, 65535)) if counts.dtype == np.uint16 else float(value)


def _replace_telemetry(counts: np.ndarray, spread: float, extreme: float) -> None:
    """Overwrite the first rows, up to one that is unlike the next as rows of a picture never are."""
    width = counts.shape[1]
    top = counts[: 2 * TELEMETRY_ROWS + 1].astype(np.float32)
    steps = np.sort(np.abs(np.diff(top, axis=0)))
    medians, highest = steps[:, width // 2], steps[:, width * 49 // 50]  # the 98th percentile
    usual = medians[TELEMETRY_ROWS:].max() + MIN_USUAL_STEP * spread
    is_break = medians > min(OUTLIER * spread, TELEMETRY_STEP * usual)
    is_break |= highest > extreme + highest[TELEMETRY_ROWS:].max()  # words that fill only part of a row
    if len(breaks := np.flatnonzero(is_break[:TELEMETRY_ROWS])):
        first_picture_row = breaks[-1] + 1
        counts[:first_picture_row] = counts[first_picture_row]


def _replace_bad_pixels(counts: np.ndarray, smooth: np.ndarray, threshold: float) -> None:
    """Real detail, such as a small head, stands beside other contrast; a dead or hot pixel stands alone."""
    residual = cv2.absdiff(counts, smooth)
    suspects = np.flatnonzero(residual > as_count(threshold, counts))
    rows, columns = np.divmod(suspects, counts.shape[1])
    around = rows + NEIGHBOURS[:, None, None], columns + NEIGHBOURS[:, None]  # (3, 3, suspects)
    neighbourhoods = smooth.take(np.ravel_multi_index(around, counts.shape, "clip"))
    is_bad = residual[rows, columns] > threshold + np.ptp(neighbourhoods, axis=(0, 1))
    places = rows[is_bad], columns[is_bad]
    counts[places] = smooth[places]
