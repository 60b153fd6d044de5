"""Finding the picture inside a frame that has bars, a border or a strip without data."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Region = tuple[slice, slice]  # rows and columns

NOISE = 8  # levels by which the outermost line of an 8-bit border may vary
THINNEST = 3  # lines; many sensors have a dead one or two
WIDEST = 0.6  # of the frame, for the border on one side
SMALLEST_PICTURE = 0.2  # of the frame's area
EDGE_LINES = 3  # over which scaling and compression blur the picture's edge
FILLED = 0.6  # share of the picture's first line that must stand out from the border
MIN_SIDE = 24
MAX_CAPTION_SHARE = 0.1  # of the border's last line that may stand out


def find_picture(pixels: np.ndarray) -> Region | None:
    """Where the picture is in a grey, BGR or raw frame; None if it fills the frame.

    A border is flat, and ends along a straight line. Nothing that touches the picture is ever cut off.
    """
    height, width = pixels.shape[:2]
    outermost = (pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1])
    if min(height, width) < MIN_SIDE or not any(map(_is_flat, outermost)):
        return None
    plane = _as_plane(pixels)
    top, bottom, left, right = 0, height, 0, width
    for _ in range(2):  # bars may stand inside a border
        before = top, bottom, left, right
        top += _border_lines(plane[top:bottom, left:right])
        bottom -= _border_lines(plane[top:bottom, left:right][::-1])
        left += _border_lines(plane[top:bottom, left:right].T)
        right -= _border_lines(plane[top:bottom, left:right].T[::-1])
        if before == (top, bottom, left, right):
            break
    region = slice(top, bottom), slice(left, right)
    share = (bottom - top) * (right - left) / (height * width)
    return region if SMALLEST_PICTURE <= share < 1 and _shows_a_scene(plane[region]) else None


def padded(grey: np.ndarray, region: Region, shape: tuple[int, ...]) -> np.ndarray:
    """A frame of `shape` that has `grey` in `region`, and its mean level all around."""
    frame = np.full(shape, _mean_level(grey), np.uint8)
    frame[region] = grey
    return frame


def unpadded_region(grey: np.ndarray) -> Region | None:
    """The region that `padded` was given; None for any other frame."""
    for line in (grey[0], grey[-1], grey[:, 0], grey[:, -1]):
        if line[0] == line[-1] and line.min() == line.max():
            left, top, width, height = cv2.boundingRect((grey != line[0]).view(np.uint8))
            region = slice(top, top + height), slice(left, left + width)
            if width * height >= SMALLEST_PICTURE * grey.size and _mean_level(grey[region]) == line[0]:
                return region
    return None


def _mean_level(grey: np.ndarray) -> int:
    return round(cv2.mean(grey)[0])


def _is_flat(line: np.ndarray) -> bool:
    if line.dtype == np.uint8:
        return bool(np.ptp(line[::4], axis=0).max() <= NOISE)
    return bool((line == line[0]).all() or np.isnan(line).all())


def _shows_a_scene(picture: np.ndarray) -> bool:
    """Two levels are a saturated figure on clipped ground, however straight its sides."""
    return bool(((picture > picture.min()) & (picture < picture.max())).any())


def _as_plane(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    if pixels.dtype == np.uint8:
        return pixels
    return np.nan_to_num(pixels.astype(np.float32), nan=-1e30).clip(-1e30, 1e30)


def _border_lines(lines: np.ndarray) -> int:
    """How many of the first lines are border. It may hold captions and a scale bar."""
    if min(lines.shape) < MIN_SIDE or not _is_flat(lines[0]):
        return 0
    level = np.float32(np.sort(lines[0])[lines.shape[1] // 2])
    sample = np.abs(lines[:, :: lines.shape[1] // 48 + 1] - level)
    unlike = sample[::4][sample[::4] > (2 if lines.dtype == np.uint8 else 0)]
    if not len(unlike):
        return 0
    tolerance = float(np.median(unlike)) / 8
    stands_out = sample > tolerance
    shares = stands_out.sum(axis=1) / max(stands_out.any(axis=0).sum(), 1)
    goes_on = sliding_window_view(shares, len(lines) // 6).min(axis=1) >= FILLED / 2
    starts = np.flatnonzero(goes_on & (shares[: len(goes_on)] >= FILLED))
    if not len(starts) or not THINNEST <= (edge := int(starts[0])) <= WIDEST * len(lines):
        return 0
    outside = max(edge - (EDGE_LINES if len(lines) > 200 else 1), 0)
    # A sky fades into the scene, or shows its gradient; a border does neither.
    is_abrupt = (
        shares[outside] < MAX_CAPTION_SHARE and np.median(sample[edge + 1] - sample[outside]) > tolerance
    )
    if not is_abrupt or np.median(sample[: outside + 1]) > min(1.0, tolerance / 2):
        return 0
    for clear in range(outside, -1, -1):
        if np.abs(lines[clear] - level).max() <= max(tolerance, NOISE * (lines.dtype == np.uint8)):
            return edge + _blended_lines(sample[edge:]) if clear == outside else clear
    return 0


def _blended_lines(departures: np.ndarray) -> int:
    """How many of the picture's first lines are still mixed with the border."""
    steps = np.median(np.diff(departures[:5], axis=0), axis=1)
    return int(np.count_nonzero(steps[:2] > 0.1 * np.median(departures[3]) + 3 * abs(steps[-1]) + 2))
