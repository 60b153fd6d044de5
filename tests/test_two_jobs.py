"""Two jobs on one output, and what a killed job leaves, for each kind of output."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

import warmsight
from warmsight.datasets.writing import write_dataset
from warmsight.detection.job import DetectionJob
from warmsight.files import OutputInUse, exclusive
from warmsight.frames.reading import Frame
from warmsight.frames.sources import find_sources
from warmsight.frames.video import read_video
from warmsight.reports import annotated
from warmsight.reports.annotated import AnnotatedFiles, VideoWriter
from warmsight.reports.evaluation_report import write_report

HELD_IN_MID_WRITE = """if True:
    import os, pathlib, sys
    from warmsight.cli.app import main
    from warmsight.reports.annotated import VideoWriter

    def hold_at(owner, name):
        real = getattr(owner, name)
        def held(*arguments):
            setattr(owner, name, real)
            print("held", flush=True)
            sys.stdin.read()
            return real(*arguments)
        setattr(owner, name, held)

    hold_at(pathlib.Path, "replace")
    hold_at(VideoWriter, "write")
    main(sys.argv[1:])
"""
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs the train extra")
FRAMES = "street/images/test"


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """The working folder, with a small data set `street`, `model.zip`, `gate.mp4` and an `empty` folder."""
    shutil.unpack_archive(Path(__file__).parent / "released/7523490.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("empty").mkdir()
    with closing(VideoWriter(Path("gate.mp4"))) as video:
        for index, file in enumerate(sorted(Path(FRAMES).iterdir())):
            video.write(cv2.imread(str(file)), index / 10)


@pytest.fixture
def hold():
    """Starts a command in another process, and gives it once it is writing. Closing `stdin` lets it go on."""
    started = []

    def start(command):
        arguments = [sys.executable, "-c", HELD_IN_MID_WRITE, *command.split()]
        started.append(subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        assert "held\n" in iter(started[-1].stdout.readline, "")
        return started[-1]

    yield start
    for job in started:
        with job:
            job.kill()


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def litter():
    return [*Path().rglob(".lock*"), *Path().rglob(".draft*")]


def assert_refused(outcome):
    assert (outcome.status, "another job is writing to" in outcome.err) == (2, True), outcome.err


@pytest.mark.parametrize(
    "command",
    [
        f"detect {FRAMES} --model model.zip --out new --resume",
        f"detect {FRAMES} --model model.zip --draw new",
        f"detect {FRAMES}/12.jpg --model model.zip --draw new",
        "detect gate.mp4 --model model.zip --draw empty",
        f"saliency {FRAMES} --method model.zip --out new",
        f"saliency {FRAMES} --method model.zip --out empty",
        "evaluate street results/csv --report new --no-intervals",
        "dataset stats street --out new",
        "dataset convert street --format coco --out new",
        "dataset convert street --format yolo --out empty",
        "dataset subset street --out new",
        "dataset subset street --out new.txt",
        "dataset masks street --method threshold --out new",
        "demo --model model.zip --out new.png",
        pytest.param("export model.zip --out new.zip", marks=needs_torch),
        pytest.param("export model.zip --out new.onnx", marks=needs_torch),
        pytest.param("train street --from model.zip --set steps=1 --out new --resume", marks=needs_torch),
    ],
)
def test_a_second_job_is_refused_and_a_killed_one_leaves_nothing_for_good(command, hold, cli):
    first = hold(command)
    before = files()
    assert_refused(cli(*command.split()))
    assert files() == before
    first.kill()
    first.wait()
    again = cli(*command.split())
    assert again.status == 0, again.err
    assert litter() == []


@needs_torch
def test_a_second_study_is_refused(hold, cli):
    command = "study street --preset small --out new"
    first = hold(command)
    assert_refused(cli(*command.split()))
    first.kill()
    first.wait()
    with exclusive(Path("new")):
        assert Path("new").is_dir()


def test_the_first_job_ends_as_if_alone(hold, cli):
    command = f"detect {FRAMES} --model model.zip --out people.jsonl --resume"
    first = hold(command)
    assert_refused(cli(*command.split()))
    first.communicate()
    assert first.returncode == 0
    sources = [json.loads(line)["source"] for line in Path("people.jsonl").read_text().splitlines()]
    assert sources == sorted(map(str, Path(FRAMES).iterdir()))
    assert litter() == []


def test_a_terminated_conversion_leaves_nothing(hold):
    before = files()
    job = hold("dataset convert street --format coco --out new")
    job.terminate()
    job.communicate()  # a signal that comes just before the held job blocks does not wake it
    assert job.returncode == 128 + signal.SIGTERM
    assert files() == before


def test_jobs_on_different_files_share_a_folder_of_drawings(hold, cli):
    shutil.copy("gate.mp4", "yard.mp4")
    first = hold("detect gate.mp4 --model model.zip --draw drawn")
    assert cli("detect", "yard.mp4", "--model", "model.zip", "--draw", "drawn").status == 0
    assert_refused(cli("detect", "yard.mp4", "gate.mp4", "--model", "model.zip", "--draw", "drawn"))
    first.communicate()
    assert {path.name: len(list(read_video(str(path), ""))) for path in Path("drawn").iterdir()} == {
        "gate.mp4": 4,
        "yard.mp4": 4,
    }


def test_cameras_started_in_one_second_get_a_video_each(monkeypatch):
    monkeypatch.setattr(annotated.time, "strftime", lambda _: "live-now")

    def record(drawings, camera, frames):
        picture = np.zeros((96, 128, 3), np.uint8)
        with closing(drawings):
            for index in range(frames):
                drawings.write(Frame(camera, index, picture[..., 0], picture, index / 10, 0), picture)

    both = [AnnotatedFiles(Path("drawn"), find_sources([camera])) for camera in "01"]
    record(both[0], "0", 1)
    record(both[1], "1", 2)
    record(AnnotatedFiles(Path("drawn"), find_sources(["0"])), "0", 3)
    assert {path.name: len(list(read_video(str(path), ""))) for path in Path("drawn").iterdir()} == {
        "live-now.mp4": 1,
        "live-now-2.mp4": 2,
        "live-now-3.mp4": 3,
    }


@pytest.mark.parametrize(
    "write",
    [
        lambda out: DetectionJob([FRAMES], model="model.zip", out=out),
        lambda out: DetectionJob(["0"], model="model.zip", out=out),
        lambda out: write_dataset(warmsight.load_dataset("street"), out, "coco"),
        lambda out: write_report(warmsight.evaluate("street", "results/csv"), out),
    ],
)
def test_python_callers_are_refused_too(write):
    with exclusive(Path("new")), pytest.raises(OutputInUse):
        write(Path("new"))
    assert not Path("new").exists()


def test_a_job_that_cannot_start_frees_its_output(cli):
    assert cli("detect", FRAMES, "--model", "model.zip", "--out", "new", "--draw", "gate.mp4").status == 2
    assert litter() == []


def test_dev_stdout_takes_pipes_and_appended_files():
    detect = f"{sys.executable} -m warmsight detect gate.mp4 --model model.zip --out /dev/stdout"
    subprocess.run(f"{detect} | cat > log && {detect} >> log", shell=True, check=True)
    assert [json.loads(line)["frame"] for line in Path("log").read_text().splitlines()] == [0, 1, 2, 3] * 2


def test_a_job_that_writes_no_file_does_not_load_the_lock_library():
    command = [sys.executable, "-X", "importtime", "-m", "warmsight", "detect", f"{FRAMES}/12.jpg"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "warmsight.files" in imports and "filelock" not in imports
