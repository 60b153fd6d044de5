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
SMALL_SIDE = 200  # up to here, they blur only one line
MIN_SIDE = 24
SAMPLES_PER_LINE = 48
RINGING = 2  # levels that compression adds to an 8-bit border
TOLERANCE = 1 / 8  # of the picture's usual contrast with the border; a pixel beyond it stands out
MAX_BORDER_DRIFT = 1.0  # levels; a sky drifts more
FILLED = 0.6  # share of the picture's first line that must stand out from the border
MIN_RUN_DIVISOR = 6  # the picture goes on for a sixth of the frame, and a caption does not
MAX_CAPTION_SHARE = 0.1  # of the border's last line that may stand out
# A blended line is followed by a rise of this share of the contrast, these usual steps and these levels.
BLEND_SHARE, BLEND_STEPS, BLEND_LEVELS = 0.1, 3, 2
FLOAT_LIMIT = 1e30  # stands for NaN and infinity; differences of it do not overflow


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
    return np.nan_to_num(pixels.astype(np.float32), nan=-FLOAT_LIMIT).clip(-FLOAT_LIMIT, FLOAT_LIMIT)


def _border_lines(lines: np.ndarray) -> int:
    """How many of the first lines are border. It may hold captions and a scale bar."""
    if min(lines.shape) < MIN_SIDE or not _is_flat(lines[0]):
        return 0
    is_8_bit = lines.dtype == np.uint8
    level = np.float32(np.sort(lines[0])[lines.shape[1] // 2])
    contrast = np.abs(lines[:, :: lines.shape[1] // SAMPLES_PER_LINE + 1] - level)
    unlike = contrast[::4][contrast[::4] > (RINGING if is_8_bit else 0)]
    if not len(unlike):
        return 0
    tolerance = TOLERANCE * float(np.median(unlike))
    shares = _shares_of_width(contrast > tolerance)
    edge = _first_picture_line(shares)
    if not THINNEST <= edge <= WIDEST * len(lines):
        return 0
    outside = max(edge - (EDGE_LINES if len(lines) > SMALL_SIDE else 1), 0)
    # A sky fades into the scene, or shows its gradient; a border does neither.
    edge_step = np.median(contrast[edge + 1] - contrast[outside])
    is_abrupt = shares[outside] < MAX_CAPTION_SHARE and edge_step > tolerance
    if not is_abrupt or np.median(contrast[: outside + 1]) > min(MAX_BORDER_DRIFT, tolerance / 2):
        return 0
    # Whatever touches the picture stays with it, up to the last line that is clear.
    clear_within = max(tolerance, NOISE if is_8_bit else 0)
    for line in range(outside, -1, -1):
        if np.abs(lines[line] - level).max() <= clear_within:
            return edge + _blended_lines(contrast[edge:]) if line == outside else line
    return 0


def _shares_of_width(stands_out: np.ndarray) -> np.ndarray:
    """For each line, how much of the picture's width stands out. Bars at its sides do not count."""
    picture_width = max(stands_out.any(axis=0).sum(), 1)
    return stands_out.sum(axis=1) / picture_width


def _first_picture_line(shares: np.ndarray) -> int:
    """The first filled line that a long run of half-filled ones follows; 0 if there is none."""
    runs = sliding_window_view(shares, len(shares) // MIN_RUN_DIVISOR)
    is_start = (runs[:, 0] >= FILLED) & (runs.min(axis=1) >= FILLED / 2)
    return int(is_start.argmax())


def _blended_lines(contrast: np.ndarray) -> int:
    """How many of the picture's first two lines are still mixed with the border."""
    rises = np.median(np.diff(contrast[:5], axis=0), axis=1)
    full_contrast, usual_step = np.median(contrast[3]), abs(rises[-1])
    min_rise = BLEND_SHARE * full_contrast + BLEND_STEPS * usual_step + BLEND_LEVELS
    return int(np.count_nonzero(rises[:2] > min_rise))
