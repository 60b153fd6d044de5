"""JPEG, PNG, BMP, PNM and WebP. Pillow reads the headers, and OpenCV, which keeps 16 bits, the pixels."""

import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
from PIL import Image, ImageSequence
from PIL.ExifTags import Base as Tag

from warmsight.errors import InputError
from warmsight.frames.formats.orientation import upright, upright_size
from warmsight.frames.formats.radiometric import Radiometric, embedded_counts
from warmsight.frames.limits import CUT_OFF, check_size

log = logging.getLogger(__name__)

END_OF_JPEG = b"\xff\xd9"
BLOCK_ROWS = 16
FILLER = 128  # what JPEG decoders put for missing blocks


def image_size(file: BinaryIO, path: Path) -> tuple[int, int]:
    image = _open(file, path)
    return upright_size(*image.size, _orientation(image))


def image_frames(file: BinaryIO, path: Path) -> Iterator[np.ndarray | Radiometric]:
    image = _open(file, path)
    pixels_start, orientation = file.tell(), _orientation(image)
    if image.format in ("WEBP", "PNG") and getattr(image, "is_animated", False):
        yield from (upright(_pixels(frame), orientation) for frame in ImageSequence.Iterator(image))
        return
    file.seek(0)
    content = file.read()
    # JPEG decoders fill in what is missing, so look for the end marker; a thumbnail's comes earlier.
    if image.format in ("JPEG", "MPO") and content.find(END_OF_JPEG, pixels_start) < 0:
        pixels = _nearly_whole_jpeg(content, path)
    else:
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
        decoded = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
        if decoded is None:
            raise InputError(CUT_OFF, path)
        pixels = decoded
    picture, counts = upright(pixels, orientation), embedded_counts(image, content, path)
    yield picture if counts is None else Radiometric(picture, upright(counts, orientation))


def _open(file: BinaryIO, path: Path) -> Image.Image:
    image = Image.open(file, formats=["JPEG", "PNG", "BMP", "PPM", "WEBP"])
    check_size(*image.size, path)
    return image


def _orientation(image: Image.Image) -> object:
    return Image.Image.getexif(image).get(Tag.Orientation)  # PNG's own getexif would decode every pixel


def _pixels(image: Image.Image) -> np.ndarray:
    if image.mode in ("L", "I;16"):
        return np.asarray(image)
    return np.asarray(image.convert("RGB"))[..., ::-1]


def _nearly_whole_jpeg(content: bytes, path: Path) -> np.ndarray:
    """Some cameras leave out the last few blocks of every picture. More than a row of them is damage."""
    image = _open(io.BytesIO(content + END_OF_JPEG), path)
    if image.info.get("progressive") or image.height < 4 * BLOCK_ROWS:
        raise InputError(CUT_OFF, path)
    pixels = _pixels(image)
    above_last_blocks = pixels[-BLOCK_ROWS - 3, -4:]  # clear of the rows that blend with them
    if (above_last_blocks == FILLER).all():
        raise InputError(CUT_OFF, path)
    log.warning(
        "%s: the end of the file is missing, so part of the last %d rows may be blank", path, BLOCK_ROWS
    )
    return pixels
