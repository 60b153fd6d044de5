"""InfiRay and Topdon USB cameras send a picture and its temperatures as two halves of one frame."""

import numpy as np

MOST_EXTRA_ROWS = 1 / 16  # of the width; they hold the camera's settings
NO_COLOUR = 0x80  # the high byte of a grey pixel in YUYV
ONLY_PICTURE_HALF = "only its picture half is read"


def picture_half(pixels: np.ndarray) -> slice | None:
    """The picture's rows, in a BGR frame whose other half shows as green, or in the camera's 16-bit words."""
    height, width = pixels.shape[:2]
    rows = width * 3 // 4
    if rows < 32 or not 0 <= height - 2 * rows <= MOST_EXTRA_ROWS * width:
        return None
    upper, lower = slice(0, rows), slice(height - rows, height)
    for picture, other in ((upper, lower), (lower, upper)):
        seam = -3 if picture is upper else 2
        if pixels.ndim == 3 and pixels.dtype == np.uint8:
            # A green meadow in false colour does not end along a straight line.
            if _green_share(pixels[other][::4]) > 0.9 and _green_share(pixels[picture][seam]) < 0.3:
                return picture
        elif pixels.dtype == np.uint16 and _grey_share(pixels[picture]) > 0.98 > 2 * _grey_share(
            pixels[other]
        ):
            return picture
    return None


def _green_share(colours: np.ndarray) -> float:
    blue, green, red = colours[..., ::4, :].reshape(-1, 3).astype(np.int16).T
    return float(np.mean(green - np.maximum(blue, red) > 20))


def _grey_share(words: np.ndarray) -> float:
    return float(np.mean(words[::4, ::4] >> 8 == NO_COLOUR))
