import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD
from PIL.ExifTags import Base as Tag

from warmsight.frames.capture import Capture, read_capture

TAKEN = {Tag.DateTimeOriginal: "2026:11:03 21:14:05"}
PLACE = {
    GPS.GPSLatitudeRef: "S",
    GPS.GPSLatitude: (33, 30, 36.0),
    GPS.GPSLongitudeRef: "W",
    GPS.GPSLongitude: (70, 15, 0),
}


def capture_of(path, times, place):
    exif = Image.Exif()
    exif[IFD.Exif], exif[IFD.GPSInfo] = times, place
    Image.new("L", (16, 16)).save(path, exif=exif.tobytes())
    return read_capture(str(path))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_time_and_position_are_read(suffix, tmp_path):
    times = TAKEN | {Tag.OffsetTimeOriginal: "-03:00"}
    place = PLACE | {GPS.GPSAltitudeRef: b"\x01", GPS.GPSAltitude: 12.5}
    time, position = capture_of(tmp_path / f"a{suffix}", times, place)
    assert (time.isoformat(), position) == ("2026-11-03T21:14:05-03:00", (-33.51, -70.25, -12.5))


@pytest.mark.parametrize(
    "fault",
    [
        {GPS.GPSStatus: "V"},
        {GPS.GPSLatitude: (0, 0, 0), GPS.GPSLongitude: (0, 0, 0)},
        {GPS.GPSLatitude: (95, 0, 0)},
    ],
)
def test_a_position_without_a_fix_is_left_out(fault, tmp_path):
    time, position = capture_of(tmp_path / "a.jpg", TAKEN, PLACE | fault)
    assert (time.isoformat(), position) == ("2026-11-03T21:14:05", None)


def test_an_unset_clock_leaves_the_position(tmp_path):
    capture = capture_of(tmp_path / "a.jpg", {Tag.DateTimeOriginal: "0000:00:00 00:00:00"}, PLACE)
    assert capture == Capture(None, (-33.51, -70.25, None))
