import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import av
import numpy as np
import pytest

from warmsight import InputError
from warmsight.frames.palettes import get_palette
from warmsight.frames.reading import read_frames
from warmsight.frames.sources import find_sources
from warmsight.frames.video import read_video


def write_video(path, pixels, codec, pixel_format, count=30, options=None):
    with av.open(str(path), "w", container_options=options) as container:
        stream = container.add_stream(codec, rate=10, options={"g": "1", "threads": "1", "qmax": "3"})
        stream.height, stream.width, stream.pix_fmt = *pixels.shape[:2], pixel_format
        given = "bgr24" if pixels.ndim == 3 else "gray" if pixels.dtype == np.uint8 else "gray16le"
        for _ in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels.copy(), format=given)))
        container.mux(stream.encode())
    return path


def test_16_bit_video_keeps_every_count_and_its_times(counts, tmp_path):
    path = write_video(tmp_path / "raw: 1.mkv", counts, "ffv1", "gray16le", 3)
    frames, times = zip(*read_video(str(path), path.name), strict=True)
    assert np.array_equal(frames, [counts] * 3)
    assert times == pytest.approx([0, 0.1, 0.2])


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "palette"),
    [
        ("a.mp4", "libx264", "yuv420p", None),
        ("a.ts", "libx264", "yuv420p", None),
        ("a.avi", "mjpeg", "yuvj420p", None),
        ("a.mkv", "libx264", "yuv420p", "jet"),
    ],
)
def test_8_bit_video_gives_the_scene_back(name, codec, pixel_format, palette, scene, tmp_path):
    pixels = get_palette(palette).colours[scene] if palette else scene
    (source,) = find_sources([write_video(tmp_path / name, pixels, codec, pixel_format, 3)])
    frames = list(read_frames(source))
    assert [frame.index for frame in frames] == [0, 1, 2]
    assert np.abs(frames[-1].grey.astype(int) - scene).mean() < 2


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [("cut.mp4", "libx264", "yuv420p"), ("cut.mkv", "ffv1", "gray"), ("cut.avi", "mjpeg", "yuvj420p")],
)
def test_a_video_that_breaks_is_named_after_its_good_frames(name, codec, pixel_format, scene, tmp_path):
    options = {"movflags": "faststart"} if name == "cut.mp4" else None
    path = write_video(tmp_path / name, scene, codec, pixel_format, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames = []
    with pytest.raises(InputError, match=f"{name}: the video is (cut off|damaged)"):
        frames.extend(read_video(str(path), name))
    assert 12 < len(frames) < 24


def test_a_playlist_cannot_pull_in_other_files(scene, tmp_path):
    write_video(tmp_path / "other.mp4", scene, "libx264", "yuv420p", 2)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="not a readable image or video"):
        list(read_video(str(tmp_path / "list.mp4"), "list.mp4"))


def test_a_video_on_a_web_server_is_read_once(scene, tmp_path):
    write_video(tmp_path / "a.mkv", scene, "ffv1", "gray", 3)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        place = f"127.0.0.1:{server.server_port}/a.mkv"
        (source,) = find_sources([f"http://me:secret@{place}"])
        frames = list(read_frames(source))
        server.shutdown()
    assert [frame.source for frame in frames] == [f"http://{place}"] * 3


def test_video_from_a_turned_camera_comes_upright(scene, tmp_path):
    path = write_video(tmp_path / "a.mp4", scene, "libx264", "yuv420p", 2)
    one, far = 1 << 16, 1 << 30
    level = struct.pack(">9i", one, 0, 0, 0, one, 0, 0, 0, far)
    clockwise = struct.pack(">9i", 0, one, 0, -one, 0, 0, 0, 0, far)
    path.write_bytes(clockwise.join(path.read_bytes().rsplit(level, 1)))  # the track's display matrix
    pixels, _ = next(read_video(str(path), path.name))
    assert np.abs(pixels.astype(int) - np.rot90(scene, -1)).mean() < 2
