"""Turning a picture as its EXIF orientation, from 1 to 8, says. Any other value turns nothing."""

import numpy as np

TRANSPOSED = (5, 6, 7, 8)


def upright(pixels: np.ndarray, orientation: object) -> np.ndarray:
    if orientation in TRANSPOSED:
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::rows, ::columns]


def upright_size(width: int, height: int, orientation: object) -> tuple[int, int]:
    return (height, width) if orientation in TRANSPOSED else (width, height)
