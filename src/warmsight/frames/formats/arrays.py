"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from warmsight.errors import InputError
from warmsight.frames.layouts import FLATTENED, MIN_SENSOR_SIDE, as_frames, find_layout
from warmsight.frames.limits import check_size

MAX_UNPACKED = 2**31  # bytes of one array in an archive, which has to be read whole
MAX_COMPRESSION_RATIO = 1100  # deflate cannot do better
SMALLEST_SIDE = 8
THERMAL_NAME = re.compile(r"therm|temp|lwir|infrared|(?<![a-z])ir(?![a-z])|counts|celsius|kelvin")
FRAME_NAME = re.compile(r"frame|image|img|raw|data")
NOT_NUMBERS = "not a NumPy array of numbers, or a cut-off one"


def npy_frames(path: Path) -> Iterator[np.ndarray]:
    layout = find_layout(_mapped(path), path)
    count, height, width = layout(_mapped(path)).shape[:3]
    check_size(width, height, path)
    for index in range(count):
        yield np.array(layout(_mapped(path))[index])  # mapped anew, so that frames already read leave memory


def npy_size(path: Path) -> tuple[int, int]:
    height, width = as_frames(_mapped(path), path).shape[1:3]
    check_size(width, height, path)
    return width, height


def npz_frames(path: Path) -> Iterator[np.ndarray]:
    with zipfile.ZipFile(path) as archive:
        for name in _frame_arrays(archive, path):
            unpacked = archive.getinfo(name).file_size
            if unpacked > MAX_UNPACKED:
                raise InputError(f"{name} is over the limit of {MAX_UNPACKED:,} bytes; save it as .npy", path)
            if unpacked > MAX_COMPRESSION_RATIO * path.stat().st_size:
                raise InputError(NOT_NUMBERS, path)
            with archive.open(name) as member:
                frames = as_frames(npy.read_array(member, allow_pickle=False), path)
            check_size(frames.shape[2], frames.shape[1], path)
            yield from frames


def npz_holds_frames(path: Path) -> bool:
    """For a file that nobody has named. Boxes, key points and calibrations are narrower than any sensor."""
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            is_named_thermal = THERMAL_NAME.search(member.filename.lower())
            if _could_be_frames(archive, member, SMALLEST_SIDE if is_named_thermal else MIN_SENSOR_SIDE):
                return True
    return False


def _mapped(path: Path) -> np.ndarray:
    try:
        array: np.ndarray = npy.open_memmap(path, mode="r")
    except ValueError:
        raise InputError(NOT_NUMBERS, path) from None
    if array.dtype.kind not in "uifb":
        raise InputError(NOT_NUMBERS, path)
    return array


def _frame_arrays(archive: zipfile.ZipFile, path: Path) -> list[str]:
    """The one array of frames, or a numbered row of them, among times, labels and the like."""
    names = [member.filename for member in archive.infolist() if _could_be_frames(archive, member)]
    if not names:
        raise InputError("it holds no array of numbers that is shaped like a frame, or is cut off", path)
    for pattern in (re.compile(""), THERMAL_NAME, FRAME_NAME):
        chosen = [name for name in names if pattern.search(name.lower())]
        if len({re.sub(r"\d+", "", name) for name in chosen}) == 1:
            return sorted(chosen, key=lambda name: (len(name), name))
    listed = ", ".join(name.removesuffix(".npy") for name in names[:6])
    raise InputError(f"several arrays could be the frames ({listed}); name the right one thermal", path)


def _could_be_frames(archive: zipfile.ZipFile, member: zipfile.ZipInfo, least: int = SMALLEST_SIDE) -> bool:
    if not member.filename.endswith(".npy"):
        return False
    with archive.open(member) as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    if dtype.kind not in "uif" or not shape or math.prod(shape) * dtype.itemsize > member.file_size:
        return False
    return sum(side >= least for side in shape) >= 2 or shape[-1] in FLATTENED
