import os
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import av
import cv2
import numpy as np
import pytest

from warmsight import InputError
from warmsight.frames.palettes import get_palette
from warmsight.frames.reading import read_frames
from warmsight.frames.sources import find_sources
from warmsight.frames.video import read_video


def write_video(path, pixels, codec, pixel_format, count=30, options=None):
    with av.open(str(path), "w", container_options=options) as container:
        layout = {"height": pixels.shape[0], "width": pixels.shape[1], "pix_fmt": pixel_format}
        stream = container.add_stream(codec, 10, {"g": "1", "threads": "1", "qmax": "3"}, **layout)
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


def test_a_cut_off_matroska_file_with_sound_is_named(scene, tmp_path):
    path = tmp_path / "cut.mkv"
    with av.open(str(path), "w") as container:
        video = container.add_stream("ffv1", rate=10, width=160, height=120, pix_fmt="gray")
        container.add_stream("pcm_s16le", rate=8000)
        for _ in range(30):
            container.mux(video.encode(av.VideoFrame.from_ndarray(scene.copy(), format="gray")))
        container.mux(video.encode())
    assert len(list(read_video(str(path), path.name))) == 30
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut off"):
        list(read_video(str(path), path.name))


def test_temperatures_below_the_picture_are_cut_away(scene, tmp_path, likeness):
    top = cv2.resize(scene, (256, 192))
    sixty_fourths_of_kelvin = (64 * (285 + top / 10)).astype("<u2")
    halves = np.vstack([top.astype("<u2") | 0x8000, sixty_fourths_of_kelvin])
    with av.open(str(tmp_path / "a.nut"), "w") as container:
        stream = container.add_stream("rawvideo", rate=25, width=256, height=384, pix_fmt="yuyv422")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(halves[..., None].view(np.uint8), "yuyv422")))
    (frame,) = read_frames(*find_sources([tmp_path / "a.nut"]))
    assert likeness(frame.grey, top) > 0.99


def test_a_pipe_is_not_taken_for_an_empty_file(scene, tmp_path):
    content = write_video(tmp_path / "a.mkv", scene, "ffv1", "gray", 3).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=(content,), daemon=True).start()
    assert len(list(read_frames(*find_sources([pipe])))) == 3


def test_tags_that_are_not_utf_8_do_no_harm(scene, tmp_path):
    path = write_video(tmp_path / "a.avi", scene, "mjpeg", "yuvj420p", 3)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Tür ".encode("latin-1")))
    assert len(list(read_video(str(path), path.name))) == 3


@pytest.mark.parametrize("matrix", ["bt709", "smpte170m"])
def test_colours_follow_the_matrix_that_the_video_names(matrix, tmp_path):
    luma, blue, red = {"bt709": (63, 102, 240), "smpte170m": (81, 90, 240)}[matrix]  # pure red in each
    planes = np.repeat(np.uint8([luma, blue, red]), [64, 16, 16])[:, None].repeat(64, axis=1)
    with av.open(str(tmp_path / "a.h264"), "w") as container:
        options = {"x264-params": f"colormatrix={matrix}"}
        stream = container.add_stream("libx264", rate=10, width=64, height=64, options=options)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")) + stream.encode())
    ((pixels, _),) = read_video(str(tmp_path / "a.h264"), "a.h264")
    assert pixels[32, 32].tolist() == pytest.approx([0, 0, 255], abs=4)
