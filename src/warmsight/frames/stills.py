"""Reading still images."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from warmsight.errors import InputError

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm", ".bmp", ".webp", ".npy"}
)


def read_image(path: str | Path) -> np.ndarray:
    """The pixels of an image file, turned as its EXIF data says: (H, W), or (H, W, 3) BGR."""
    if Path(path).suffix.lower() == ".npy":
        return np.load(path)
    pixels = cv2.imread(str(path), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if pixels is None:
        raise InputError("not an image, or a damaged one", path)
    return pixels


def frame_size(path: str | Path) -> tuple[int, int]:
    """Width and height of an image file, from its header alone, turned as its EXIF data says."""
    if Path(path).suffix.lower() == ".npy":
        height, width = np.load(path, mmap_mode="r").shape[:2]
        return width, height
    try:
        with Image.open(path) as image:
            return image.size[::-1] if Image.Image.getexif(image).get(274, 1) > 4 else image.size
    except OSError:
        raise InputError("not an image, or a damaged one", path) from None
