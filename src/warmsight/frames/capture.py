"""When and where a still was taken, from its EXIF data."""

import struct
import warnings
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from PIL import Image
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

DAMAGE = (OSError, ValueError, TypeError, LookupError, ArithmeticError, SyntaxError, struct.error)
TIFF_MARKS = (b"II", b"MM")

# Pillow says this of every big-endian BigTIFF, whose pixels are sound.
warnings.filterwarnings("ignore", "Corrupt EXIF data", module="PIL.TiffImagePlugin")


class Position(NamedTuple):
    """Of the camera, in degrees north and east, and metres above sea level."""

    latitude: float
    longitude: float
    altitude: float | None = None


class Capture(NamedTuple):
    time: datetime | None = None  # with an offset only if the camera wrote one
    position: Position | None = None


def read_capture(path: str) -> Capture:
    """What is missing or damaged is None, as the pixels are of use without it."""
    time = position = None
    with suppress(*DAMAGE, Image.DecompressionBombError), open(path, "rb") as file:  # noqa: PTH123
        if file.read(2) in TIFF_MARKS:  # the bare tags, as Pillow cannot open every TIFF
            file.seek(0)
            exif = Image.Exif()
            exif.load_from_fp(file)
        else:  # PNG's own getexif would decode every pixel
            exif = Image.Image.getexif(Image.open(file, formats=["JPEG", "PNG", "WEBP"]))
        with suppress(*DAMAGE):
            time = _time(exif.get_ifd(IFD.Exif))
        position = _position(exif.get_ifd(IFD.GPSInfo))
    return Capture(time, position)


def _time(tags: dict[int, Any]) -> datetime:
    text = tags[Tag.DateTimeOriginal].strip("\0 ")
    offset = tags.get(Tag.OffsetTimeOriginal, "").strip("\0 :")
    return datetime.strptime(text + offset, "%Y:%m:%d %H:%M:%S" + ("%z" if offset else ""))


def _position(tags: dict[int, Any]) -> Position | None:
    latitude = _degrees(tags[GPS.GPSLatitude], is_negative=tags[GPS.GPSLatitudeRef].startswith("S"))
    longitude = _degrees(tags[GPS.GPSLongitude], is_negative=tags[GPS.GPSLongitudeRef].startswith("W"))
    # A receiver without a fix writes zeros, or the status "void".
    has_fix = (latitude or longitude) and tags.get(GPS.GPSStatus) != "V"
    if not (has_fix and abs(latitude) <= 90 and abs(longitude) <= 180):
        return None
    altitude = float(tags.get(GPS.GPSAltitude, "nan"))
    sign = -1 if tags.get(GPS.GPSAltitudeRef) in (1, b"\x01") else 1
    return Position(latitude, longitude, round(sign * altitude, 2) if altitude >= 0 else None)


def _degrees(parts: tuple[float, float, float], is_negative: bool) -> float:
    degrees, minutes, seconds = map(float, parts)
    return round((degrees + minutes / 60 + seconds / 3600) * (-1 if is_negative else 1), 7)
