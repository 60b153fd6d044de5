"""Reading still images and stacks of them. Pixels come upright, as (H, W) or (H, W, 3) BGR, at full depth."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import Image, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from warmsight.errors import InputError
from warmsight.frames.limits import check_size

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".pgm", ".ppm", ".pnm", ".bmp", ".webp", ".npy"}
)
DUMP_SUFFIXES = frozenset({".raw", ".y16", ".gray"})
CUT_OFF = "the image is cut off or damaged"


class Header(NamedTuple):
    width: int
    height: int
    orientation: int  # EXIF's, 1 to 8
    format: str
    more_pages: bool = False
    bits: tuple[int, ...] = ()  # of each channel of a TIFF


def frame_size(path: str | Path) -> tuple[int, int]:
    """Width and height of an image file, from its header alone, turned as its EXIF data says."""
    with _naming(path):
        if _suffix(path) == ".npy":
            height, width = _map_stack(path).shape[1:3]
            return width, height
        with Path(path).open("rb") as file:
            header = _read_header(file, path)
    return (header.height, header.width) if header.orientation > 4 else (header.width, header.height)


def read_pages(path: str | Path, dump_size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
    """Each frame of an image file, a TIFF or NumPy stack, or a headerless dump of 16-bit counts."""
    with _naming(path):
        if Path(path).stat().st_size == 0:
            raise InputError("the file is empty", path)
        if _suffix(path) == ".npy":
            # Mapped anew for each frame, so that the frames already read leave memory.
            yield from (np.array(_map_stack(path)[index]) for index in range(len(_map_stack(path))))
        elif is_dump(path, dump_size):
            yield from _dump_frames(Path(path), dump_size)
        else:
            with Path(path).open("rb") as file:
                yield from _image_pages(file, path)


def decode_image(content: bytes, name: str) -> np.ndarray:
    """The first frame of an image file that is held in memory."""
    with _naming(name):
        for pixels in _image_pages(io.BytesIO(content), name):
            return pixels
    raise InputError("the file holds only thumbnails", name)


def is_dump(path: str | Path, size: tuple[int, int] | None) -> bool:
    return _suffix(path) in DUMP_SUFFIXES or (size is not None and _suffix(path) in ("", ".bin", ".dat"))


def _suffix(path: str | Path) -> str:
    return Path(path).suffix.lower()


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    """Turn whatever a decoder raises over a bad file into an error that names the file."""
    try:
        yield
    except InputError:
        raise
    except UnidentifiedImageError:
        raise InputError("not an image of a known type, or its header is damaged", path) from None
    except Image.DecompressionBombError:
        raise InputError("the frame is over the limit on pixels", path) from None
    except OSError as error:
        raise InputError(error.strerror or f"{CUT_OFF} ({error})", path) from None
    except (ValueError, TypeError, KeyError, EOFError, SyntaxError, struct.error, cv2.error):
        raise InputError(CUT_OFF, path) from None


def _read_header(file: BinaryIO, path: str | Path) -> Header:
    start = file.read(16)
    if start[:4] in TiffImagePlugin.PREFIXES:
        # The bare tags, as Pillow opens no TIFF whose pixels it cannot decode, such as 64-bit floats.
        tags = TiffImagePlugin.ImageFileDirectory_v2(start if start[2] == 43 else start[:8])
        if tags.next >= file.seek(0, os.SEEK_END):
            raise InputError(CUT_OFF, path)
        file.seek(tags.next)
        tags.load(file)
        size = tags[Tag.ImageWidth], tags[Tag.ImageLength]
        header = Header(
            *size, tags.get(Tag.Orientation, 1), "TIFF", bool(tags.next), tags.get(Tag.BitsPerSample, ())
        )
    else:
        image = Image.open(file, formats=["JPEG", "PNG", "BMP", "PPM", "WEBP"])
        # PNG's own getexif would decode every pixel.
        header = Header(*image.size, Image.Image.getexif(image).get(Tag.Orientation, 1), str(image.format))
    check_size(header.width, header.height, path)
    return header if header.orientation in range(1, 9) else header._replace(orientation=1)


def _image_pages(file: BinaryIO, path: str | Path) -> Iterator[np.ndarray]:
    header = _read_header(file, path)
    if header.more_pages:
        if max(header.bits, default=8) > (32 if len(header.bits) == 1 else 8):  # Pillow would cut them
            raise InputError(
                "the pages of a TIFF stack must be 8-bit, or grey of up to 32 bits; or use .npy",
                path,
            )
        yield from _tiff_pages(file, path)
        return
    pixels_start = file.tell()
    file.seek(0)
    content = file.read()
    # JPEG decoders fill in what is missing, so look for the end marker; a thumbnail's comes earlier.
    if header.format in ("JPEG", "MPO") and content.find(b"\xff\xd9", pixels_start) < 0:
        raise InputError(CUT_OFF, path)
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise InputError(CUT_OFF, path)
    yield pixels if header.format == "TIFF" else _upright(pixels, header.orientation)  # OpenCV turns TIFFs


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::rows, ::columns]


def _tiff_pages(file: BinaryIO, path: str | Path) -> Iterator[np.ndarray]:
    """Pillow goes on from page to page, where OpenCV would start from the first each time."""
    file.seek(0)
    stack = TiffImagePlugin.TiffImageFile(file)
    while True:
        check_size(*stack.size, path)
        if not stack.tag_v2.get(Tag.NewSubfileType, 0) & 1:  # not a thumbnail
            grey = len(stack.getbands()) == 1 and stack.mode != "P"
            yield np.asarray(stack) if grey else np.asarray(stack.convert("RGB"))[..., ::-1]
        if not stack.tag_v2.next:
            return
        stack.seek(stack.tell() + 1)


def _map_stack(path: str | Path) -> np.ndarray:
    """A .npy file as (N, H, W) or (N, H, W, C), unread. Mapping never unpickles."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except ValueError:
        raise InputError("not a NumPy array of numbers, or a cut-off one", path) from None
    if array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4):
        array = array[None]
    if array.ndim not in (3, 4) or not len(array):
        raise InputError(f"an array of shape {array.shape} is not a frame or a stack of frames", path)
    check_size(array.shape[2], array.shape[1], path)
    return array


