import struct

import cv2
import imagecodecs
import numpy as np
import pytest

PACKINGS = {
    "plain": lambda counts, order: counts.astype(order + "u2").tobytes(),
    "swapped PNG": lambda counts, _: cv2.imencode(".png", counts.byteswap())[1].tobytes(),
    "JPEG-LS": lambda counts, _: bytes(imagecodecs.jpegls_encode(counts.copy())),
}


def write_flir_frame(counts, packing="plain", milliseconds=0, order="<", header_order=">", size=None):
    camera = bytearray(struct.pack(order + "H", 2) + bytes(0x470))
    struct.pack_into(order + "II", camera, 0x384, 1_700_000_000 + milliseconds // 1000, milliseconds % 1000)
    raw = struct.pack(order + "HHH26x", 2, *(size or counts.shape[::-1])) + PACKINGS[packing](counts, order)
    header = b"FFF\0" + struct.pack(header_order + "16xIII32x", 100, 64, 2)
    places = [(0x20, 128, len(camera)), (1, 128 + len(camera), len(raw))]
    return header + b"".join(struct.pack(header_order + "H10xII12x", *each) for each in places) + camera + raw


def write_with_segments(picture, marker, content, prefix=b""):
    jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
    parts = [prefix + content[start : start + 60000] for start in range(0, len(content), 60000)]
    return jpeg[:2] + b"".join(struct.pack(">HH", marker, len(part) + 2) + part for part in parts) + jpeg[2:]


@pytest.fixture(scope="session")
def scene():
    """A white-hot 160×120 frame: a cold sky, uneven ground and three warm figures."""
    rng = np.random.default_rng(0)
    picture = np.linspace(30, 110, 120)[:, None] + cv2.resize(rng.normal(0, 8, (6, 8)), (160, 120))
    for left, top, level in [(20, 50, 200), (70, 60, 230), (120, 45, 250)]:
        picture[top : top + 30, left : left + 7] = level
    frame = cv2.GaussianBlur(picture, (0, 0), 1).astype(np.uint8)
    frame.flags.writeable = False
    return frame


@pytest.fixture(scope="session")
def counts(scene):
    """The scene in a narrow band of 14-bit counts."""
    band = 7000 + 3 * scene.astype(np.uint16)
    band.flags.writeable = False
    return band


@pytest.fixture(scope="session")
def likeness():
    return lambda first, second: np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.fixture(scope="session")
def flir_frame():
    """Gives the bytes of one frame in FLIR's format."""
    return write_flir_frame


@pytest.fixture(scope="session")
def with_segments():
    """Gives the bytes of a JPEG file that holds more data, in segments of one kind."""
    return write_with_segments
