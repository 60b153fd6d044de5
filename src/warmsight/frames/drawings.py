"""The mark in files that `--draw` wrote. Only those may be replaced, and they are not taken for frames."""

import os
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np

MARK = "Boxes drawn by warmsight"
HEAD = 4096  # bytes within which the mark stands
PNG_HEADER_BYTES, JPEG_HEADER_BYTES = 33, 20  # the signature, and the IHDR chunk or the JFIF segment
JPEG_COMMENT = 0xFFFE


def encode_drawing(picture: np.ndarray, suffix: str) -> bytes:
    """A `.png` or `.jpg` file's content, with the mark as a comment after its first header."""
    content = cv2.imencode(suffix, picture)[1].tobytes()
    if suffix == ".png":
        chunk = b"tEXtComment\0" + MARK.encode()
        comment = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        return content[:PNG_HEADER_BYTES] + comment + content[PNG_HEADER_BYTES:]
    comment = struct.pack(">HH", JPEG_COMMENT, len(MARK) + 2) + MARK.encode()
    return content[:JPEG_HEADER_BYTES] + comment + content[JPEG_HEADER_BYTES:]


def is_drawing(path: str | Path) -> bool:
    if not (os.access(path, os.R_OK) and Path(path).is_file()):
        return False
    with Path(path).open("rb") as file:
        return MARK.encode() in file.read(HEAD)


def without_drawings(paths: list[str]) -> list[str]:
    """The originals among `paths`, or all if there is none. One file of a folder tells if it needs a look."""
    folder_of = {path: os.path.dirname(path) for path in paths}  # noqa: PTH120
    one_of_each = {folder: path for path, folder in folder_of.items()}
    with_drawings = {folder for folder, path in one_of_each.items() if is_drawing(path)}
    originals = [path for path in paths if not (folder_of[path] in with_drawings and is_drawing(path))]
    return originals or paths
