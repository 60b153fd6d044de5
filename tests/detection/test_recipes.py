"""The blocks of the recipes page, taken from the page itself."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import jinja2
import numpy as np
import pytest
import yaml

import warmsight
from warmsight.cli.serve import CODEPROJECT_PORT
from warmsight.events.folder import EventFolder
from warmsight.reports.annotated import VideoWriter
from warmsight.reports.drawing import GREEN
from warmsight.serving.deepstack import PATH
from warmsight.watching.settings import load_settings

DOCS = Path(__file__).parents[2] / "docs"


def block(holding, page="recipes.md"):
    blocks = re.findall(r"^```\w+\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)
    return next(code for code in blocks if holding in code)


def test_the_line_counter_counts_a_walker(window_detector, figures, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warmsight, "Detector", lambda: window_detector, raising=False)
    video = VideoWriter(tmp_path / "gate.mp4")
    for index in range(30):
        frame = np.hstack([figures(), figures(), figures(3 * index) if index > 3 else figures()])
        video.write(cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), index / 10)
    video.close()
    exec(block("LineZone"), {})
    assert capsys.readouterr().out == "to the right: 1, to the left: 0\n"


def test_detections_become_supervisions(window_detector, figures):
    people = window_detector(figures(20, 80))
    theirs = people.to_supervision()
    assert np.array_equal(theirs.xyxy, people.xyxy) and np.array_equal(theirs.confidence, people.scores)
    assert list(theirs["class_name"]) == ["person"] * 2 and theirs.tracker_id is None
    assert len(people[:0].to_supervision()) == 0


@pytest.mark.parametrize("convert", [np.copy, lambda frame: frame.astype(np.uint16) * 9 + 7000])
def test_draw_gives_a_copy_with_boxes(convert, window_detector, figures):
    frame = convert(figures(20))
    drawn = warmsight.draw(frame, window_detector(figures(20)))
    assert (drawn.dtype, tuple(drawn[50, 20])) == (np.uint8, GREEN)
    assert np.array_equal(frame, convert(figures(20)))


@pytest.mark.skipif(not (shutil.which("jq") and shutil.which("curl")), reason="needs jq and curl on PATH")
def test_visits_and_losses_reach_a_webhook(tmp_path):
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(204)
            self.end_headers()

    posts, folder = [], EventFolder(tmp_path / "events")
    folder.path.mkdir()
    (folder.path / "gate-1.jpg").write_bytes(b"its pixels")
    visit = {"source": "@north gate", "type": "person", "end": None, "picture": "gate-1.jpg"}
    loss = {"source": "barn", "type": "camera-lost", "end": "now", "picture": None}
    with ExitStack() as stack:
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Receiver))
        server.timeout = 90
        environment = os.environ | {"WEBHOOK": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*"}
        command = ["bash", "-c", block("$WEBHOOK", "watching.md")]
        sender = stack.enter_context(
            subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, process_group=0)
        )
        stack.callback(os.killpg, sender.pid, signal.SIGKILL)
        sender.stderr.readline()  # tail has started, and misses the log
        for event in (loss, visit | {"end": "now"}, visit):
            folder.append(event)
        for _ in range(2):
            server.handle_request()
    assert b"barn: camera-lost" in posts[0] and b"picture" not in posts[0]
    assert b"@north gate: person" in posts[1] and b"its pixels" in posts[1]


def test_an_event_reaches_home_assistants_automation_through_mosquitto(
    mosquitto, start_camera, figures, window_model, tmp_path
):
    def start(command, **settings):
        process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, process_group=0, **settings))
        stack.callback(os.killpg, process.pid, signal.SIGKILL)
        return process

    def wait_for_broker(words):
        assert any(words in line for line in broker.stderr)

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "broker.conf").write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nlog_type all\n")
    camera = start_camera(lambda number: figures(40 + number % 2), rate=10)
    (tmp_path / "cameras.yaml").write_text(
        yaml.safe_dump({"model": str(window_model), "cameras": {"gate": {"source": camera.address}}})
    )
    automation = yaml.safe_load(block("notify.notify"))
    topic = automation["triggers"][0]["topic"]
    with ExitStack() as stack:
        broker = start([mosquitto, "-c", "broker.conf"], stderr=subprocess.PIPE, text=True)
        wait_for_broker("running")
        listen = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(port), "-t", topic, "-W", "90"]
        subscriber = start(listen, stdout=subprocess.PIPE)
        wait_for_broker("SUBACK")
        start(["bash", "-c", block("mosquitto_pub").replace("1883", str(port))])
        wait_for_broker("CONNACK")
        start([sys.executable, "-m", "warmsight", "watch", "cameras.yaml"])
        message = subscriber.stdout.readline()
    assert (tmp_path / "events/events.jsonl").read_bytes().startswith(message)
    templates = automation["conditions"][0]["value_template"], automation["actions"][0]["data"]["message"]
    filled = [
        jinja2.Template(each).render(trigger={"payload_json": json.loads(message)}) for each in templates
    ]
    assert filled == ["True", "gate: person"]


def test_frigate_is_pointed_at_the_call():
    address = urlsplit(yaml.safe_load(block("deepstack"))["detectors"]["warmsight"]["api_url"])
    assert (address.port, address.path) == (CODEPROJECT_PORT, PATH)


def test_the_manuals_cameras_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE_PASSWORD", "a@b/c")
    (tmp_path / "cameras.yaml").write_text(block("max_rate", "watching.md"))
    gate, barn = load_settings(tmp_path / "cameras.yaml").cameras
    assert gate.source.location == "rtsp://viewer:a%40b%2Fc@192.0.2.10/stream"
    assert (len(gate.zones.outlines()), barn.max_rate, barn.options.polarity) == (2, 5, "black-hot")
