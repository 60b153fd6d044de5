import logging
import os
import runpy
import shutil
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings

from warmsight.cli.app import main
from warmsight.frames.generated_scene import generate_scene
from warmsight.saliency.box_masks import threshold_masks

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"

# Elsewhere, a test that needs PyTorch calls `pytest.importorskip("torch")`.
NEED_TORCH = ["networks", "training", "study/test_design.py", "study/test_experiment.py"]
collect_ignore = [] if find_spec("torch") else NEED_TORCH

# Parts of the ids of tests that cannot run everywhere, by what they need.
NEED_LINUX = {
    "file names that are not UTF-8": ["test_odd_names_are_read_and_drawn", "keeps_names_as_text"],
}
NEED_POSIX = {
    "POSIX signals": ["test_resume.py", "test_serve.py", "a_resumed_job_neither", "a_terminated_conversion"],
    "named pipes or /dev": [
        "test_a_pipe_is_not",
        "test_pipes_and_devices",
        "through_a_pipe",
        "test_dev_stdout",
    ],
    "symbolic links": ["link_in_a_circle", "one_writer_under_any_name"],
    "bash": ["test_the_examples_run"],
}


def pytest_collection_modifyitems(items):
    lacking = {} if sys.platform == "linux" else NEED_LINUX
    if sys.platform == "win32":
        lacking = lacking | NEED_POSIX
    for need, parts in lacking.items():
        for item in items:
            if any(part in item.nodeid for part in parts):
                item.add_marker(pytest.mark.skip(f"needs {need}"))


def require(is_there, what):
    """Skip a test without it, except under `.ci/run`, where nothing may go untested unnoticed."""
    if not is_there:
        (pytest.fail if os.environ.get("WARMSIGHT_STRICT_TESTS") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def data():
    """The folder of real thermal data sets, which is not part of the project."""
    require(DATA.is_dir(), "the real data sets in ../shared/data")
    return DATA


@pytest.fixture
def start_camera(tmp_path_factory):
    """Starts a network camera on loopback, from the arguments of `RtspCamera` that follow its folder."""
    require(shutil.which("mediamtx"), "the RTSP server mediamtx")
    stand_in = runpy.run_path(str(ROOT / "benchmarks" / "rtsp_camera.py"))["RtspCamera"]
    cameras = []

    def start(picture, **settings):
        cameras.append(stand_in(tmp_path_factory.mktemp("camera"), picture, **settings))
        cameras[-1].start()
        return cameras[-1]

    yield start
    for camera in cameras:
        camera.kill()


@pytest.fixture
def mosquitto():
    """The MQTT broker's program."""
    require(shutil.which("mosquitto") and shutil.which("mosquitto_pub"), "Mosquitto and its clients")
    return shutil.which("mosquitto")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("detect", path)`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    yield run
    log = logging.getLogger("warmsight")
    log.handlers, log.propagate = [], True


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """A YOLO data set of generated scenes: 40 frames to train on and 6 to test on."""
    root = tmp_path_factory.mktemp("generated") / "scenes"
    for seed in range(46):
        split = "train" if seed < 40 else "test"
        frame, boxes = generate_scene(160, 128, seed)
        for folder in ("images", "labels", "masks"):
            (root / folder / split).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(root / "images" / split / f"{seed:02}.png"), frame)
        cv2.imwrite(
            str(root / "masks" / split / f"{seed:02}.png"), threshold_masks(frame, boxes) * np.uint8(255)
        )
        rows = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]) / (
            160,
            128,
            160,
            128,
        )
        np.savetxt(root / "labels" / split / f"{seed:02}.txt", rows, "0 %.5f %.5f %.5f %.5f")
    (root / "data.yaml").write_text("train: images/train\ntest: images/test\nnames: [person]\n")
    return root
