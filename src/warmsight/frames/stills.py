"""Reading still images and stacks of them. Pixels come upright, as (H, W) or (H, W, 3) BGR, at full depth."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, UnidentifiedImageError

from warmsight.errors import InputError
from warmsight.frames.formats import arrays, dumps, flir, images, tables
from warmsight.frames.formats.radiometric import Radiometric
from warmsight.frames.formats.unread import why_unread
from warmsight.frames.limits import CUT_OFF

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".pgm", ".ppm", ".pnm", ".bmp", ".webp", ".npy"}
)
DUMP_SUFFIXES = frozenset({".raw", ".y16", ".gray"})
PERHAPS_DUMP_SUFFIXES = frozenset({"", ".bin", ".dat"})
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".asc"})
TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def frame_size(path: str | Path) -> tuple[int, int]:
    """Width and height of an image file, from its header alone, turned as its EXIF data says."""
    path = Path(path)
    with naming_errors(path):
        if path.suffix.lower() == ".npy":
            return arrays.npy_size(path)
        with path.open("rb") as file:
            if not _is_tiff(file):
                return images.image_size(file, path)
            from warmsight.frames.formats.tiff import tiff_size

            return tiff_size(file, path)


def read_pages(path: str | Path, dump_size: tuple[int, int] | None = None) -> Iterator[np.ndarray]:
    """The pixels of each frame of an image file, a stack, a table or a headerless dump."""
    return (each.picture if isinstance(each, Radiometric) else each for each in read_stills(path, dump_size))


def read_stills(
    path: str | Path, dump_size: tuple[int, int] | None = None
) -> Iterator[np.ndarray | Radiometric]:
    """As `read_pages`, with the counts that a radiometric picture holds."""
    path = Path(path)
    suffix = path.suffix.lower()
    with naming_errors(path):
        if path.stat().st_size == 0:
            raise InputError("the file is empty", path)
        start = first_bytes(path)
        if problem := why_unread(path, start):
            raise InputError(problem, path)
        if start.startswith(flir.MAGIC):
            yield from (counts for counts, _ in flir.read_recording(path))
        elif suffix == ".npy":
            yield from arrays.npy_frames(path)
        elif suffix == ".npz":
            yield from arrays.npz_frames(path)
        elif suffix in TABLE_SUFFIXES or (suffix == ".dat" and tables.looks_like_table(path)):
            yield from tables.table_frames(path)
        elif suffix in DUMP_SUFFIXES | PERHAPS_DUMP_SUFFIXES and not is_image(start):
            yield from dumps.dump_frames(path, dump_size)
        else:
            with path.open("rb") as file:
                yield from _image_frames(file, path)


def decode_image(content: bytes, name: str) -> np.ndarray | Radiometric:
    """The first frame of an image file that is held in memory."""
    with naming_errors(Path(name)):
        return next(_image_frames(io.BytesIO(content), Path(name)))


def _image_frames(file: BinaryIO, path: Path) -> Iterator[np.ndarray | Radiometric]:
    if not _is_tiff(file):
        return images.image_frames(file, path)
    from warmsight.frames.formats.tiff import tiff_frames  # tifffile is slow to load

    return tiff_frames(file, path)


def _is_tiff(file: BinaryIO) -> bool:
    start = file.read(4)
    file.seek(0)
    return start in TIFF_MAGIC


def is_image(start: bytes) -> bool:
    """Whether a file's first bytes are those of a common image format."""
    is_jpeg = start.startswith(b"\xff\xd8\xff") and start[3:4] >= b"\xc0"
    return is_jpeg or start.startswith((b"\x89PNG", *TIFF_MAGIC)) or start.startswith(b"WEBP", 8)


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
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
    except ImportError:
        raise
    except Exception as error:  # decoders promise no list of what damage makes them raise
        raise InputError(CUT_OFF, path) from error
