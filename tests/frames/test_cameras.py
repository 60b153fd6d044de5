"""Cameras on mocks, which answer as the source of FFmpeg's drivers does."""

import errno
from contextlib import closing, nullcontext
from itertools import count, islice
from types import SimpleNamespace

import av
import numpy as np
import pytest

from warmsight import FrameOptions, InputError
from warmsight.frames import cameras, live
from warmsight.frames.reading import read_frames
from warmsight.frames.sources import find_sources


@pytest.fixture
def plug_in(monkeypatch):
    """`answer(options)` gives the frame that a camera sends, or None if it never sends one."""

    def plug(platform, answer):
        def open_device(device, mode, driver, decoder_options, container_options, **_):
            frame = answer(container_options)
            opened.append((device, driver))
            stream = SimpleNamespace(codec_context=SimpleNamespace(width=0), decode=lambda packet: [packet])

            def demux(stream):
                if frame is not None:
                    yield frame
                raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

            return nullcontext(SimpleNamespace(streams=SimpleNamespace(video=[stream]), demux=demux))

        opened = []
        monkeypatch.setattr(cameras, "sys", SimpleNamespace(platform=platform))
        monkeypatch.setattr(av, "open", open_device)
        monkeypatch.setattr(live, "FIRST_TRIES", 1)
        return opened

    return plug


def first_frames(number, **options):
    with closing(read_frames(*find_sources(["0"]), FrameOptions(**options))) as frames:
        return list(islice(frames, number))


@pytest.mark.parametrize("own_rate", [30, 25, 9, 5])
def test_macos_gets_the_cameras_own_rate_and_waits_between_frames(own_rate, plug_in, scene, caplog):
    def answer(options):
        if abs(float(options.get("framerate", 29.97)) - own_rate) >= 0.01:
            raise av.error.OSError(errno.EIO, "Input/output error")
        return av.VideoFrame.from_ndarray(scene.copy(), "gray")

    opened = plug_in("darwin", answer)
    assert len(first_frames(3)) == 3
    assert opened == [("0", "avfoundation")]
    assert "connection lost" not in caplog.text


def test_a_camera_that_never_has_a_frame_is_given_up(plug_in, monkeypatch):
    plug_in("darwin", lambda options: None)
    monkeypatch.setattr(live, "monotonic", count().__next__)
    with pytest.raises(InputError, match="no answer in time"):
        first_frames(1)


@pytest.mark.parametrize(
    ("options", "is_raw"),
    [
        ({}, True),
        ({"polarity": "white-hot", "size": (160, 120)}, True),
        ({"gain": (7000, 9000)}, True),
        ({"gain": (0, 255)}, False),
        ({"polarity": "black-hot"}, False),
        ({"palette": "none"}, False),
    ],
)
def test_linux_gives_raw_counts_unless_the_options_describe_a_picture(options, is_raw, plug_in, counts):
    def answer(options):
        if options.get("input_format") == "gray16le":
            return av.VideoFrame.from_ndarray(counts.copy(), "gray16le")
        return av.VideoFrame.from_ndarray(np.full(counts.shape, 99, np.uint8), "gray")

    opened = plug_in("linux", answer)
    (frame,) = first_frames(1, **options)
    assert opened == [("/dev/video0", "v4l2")]
    assert (np.ptp(frame.grey) > 0) == is_raw
