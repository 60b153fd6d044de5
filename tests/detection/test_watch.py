import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from warmsight.events.live_folder import VISITS_KEPT, LiveFolder
from warmsight.events.live_page import keeping_page
from warmsight.frames.reading import Frame
from warmsight.watching import watcher
from warmsight.watching.settings import load_settings

GATE = "cameras:\n  gate:\n    source: rtsp://viewer:s3cret@127.0.0.1:9/gate\n"


def read_events(folder):
    log = Path(folder, "events.jsonl")
    return [json.loads(line) for line in log.read_text().split("\n")[:-1]] if log.exists() else []


def wait_for(folder, source, kind, count=1):
    """Until that many events of the kind have begun."""
    deadline = time.monotonic() + 90
    while len({e["id"] for e in read_events(folder) if source in e["source"] and e["type"] == kind}) < count:
        assert time.monotonic() < deadline, (source, kind, read_events(folder))
        time.sleep(0.1)


@contextmanager
def running(*arguments, **environment):
    command = [sys.executable, "-m", "warmsight", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as job:
        try:
            yield job
        finally:
            job.kill()


def test_cameras_come_and_go_and_hold_up_no_other(start_camera, figures, window_model, tmp_path):
    steady, late = (start_camera(lambda number: figures(40 + number % 2), rate=10) for _ in range(2))
    late.kill()
    folder, file = tmp_path / "events", tmp_path / "cameras.yaml"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        file.write_text(f"""
            model: {window_model}
            cameras:
              silent: {{source: "rtsp://127.0.0.1:{silent.getsockname()[1]}/camera"}}
              late: {{source: "{late.address}"}}
              ../<steady>:
                source: {steady.address.replace("s3cret%40%23word", "${PASSWORD}")}
                zones: {{yard: [0, 0, 127, 0, 127, 95, 0, 95]}}
        """)
        with running("watch", file, PASSWORD="s3cret@#word") as job:
            wait_for(folder, "steady", "person")
            wait_for(folder, "late", "camera-lost")
            late.start()
            wait_for(folder, "late", "person")
            late.kill()
            wait_for(folder, "late", "camera-lost", 2)
            job.kill()
            printed, messages = job.communicate()
        before = read_events(folder)
        assert printed and (folder / "events.jsonl").read_text().startswith(printed)
        with running("watch", file, PASSWORD="s3cret@#word") as job:
            wait_for(folder, "steady", "person", 2)
            job.terminate()
            messages += job.communicate(timeout=60)[1]
    assert job.returncode == 0
    of_late = [event["type"] for event in before if event["source"] == "late"]
    assert of_late[:5] == ["camera-lost", "camera-back", "person", "person", "camera-lost"]
    events = read_events(folder)
    assert events[: len(before)] == before
    visits = [event for event in events if event["source"] == "../<steady>"]
    assert [event["end"] is None for event in visits] == [True, False, True, False]
    assert visits[0]["id"] == visits[1]["id"] != visits[2]["id"] and visits[1]["interrupted"]
    assert visits[0]["zones"] == ["yard"] and (folder / visits[0]["picture"]).is_file()
    page = (folder / "index.html").read_text()
    assert "../&lt;steady&gt;" in page and "Watching stopped" in page and "s3cret" not in page
    assert "s3cret" not in messages + str(events) + str(list(folder.iterdir()))


def test_detect_gives_a_live_source_clock_times_and_events(start_camera, figures, window_model, tmp_path):
    camera, started = start_camera(lambda number: figures(40 + number % 2), rate=10), time.time()
    options = ["--model", window_model, "--events", tmp_path]
    with running("detect", camera.address, *options, TZ="XXX-5:30") as job:
        wait_for(tmp_path, "rtsp", "person")
        camera.kill()
        wait_for(tmp_path, "rtsp", "camera-lost")
        camera.start()
        wait_for(tmp_path, "rtsp", "camera-back")
        job.terminate()
        printed = job.communicate(timeout=60)[0]
    events = read_events(tmp_path)
    for clock in (json.loads(printed.splitlines()[0])["clock"], events[0]["start"], events[1]["end"]):
        assert clock.endswith("+05:30") and started < datetime.fromisoformat(clock).timestamp() < time.time()
    assert events[0]["picture"] in (tmp_path / "index.html").read_text()
    assert job.returncode == 0 and "s3cret" not in str(events) + str(list(tmp_path.iterdir()))


def test_the_rate_is_capped_and_a_zone_outside_the_frame_is_a_loss(
    window_detector, figures, tmp_path, monkeypatch
):
    class Stop(threading.Event):
        def wait(self, seconds):
            pauses.append(seconds)
            if seconds == watcher.PAUSE_AFTER_BAD_FRAME:
                self.set()

    frames = [Frame("gate", 0, grey, grey, 0.0) for grey in (figures(), figures()[:40])]
    monkeypatch.setattr(watcher, "read_frames", lambda *_: frames)
    monkeypatch.setattr(watcher.time, "monotonic", lambda: 100.0)
    (tmp_path / "c.yaml").write_text(GATE + "    max_rate: 4\n    zones:\n      yard: 0,60,90,60,90,90\n")
    pauses, (camera,) = [], load_settings(tmp_path / "c.yaml").cameras
    watcher.CameraWatcher(camera, window_detector, LiveFolder(tmp_path), Stop()).run()
    assert pauses[0] == 0.25
    assert read_events(tmp_path)[0]["reason"] == "zone yard lies outside its 128×40 pixels"


def test_the_cap_removes_only_our_own_oldest_pictures(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8)
    (tmp_path / "gate-0.jpg").write_bytes(b"mine" * 50_000)
    for _ in range(2):  # the second run counts the pictures of the first
        folder = LiveFolder(tmp_path, max_megabytes=0.135)
        for _ in range(4):
            identity = folder.new_id("gate")
            folder.save_picture(tmp_path / f"{identity}.jpg", noise)
            folder.append({"id": identity, "type": "person", "start": "", "end": None})
        (tmp_path / "kept-1.jpg").write_bytes((tmp_path / f"{identity}.jpg").read_bytes())
        with folder.log.open("a") as log:
            log.write('{"id": "cut off by a cra')
    pictures = sorted(path.stem for path in tmp_path.glob("*.jpg"))
    assert pictures == ["gate-0", "gate-6", "gate-7", "gate-8", "kept-1"]
    assert len({event["id"] for event in read_events(tmp_path)}) == 8


def visit(number, end="2026-11-03T21:14:09.000+01:00"):
    start = "2026-11-03T21:14:05.120+01:00"
    return {"id": f"gate-{number}", "type": "person", "source": "gate", "start": start, "end": end}


def page_with(folder, text):
    page, deadline = folder / "index.html", time.monotonic() + 90
    while not (page.exists() and text in page.read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return page.read_text()


def test_the_page_follows_the_log_and_names_the_cameras_that_are_away(tmp_path):
    LiveFolder(tmp_path).append(visit(1))
    folder = LiveFolder(tmp_path)
    with keeping_page(folder):
        page_with(tmp_path, "Until 21:14:09")  # of the earlier run
        for kind, camera in (("camera-lost", "barn"), ("camera-lost", "<shed>"), ("camera-back", "barn")):
            folder.append(visit(2) | {"type": kind, "source": camera, "reason": "refused"})
        folder.save_picture(tmp_path / "gate-3.jpg", np.zeros((8, 8), np.uint8))
        folder.append(visit(3, end=None))
        page = page_with(tmp_path, "Still there")
    assert re.findall('<figure id="(.*?)"', page) == ["gate-3", "gate-1"]
    assert re.findall('src="(.*?)"', page) == ["./gate-3.jpg"]  # the other is gone
    assert "&lt;shed&gt; has not been watched since 2026-11-03 21:14:05: refused" in page
    assert "barn" not in page and "Watching stopped" not in page


def test_only_the_newest_visits_are_kept_for_the_page(tmp_path):
    folder = LiveFolder(tmp_path)
    for number in range(VISITS_KEPT + 1):
        folder.append(visit(number))
    assert folder.newest_visits() == [visit(number) for number in range(VISITS_KEPT, 0, -1)]


def test_a_page_of_the_user_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with keeping_page(folder := LiveFolder(tmp_path)):
        folder.append(visit(1))
    assert (tmp_path / "index.html").read_text() == "mine"


def test_a_log_that_a_power_cut_left_with_zeros_goes_on(tmp_path):
    event = {"id": "gate-1", "type": "camera-lost", "start": "", "end": ""}
    (tmp_path / "events.jsonl").write_text(json.dumps(event) + "\n" + "\0" * 300)
    LiveFolder(tmp_path).append(event)
    assert read_events(tmp_path) == [event, event]


@pytest.mark.parametrize("ending", ["", "\n\n", "\r\n"])
def test_a_log_that_was_saved_by_an_editor_loses_nothing(ending, tmp_path):
    event = {"id": "gate-1", "type": "camera-lost", "start": "", "end": ""}
    (tmp_path / "events.jsonl").write_text(json.dumps(event) + ending)
    LiveFolder(tmp_path).append(event)
    assert list(LiveFolder(tmp_path).read()) == [event, event]


def test_a_full_disk_leaves_no_half_line_to_stop_the_next_job(tmp_path):
    resource = pytest.importorskip("resource")
    event = {"id": "gate-1", "type": "camera-lost", "start": "", "end": ""}
    folder, limits = LiveFolder(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
        try:
            folder.append(event)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    folder.append(event)
    assert list(LiveFolder(tmp_path).read()) == [event]


def test_a_camera_is_announced_and_each_cause_of_its_loss_is_named_once(
    window_detector, figures, tmp_path, monkeypatch, caplog
):
    def frames(source, *_):
        for reason in ("refused", "refused", "wrong password", "refused"):
            source.on_loss(reason)
        yield from (Frame("gate", index, figures(), figures(), index / 10) for index in range(2))
        source.on_loss("refused")
        stop.set()

    monkeypatch.setattr(watcher, "read_frames", frames)
    caplog.set_level("INFO", "warmsight")
    (tmp_path / "c.yaml").write_text(GATE)
    stop, (camera,) = threading.Event(), load_settings(tmp_path / "c.yaml").cameras
    watcher.CameraWatcher(camera, window_detector, LiveFolder(tmp_path), stop).run()
    assert caplog.messages == [
        "gate is not watched: refused",
        "gate is not watched: wrong password",
        "gate is watched, at 128×96 pixels",
        "gate is not watched: refused",
    ]
    assert [event["type"] for event in read_events(tmp_path)] == ["camera-lost", "camera-back", "camera-lost"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GATE + "    zone: 1,2\n", "line 4: cameras.gate.zone: unknown key"),
        ("cams: 1\n" + GATE, "line 1: cams: unknown key"),
        (GATE + "    zones:\n      yard: [0, 0, 9, 9]\n", "line 5: cameras.gate.zones.yard: a polygon takes"),
        (
            GATE + "    ignore:\n    - 0,0,9,0,9,9\n    - 0,0,9,0,9,x\n",
            "line 6: cameras.gate.ignore: x is not",
        ),
        (GATE + "    max_rate: 0\n", "line 4: cameras.gate.max_rate"),
        (GATE + "    polarity: hot\n", "line 2: cameras.gate: unknown polarity"),
        (GATE + "  gate:\n    source: 0\n", "line 4: this is not valid YAML (gate stands twice)"),
        (
            GATE.replace("s3cret", "${NOT_SET}"),
            "line 3: cameras.gate.source: the environment variable NOT_SET",
        ),
        (
            GATE.replace("s3cret", "s3cret/"),
            "line 3: cameras.gate.source: rtsp://127.0.0.1:9/gate: in a user",
        ),
        (GATE.replace("source: ", "source:"), "line 2: cameras.gate: expected keys"),
        (GATE.replace("source: ", 'source: "'), "this is not valid YAML"),
        ("cameras:\n  gate: {source: gate.mp4}\n", "line 2: cameras.gate.source: expected a stream"),
        ("cameras:\n  rtsp://a:s3cret@127.0.0.1/: {source: 0}\n", "must not hold its password"),
        ("cameras:\n  gate: {source: rtsp://a:my,s3cret@127.0.0.1/}\n", "a comma needs quotes"),
        ("", "line 1: expected keys"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_no_password(text, message, cli, tmp_path):
    (tmp_path / "cameras.yaml").write_text(text)
    outcome = cli("watch", tmp_path / "cameras.yaml")
    assert outcome.status == 2 and message in outcome.err and "s3cret" not in outcome.err
    assert not (tmp_path / "events").exists()


def test_settings_may_be_typed_in_several_ways(tmp_path):
    text = """
        cameras:
          01: &first
            source: 0
            size: 640x512
            zones: {no: [[0, 0], [9, 0], [9, 9]]}
          no:
            <<: *first
            size: [640, 512]
            zones: {no: "0,0 9,0 9,9"}
    """
    (tmp_path / "cameras.yaml").write_text(text, "utf-8-sig", newline="\r\n")
    settings = load_settings(tmp_path / "cameras.yaml")
    assert [camera.source.name for camera in settings.cameras] == ["01", "no"]
    assert settings.events == tmp_path / "events"
    for camera in settings.cameras:
        assert (camera.source.location, camera.options.size) == ("0", (640, 512))
        assert camera.zones.outlines() == [["no", [[0, 0], [9, 0], [9, 9]]]]
