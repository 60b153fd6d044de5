"""InfiRay and Topdon USB cameras send a picture and its temperatures as two halves of one frame."""

import numpy as np

MAX_EXTRA_ROWS = 1 / 16  # of the width; they hold the camera's settings
MIN_ROWS = 32
NO_COLOUR = 0x80  # the high byte of a grey pixel in YUYV
GREEN_MARGIN = 20  # levels above blue and red
ALL_GREEN, NOT_GREEN = 0.9, 0.3  # shares of the pixels
ALL_GREY, NOT_GREY = 0.98, 0.49
ONLY_PICTURE_HALF = "only its picture half is read"


def picture_half(pixels: np.ndarray) -> slice | None:
    """The picture's rows, in a BGR frame whose other half shows as green, or in the camera's 16-bit words."""
    height, width = pixels.shape[:2]
    rows = width * 3 // 4
    if rows < MIN_ROWS or not 0 <= height - 2 * rows <= MAX_EXTRA_ROWS * width:
        return None
    upper, lower = slice(0, rows), slice(height - rows, height)
    # Each with a row of the picture just short of the seam, where the halves are blurred together.
    for picture, other, near_seam in ((upper, lower, -3), (lower, upper, 2)):
        if _are_halves(pixels[picture], pixels[other], near_seam):
            return picture
    return None


def _are_halves(picture: np.ndarray, other: np.ndarray, near_seam: int) -> bool:
    if picture.ndim == 3 and picture.dtype == np.uint8:
        # A green meadow in false colour does not end along a straight line.
        return _green_share(other[::4]) > ALL_GREEN and _green_share(picture[near_seam]) < NOT_GREEN
    return picture.dtype == np.uint16 and _grey_share(picture) > ALL_GREY and _grey_share(other) < NOT_GREY


def _green_share(colours: np.ndarray) -> float:
    blue, green, red = colours[..., ::4, :].reshape(-1, 3).astype(np.int16).T
    return float(np.mean(green - np.maximum(blue, red) > GREEN_MARGIN))


def _grey_share(words: np.ndarray) -> float:
    return float(np.mean(words[::4, ::4] >> 8 == NO_COLOUR))
