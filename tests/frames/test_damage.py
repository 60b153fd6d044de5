"""Whatever bytes of a file are changed, reading gives frames or a message."""

import io
import tracemalloc

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import example, given
from hypothesis import strategies as st
from PIL import Image

from warmsight import FrameOptions, InputError
from warmsight.frames.reading import read_frames
from warmsight.frames.sources import find_sources


def saved(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def sound_files(scene, flir_frame, with_segments):
    grey = scene[40:88, :64]
    counts = 7000 + 3 * grey.astype(np.uint16)
    image = Image.fromarray(grey)
    return {
        "a.seq": flir_frame(counts) * 2,
        "a.csq": flir_frame(counts, "JPEG-LS") * 2,
        "flir.jpg": with_segments(grey, 0xFFE1, flir_frame(counts, "swapped PNG"), b"FLIR\0\1\0\0"),
        "a.tif": saved(lambda file: tifffile.imwrite(file, np.stack([counts] * 2), compression="lzw")),
        "tiles.tif": saved(lambda file: tifffile.imwrite(file, counts, compression="zstd", tile=(32, 32))),
        "imagej.tif": saved(
            lambda file: tifffile.imwrite(file, np.stack([counts] * 2), imagej=True, truncate=True)
        ),
        "a.npy": saved(lambda file: np.save(file, counts)),
        "a.npz": saved(lambda file: np.savez_compressed(file, counts)),
        "a.webp": saved(
            lambda file: image.save(file, "WEBP", save_all=True, append_images=[image.rotate(9)])
        ),
        "a.bmp": cv2.imencode(".bmp", np.dstack([grey] * 3))[1].tobytes() + grey.tobytes(),
        "a.csv": saved(lambda file: np.savetxt(file, counts / 100, "%.2f", ";")),
        "a.raw": counts.astype(np.float32).tobytes(),
    }


@pytest.fixture(scope="module")
def files(scene, flir_frame, with_segments):
    return sound_files(scene, flir_frame, with_segments)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        "a.seq",
        "a.csq",
        "flir.jpg",
        "a.tif",
        "tiles.tif",
        "imagej.tif",
        "a.npy",
        "a.npz",
        "a.webp",
        "a.bmp",
        "a.csv",
        "a.raw",
    ],
)
@example(changes=[(152, 24)])  # makes the tiles of tiles.tif huge
@given(changes=st.lists(st.tuples(st.integers(-200, 1400), st.integers(0, 255)), max_size=4))
def test_changed_bytes_cost_little_memory_and_no_traceback(name, changes, files, tmp_path_factory):
    content = bytearray(files[name])
    for place, value in changes:
        content[place % len(content)] = value
    (path := tmp_path_factory.getbasetemp() / name).write_bytes(content)
    options = FrameOptions(size=(64, 48))
    tracemalloc.start()
    try:
        assert list(read_frames(*find_sources([path], options), options))
    except InputError as error:
        assert changes
        assert name in str(error)
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 100e6
