import io
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import cv2
import numpy as np
import pytest
from PIL import Image
from werkzeug.datastructures import FileStorage
from werkzeug.test import Client, encode_multipart

from warmsight.serving.deepstack import PATH, DetectionApi
from warmsight.serving.server import MAX_BODY_BYTES

KEY = "s3cret-é"


def jpeg(frame):
    """As Frigate makes it."""
    content = io.BytesIO()
    Image.fromarray(frame).convert("RGB").save(content, format="JPEG")
    return content.getvalue()


@pytest.fixture(scope="module")
def port(window_model):
    command = [sys.executable, "-m", "warmsight", "serve", "--port", "0", "--model", window_model]
    environment = os.environ | {"WARMSIGHT_API_KEY": KEY}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            yield int(re.search(r"http://127\.0\.0\.1:(\d+)", server.stderr.readline())[1])
        finally:
            server.terminate()
        assert (server.wait(30), server.stderr.read()) == (0, "")


def post(port, image, path=PATH, **fields):
    files = {} if image is None else {"image": FileStorage(io.BytesIO(image), "image")}
    boundary, body = encode_multipart({"api_key": KEY} | fields | files)
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("POST", path, body, {"Content-Type": f"multipart/form-data; boundary={boundary}"})
    response = connection.getresponse()
    return response.status, json.load(response)


def test_the_answer_is_deepstacks_best_first(port, figures):
    frame = figures(20, 80)
    frame[30:70, 20:36] = 200
    status, answer = post(port, jpeg(frame))
    assert (status, answer["success"], answer["count"]) == (200, True, 2)
    assert answer["predictions"] == [
        {"label": "person", "confidence": pytest.approx(score, abs=0.03)}
        | {"x_min": left, "y_min": 30, "x_max": left + 16, "y_max": 70}
        for left, score in ((80, 0.9), (20, 0.78))
    ]
    assert post(port, jpeg(frame), min_confidence="0.85")[1]["count"] == 1


def test_eight_clients_at_once_each_get_their_own_answer(port, figures):
    def ask(left):
        return [person["x_min"] for person in post(port, jpeg(figures(left)))[1]["predictions"]]

    with ThreadPoolExecutor(8) as clients:
        assert list(clients.map(ask, range(5, 101, 2))) == [[left] for left in range(5, 101, 2)]


@pytest.mark.parametrize(
    ("make_image", "fields", "status", "cause"),
    [
        (lambda whole: None, {}, 400, "its file `image`"),
        (lambda whole: b"", {}, 400, "not an image"),
        (lambda whole: b"some text", {}, 400, "not an image"),
        (lambda whole: whole[:-100], {}, 400, "cut off"),
        (lambda whole: whole.replace(b"\x00\x60\x00\x80", b"\x1f\x40\x1f\x40", 1), {}, 400, "over the limit"),
        (lambda whole: whole, {"min_confidence": "45"}, 400, "from 0 to 1"),
        (lambda whole: whole, {"api_key": ""}, 401, "api_key"),
        (lambda whole: whole, {"api_key": "guess"}, 401, "api_key"),
        (lambda whole: whole, {"path": "/v1/vision/face"}, 404, PATH),
    ],
)
def test_a_bad_request_is_told_its_fault(make_image, fields, status, cause, port, figures):
    answered, answer = post(port, make_image(jpeg(figures(20))), **fields)
    assert (answered, answer["success"]) == (status, False) and cause in answer["error"]


def test_a_large_body_is_refused_before_it_is_sent(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("POST", PATH, headers={"Content-Length": str(MAX_BODY_BYTES + 1)})
    assert connection.getresponse().status == 413


def test_a_crowd_is_cut_to_what_frigate_can_hold(window_detector, figures):
    crowd = cv2.imencode(".png", np.tile(figures(20, 80), (1, 12)))[1].tobytes()
    client = Client(DetectionApi(window_detector))
    for fields, count in (({}, 20), ({"min_confidence": "0.45"}, 24)):
        answer = client.post(PATH, data=fields | {"image": (io.BytesIO(crowd), "image")}).json
        assert len(answer["predictions"]) == count


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0"])
def test_any_address_but_loopback_needs_a_key(host, cli, monkeypatch):
    monkeypatch.setenv("WARMSIGHT_API_KEY", "")
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listens"))
    outcome = cli("serve", "--host", host)
    assert outcome.status == 2 and "needs a key" in outcome.err


def test_a_port_that_is_taken_is_named(port, cli):
    outcome = cli("serve", "--port", port)
    assert outcome.status == 2 and f"cannot listen on 127.0.0.1, port {port}" in outcome.err
