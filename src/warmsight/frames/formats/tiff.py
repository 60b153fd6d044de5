"""TIFF files and stacks, through tifffile."""

import logging
import math
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from warmsight.errors import InputError
from warmsight.frames.formats.orientation import upright, upright_size
from warmsight.frames.layouts import MAX_CHANNELS
from warmsight.frames.limits import CUT_OFF, MAX_PIXELS, check_size

ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
# These keep no size of their own, which could differ from the one that was checked.
PLAIN_CODECS = {"NONE", "LZW", "DEFLATE", "ADOBE_DEFLATE", "PACKBITS", "LZMA", "ZSTD", "ZSTD_DEPRECATED"}
PICTURE_CODECS = {"JPEG", "LERC", "WEBP"}
MAX_COMPRESSION_RATIO = 50_000  # Zstandard on a flat frame comes nearest
MAX_TILE_OVERHANG = 2048**2  # samples; a small page may lie in one large tile, which is unpacked whole

_is_decoding = ContextVar("is_decoding", default=False)


def _raise_logged_error(record: logging.LogRecord) -> bool:
    """Recent versions of tifffile pad a short strip or tile, and only log it. Other callers keep that."""
    if _is_decoding.get() and record.levelno >= logging.ERROR:
        raise tifffile.TiffFileError(record.getMessage())
    return True


logging.getLogger("tifffile").addFilter(_raise_logged_error)
logging.getLogger("tifffile").addHandler(logging.NullHandler())  # bad files are named by our own messages


def tiff_size(file: BinaryIO, path: Path) -> tuple[int, int]:
    with _open(file) as tiff:
        page = next(_pages(tiff, path))
        return upright_size(page.imagewidth, page.imagelength, _orientation(page))


def tiff_frames(file: BinaryIO, path: Path) -> Iterator[np.ndarray]:
    with _open(file) as tiff:
        for page in _pages(tiff, path):
            for samples in _stored_frames(tiff, page, path):
                yield upright(_pixels(samples, page), _orientation(page))


def _open(file: BinaryIO) -> tifffile.TiffFile:
    return tifffile.TiffFile(file, is_ome=False, is_mmstack=False, is_ndtiff=False)  # no further files


def _pages(tiff: tifffile.TiffFile, path: Path) -> Iterator[TiffPage]:
    """The checked pages, without thumbnails and masks."""
    seen, pictures = set(), 0
    for each in tiff.pages:
        page = each.aspage()
        if page.offset in seen:
            raise InputError(CUT_OFF, path)
        seen.add(page.offset)
        if not (page.is_reduced or page.is_mask):
            _check(page, tiff.filehandle.size, path)
            pictures += 1
            yield page
    # tifffile ends without an error where the next page should be.
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if not pictures or any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise InputError(f"{CUT_OFF} after {pictures} pages" if pictures else CUT_OFF, path)


def _check(page: TiffPage, file_size: int, path: Path) -> None:
    check_size(page.imagewidth, page.imagelength, path)
    if max(page.size, math.prod(page.chunks)) > MAX_CHANNELS * MAX_PIXELS:
        raise InputError(f"a page of shape {page.shape} is over the limit of {MAX_PIXELS:,} pixels", path)
    if math.prod(page.chunks) > 4 * page.size + MAX_TILE_OVERHANG:
        raise InputError(f"damaged: its tiles of {page.chunks} are far larger than its page", path)
    if page.dtype is None or page.dtype.kind == "c" or page.photometric == PHOTOMETRIC.SEPARATED:
        raise InputError("a TIFF must hold real numbers, as grey or RGB; save it as one of those", path)
    codec = COMPRESSION(page.compression).name
    if codec not in PLAIN_CODECS | PICTURE_CODECS:
        raise InputError(f"TIFF with {codec} compression is not read; save it with LZW or Deflate", path)
    ends = [start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=True)]
    room = file_size * (8 if codec == "NONE" else MAX_COMPRESSION_RATIO)  # 1-bit pixels unpack to bytes
    if len(ends) < math.prod(page.chunked) or max(ends) > file_size or page.nbytes > room:
        raise InputError(CUT_OFF, path)


def _stored_frames(tiff: tifffile.TiffFile, page: TiffPage, path: Path) -> Iterator[np.ndarray]:
    """A page's frames as (H, W, samples). ImageJ describes only the first of a large stack."""
    _, _, height, width, _ = page.shaped
    if (count := _declared_frames(tiff, page)) > 1:
        tiff.filehandle.seek(page.dataoffsets[0])
        for index in range(count):
            if tiff.filehandle.tell() + page.nbytes > tiff.filehandle.size:
                raise InputError(f"the stack is cut off after {index} of {count} frames", path)
            dtype = np.dtype(page.dtype).newbyteorder(tiff.byteorder)
            yield tiff.filehandle.read_array(dtype, page.size).reshape(height, width, -1)
        return
    for layer in np.moveaxis(_decode(page), 0, -1):
        samples = layer.reshape(height, width, -1)
        if _are_frames(samples, page):
            yield from (samples[..., index, None] for index in range(samples.shape[2]))
        else:
            yield samples


def _decode(page: TiffPage) -> np.ndarray:
    """(planes, depth, H, W, samples)."""
    token = _is_decoding.set(True)
    try:
        return page.asarray(squeeze=False, maxworkers=1).reshape(page.shaped)  # all on this thread
    finally:
        _is_decoding.reset(token)


def _declared_frames(tiff: tifffile.TiffFile, page: TiffPage) -> int:
    if not page.is_final or page.index or tiff.pages.is_multipage:
        return 1
    if tiff.is_imagej:
        return int((tiff.imagej_metadata or {}).get("images", 1))
    return math.prod(tiff.series[0].shape) // page.size if tiff.is_shaped else 1


def _are_frames(samples: np.ndarray, page: TiffPage) -> bool:
    """Whether they are no channels: writers store three or four frames of counts as planes of RGB."""
    is_planar = page.shaped[0] > 1
    if samples.shape[2] > MAX_CHANNELS or (is_planar and samples.itemsize > 1):
        return not _has_alpha(page)
    return is_planar and page.photometric == PHOTOMETRIC.MINISBLACK and not _has_alpha(page)


def _has_alpha(page: TiffPage) -> bool:
    return page.samplesperpixel == 2 and any(extra in ALPHA for extra in page.extrasamples)


def _pixels(samples: np.ndarray, page: TiffPage) -> np.ndarray:
    """BGR or grey, with NaN where counts are marked as missing."""
    if samples.shape[2] > 2:
        if page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG:
            return cv2.cvtColor(samples[..., [0, 2, 1]], cv2.COLOR_YCrCb2BGR)
        return samples[..., 2::-1]
    grey = samples[..., 0]
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and grey.itemsize == 1:
        colours = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        return colours[::-1].T.astype(np.uint8)[grey.view(np.uint8)]
    if grey.itemsize == 1:
        grey = grey * np.uint8(255) if grey.dtype == bool else grey
        return ~grey if page.photometric == PHOTOMETRIC.MINISWHITE else grey
    missing = samples[..., 1] == 0 if _has_alpha(page) else np.zeros(grey.shape, bool)
    if "GDAL_NODATA" in page.tags:
        missing |= grey == page.nodata
    return np.where(missing, np.float32("nan"), grey) if 0 < missing.sum() < missing.size else grey


def _orientation(page: TiffPage) -> object:
    return page.tags.valueof("Orientation")
