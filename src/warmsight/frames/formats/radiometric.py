"""The measurements that some cameras store beside the picture in a JPEG or BMP file."""

import io
import math
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from warmsight.frames.formats import flir

FLIR_SEGMENT = b"FLIR\0"
FLIR_SEGMENT_HEADER = 8
DJI_SEGMENTS = ("APP3", "APP4")
MIN_COUNTS = 160 * 120  # shorter segments hold calibration


class Radiometric(NamedTuple):
    """A picture, and counts that may have another size and cover another view."""

    picture: np.ndarray
    counts: np.ndarray


def embedded_counts(image: Image.Image, content: bytes, path: Path) -> np.ndarray | None:
    """(H, W) uint16, from an opened file and its bytes."""
    if image.format == "BMP":
        return _appended_levels(image, content)
    segments: list[tuple[str, bytes]] = getattr(image, "applist", [])
    if parts := [body[FLIR_SEGMENT_HEADER:] for _, body in segments if body.startswith(FLIR_SEGMENT)]:
        try:
            return flir.read_frame(io.BytesIO(b"".join(parts)), path).counts
        except (ValueError, struct.error):
            return None  # editors break these segments, and the picture is still whole
    for wanted in DJI_SEGMENTS:
        joined = b"".join(body for name, body in segments if name == wanted)
        # They have no header, but the picture's proportions.
        width = math.isqrt(len(joined) // 2 * image.width // image.height)
        height = width * image.height // image.width
        if width * height >= MIN_COUNTS and len(joined) == 2 * width * height:
            return np.frombuffer(joined, "<u2").reshape(height, width)
    return None


def _appended_levels(image: Image.Image, content: bytes) -> np.ndarray | None:
    """UNI-T cameras append a byte for each pixel, without the palette and the overlays."""
    (end,) = struct.unpack_from("<I", content, 2)
    pixels = image.width * image.height
    if end < 3 * pixels or len(content) < end + pixels:
        return None
    return np.frombuffer(content, np.uint8, pixels, end).reshape(image.height, image.width).astype(np.uint16)