def _dump_frames(path: Path, size: tuple[int, int] | None) -> Iterator[np.ndarray]:
    if size is None:
        raise InputError("a headerless dump needs its size, such as --size 640x512", path)
    width, height = size
    frames, rest = divmod(path.stat().st_size, 2 * width * height)
    if rest:
        raise InputError(
            f"{frames} frames of {width}×{height} 16-bit counts leave {rest} bytes over; "
            "the file is cut off or the size is wrong (it must include any telemetry rows)",
            path,
        )
    with path.open("rb") as file:
        for index in range(frames):
            counts = np.fromfile(file, "<u2", width * height).reshape(height, width)
            counts = min(counts, counts.byteswap(), key=_roughness)  # the wrong byte order looks like noise
            if not index:
                _check_rows(counts, path)
            yield counts


def _check_rows(counts: np.ndarray, path: Path) -> None:
    """A swapped or halved size divides the file too, but then a pixel is unlike the one below it."""

    def step(row_length: int) -> float:
        return float(np.median(np.abs(line[row_length:] - line[:-row_length])))

    (height, width), line = counts.shape, counts.ravel().astype(np.int32)
    for other in (height, 2 * width) if min(height, width) > 16 else ():
        if step(width) > 3 * step(other) + 1:
            raise InputError(
                f"its rows seem to be {other} pixels wide, not {width}; --size is width x height", path
            )


def _roughness(counts: np.ndarray) -> float:
    return float(np.abs(np.diff(counts[::8].astype(np.int32))).clip(max=1024).sum())
