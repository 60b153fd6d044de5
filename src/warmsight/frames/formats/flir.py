"""FLIR's file format: one frame in .fff files and radiometric JPEGs, and a run of them in .seq and .csq.

A frame is a header, a directory of records, and the records. ExifTool's tag tables describe them.
"""

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from warmsight.errors import InputError
from warmsight.frames.counts import in_right_byte_order
from warmsight.frames.limits import check_size

MAGIC = b"FFF\0"
HEADER_BYTES, ENTRY_BYTES, RECORD_HEADER_BYTES = 64, 32, 32
MAX_RECORDS = 1024
MAX_PADDING = 1 << 16  # bytes between two frames
COUNTS, CAMERA = 0x01, 0x20  # kinds of record
CLOCK_AT, RATE_AT = 0x384, 0x464  # in the camera's record
USUAL_RATE = 30
MAX_CLOCK_STEP = 86400  # seconds; a longer step means that the clock was set
CODECS = {b"\x89P": "png", b"\xff\xd8": "jpegls"}


class FlirFrame(NamedTuple):
    counts: np.ndarray | None
    clock: float  # seconds, or 0 if it is not set
    rate: int  # frames a second, or 0


def read_recording(path: Path) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame's counts and its time in seconds. Damage is raised after every frame that can be read."""
    count, time, clock_before = 0, 0.0, 0.0
    with path.open("rb") as file:
        try:
            while _seek_frame(file):
                counts, clock, rate = read_frame(file, path)
                if counts is None:
                    continue
                if count:
                    has_ticked = clock_before and 0 < clock - clock_before < MAX_CLOCK_STEP
                    time += clock - clock_before if has_ticked else 1 / (rate or USUAL_RATE)
                count, clock_before = count + 1, clock
                yield counts, time
        except InputError:
            raise
        except (ValueError, struct.error):
            raise InputError(f"the FLIR file is cut off or damaged; {count} frames were read", path) from None
    if not count:
        raise InputError("the FLIR file holds no frames", path)


def read_frame(file: BinaryIO, path: Path) -> FlirFrame:
    """The frame that starts here; the file is left at its end. Damage is a ValueError or a struct.error."""
    start = file.tell()
    room = file.seek(0, os.SEEK_END) - start

    def read(offset: int, length: int) -> bytes:
        if offset + length > room:
            raise ValueError("a part lies beyond the end")
        file.seek(start + offset)
        return file.read(length)

    header = read(0, HEADER_BYTES)
    order = ">" if header[20] == 0 else "<"  # the version is 100 or a little more
    version, directory, entries = struct.unpack_from(order + "III", header, 20)
    if not (100 <= version < 200 and entries <= MAX_RECORDS):
        raise ValueError("not a header")
    places, end = {}, max(HEADER_BYTES, directory + entries * ENTRY_BYTES)
    listing = read(directory, entries * ENTRY_BYTES)
    for kind, offset, length in struct.iter_unpack(order + "H10xII12x", listing):
        if kind:
            places[kind] = offset, length
            end = max(end, offset + length)
    counts = _counts(read(*places[COUNTS]), path) if COUNTS in places else None
    clock, rate = _timing(read(*places[CAMERA])) if CAMERA in places else (0, 0)
    file.seek(start + end)
    return FlirFrame(counts, clock, rate)


def _seek_frame(file: BinaryIO) -> bool:
    """Go to the next frame, past any padding. False at the end of the file."""
    start, ahead = file.tell(), file.read(MAX_PADDING)
    gap = ahead.find(MAGIC)
    if gap < 0 and (ahead.strip(b"\0") or file.read(1)):
        raise ValueError("no frame follows")
    file.seek(start + max(gap, 0))
    return gap >= 0


def _byte_order(record: bytes) -> str:
    return "<" if record[:1] != b"\0" else ">"  # each starts with its bytes per pixel


def _timing(record: bytes) -> tuple[float, int]:
    if len(record) < RATE_AT + 2:
        return 0, 0
    seconds, milliseconds = struct.unpack_from(_byte_order(record) + "II", record, CLOCK_AT)
    (rate,) = struct.unpack_from(_byte_order(record) + "H", record, RATE_AT)
    return seconds + (milliseconds & 0xFFFF) / 1000, rate


def _counts(record: bytes, path: Path) -> np.ndarray:
    order = _byte_order(record)
    width, height = struct.unpack_from(order + "2xHH", record)
    check_size(width, height, path)
    content = record[RECORD_HEADER_BYTES:]
    if len(content) == 2 * width * height or content[:2] not in CODECS:
        return np.frombuffer(content, order + "u2", width * height).reshape(height, width).astype(np.uint16)
    return in_right_byte_order(_decode(content, width, height))  # most cameras write their PNGs swapped


def _decode(content: bytes, width: int, height: int) -> np.ndarray:
    import av  # slow to load, and only packed counts need it

    decoder = cast(av.VideoCodecContext, av.CodecContext.create(CODECS[content[:2]], "r"))
    decoder.options = {"max_pixels": str((width + 64) * (height + 64))}  # FFmpeg counts its padding
    decoder.thread_count = 1
    try:
        (frame,) = decoder.decode(av.Packet(content))
    except av.FFmpegError as error:
        raise ValueError("the counts cannot be unpacked") from error
    if (frame.width, frame.height) != (width, height) or not frame.format.name.startswith("gray16"):
        raise ValueError("the counts are not as their record says")
    return frame.to_ndarray().astype(np.uint16)
