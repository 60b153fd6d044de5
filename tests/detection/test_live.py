import json
import signal
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import av
import cv2
import numpy as np
import pytest

from warmsight import InputError
from warmsight.frames import live
from warmsight.frames.reading import Frame, read_frames
from warmsight.frames.sources import find_sources
from warmsight.frames.video import read_video
from warmsight.reports.live_view import LiveView


@pytest.fixture
def camera(start_camera, figures):
    return start_camera(lambda number: figures(10 + number % 90))


def wait_for_more_lines(path):
    def count():
        return path.read_text().count("\n") if path.exists() else 0

    wanted, deadline = count() + 10, time.monotonic() + 90
    while count() < wanted:
        assert time.monotonic() < deadline, "no frames came"
        time.sleep(0.1)


def test_detection_outlives_the_server_and_stops_cleanly(camera, window_model, tmp_path):
    out = tmp_path / "people.jsonl"
    options = [
        "--model",
        window_model,
        "--out",
        out,
        "--draw",
        tmp_path / "drawn",
        "--track",
        "--show",
        "--threads",
        "1",
    ]
    command = [sys.executable, "-m", "warmsight", "detect", camera.address, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
        try:
            wait_for_more_lines(out)
            camera.kill()
            time.sleep(1)
            camera.start()
            wait_for_more_lines(out)
            job.send_signal(signal.SIGINT)
            messages = job.communicate(timeout=60)[1]
        finally:
            job.kill()
    assert job.returncode == 0
    assert "connection lost" in messages and "connected again" in messages
    frames = [json.loads(line) for line in out.read_text().splitlines()]
    assert any(frame["people"] for frame in frames[-10:])
    (video,) = (tmp_path / "drawn").iterdir()
    assert len(list(read_video(str(video), video.name))) == len(frames)
    assert "s3cret" not in messages + out.read_text() + video.name


def test_a_slow_consumer_gets_the_newest_frame(camera, window_detector):
    stream = window_detector.stream(camera.address)
    first, _ = next(stream)
    wanted = len(camera.sent) + 25
    while len(camera.sent) < wanted:
        time.sleep(0.1)
    second, _ = next(stream)
    stream.close()
    assert second.dropped == second.index - 1 > first.index + 5


def test_a_wrong_password_is_an_error_that_does_not_show_it(camera, detect, monkeypatch):
    monkeypatch.setattr(live, "FIRST_TRIES", 1)
    result = detect(camera.address.replace("word", "typo"))
    assert result.status == 1
    assert "cannot get frames" in result.err
    assert "s3cret" not in result.err


def test_the_live_view_shows_frames_only_at_its_own_address(figures):
    def get(path):
        connection = HTTPConnection(address.netloc, timeout=30)
        connection.request("GET", path)
        return connection.getresponse()

    view = LiveView("<b>.png")
    address = urlsplit(view.address)
    try:
        assert address.hostname == "127.0.0.1"
        assert get("/frames").status == 404
        page = get(address.path).read().decode()
        assert "&lt;b&gt;.png" in page and "<b>" not in page
        view.write(Frame("a", 0, figures(10), figures(10)), cv2.cvtColor(figures(10), cv2.COLOR_GRAY2BGR))
        response, received = get(address.path + "frames"), b""
        while received.count(b"--frame") < 2:
            received += response.read1()
    finally:
        view.close()
    shown = cv2.imdecode(np.frombuffer(received.split(b"\r\n\r\n", 1)[1], np.uint8), cv2.IMREAD_GRAYSCALE)
    assert shown[250, 90] == pytest.approx(230, abs=3)


def test_a_camera_that_comes_back_without_a_picture_is_tried_again(monkeypatch):
    tries = []

    def receive(receiver, after_loss):
        tries.append(after_loss)
        if len(tries) == 2:
            raise InputError("it holds no video that can be decoded")
        receiver._keep(av.VideoFrame(16, 16, "gray"))

    monkeypatch.setattr(live.Receiver, "_receive", receive)
    monkeypatch.setattr(live, "FIRST_PAUSE", 0.01)
    assert any(frame.index > 0 for frame in read_frames(*find_sources(["0"])))
