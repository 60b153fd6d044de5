import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path

import av
import pytest

from warmsight import Detections, Detector
from warmsight.results.frame_result import FrameResult
from warmsight.results.writer import ResultWriter

resource = pytest.importorskip("resource")  # Windows has none

JOB = ("frames", "gate.mp4", "--threads", "1", "--out", "people.txt")


@pytest.fixture
def calls(monkeypatch):
    """Counts the frames that reach the network, and presses Ctrl-C at the one numbered `calls.stop_at`."""
    find = Detector.find

    def counted(*arguments, **named):
        counted.count += 1
        if counted.count == counted.stop_at:
            os.kill(os.getpid(), signal.SIGINT)
        return find(*arguments, **named)

    counted.count, counted.stop_at = 0, None
    monkeypatch.setattr(Detector, "find", counted)
    return counted


def frames_in_drawn_parts():
    """How many frames of each drawn video decode without damage, in the order of the parts."""
    counts = {}
    for video in sorted(Path("drawn").glob("*.mp4"), key=lambda path: (len(path.name), path.name)):
        counts[video.name] = 0
        with suppress(av.FFmpegError), av.open(video) as container:
            for packet in takewhile(lambda packet: not packet.is_corrupt, container.demux()):
                counts[video.name] += len(packet.decode())
    return counts


@pytest.mark.parametrize("format", ["jsonl", "csv", "coco", "kaist"])
def test_a_job_stopped_twice_ends_as_an_unbroken_one(format, detect, calls):
    whole = detect("frames", "gate.mp4", "--threads", 1, "--format", format).out
    calls.count = 0
    for calls.stop_at in (2, 11):
        assert detect(*JOB, "--format", format, "--resume").status == 130
        if format == "coco":
            assert json.loads(Path("people.txt").read_text())
    assert detect(*JOB, "--format", format, "--resume").status == 0
    assert Path("people.txt").read_bytes() == whole.encode()
    assert calls.count == 23 + 8  # the frames of the video before the stop bear on those after it
    assert [path.name for path in Path().glob("people*")] == ["people.txt"]


def test_a_killed_job_goes_on_and_its_drawing_plays(detect, window_model):
    script = f"""if True:
        import os, warmsight
        from warmsight.cli.app import main
        find, left = warmsight.Detector.find, iter([True] * 10)
        def find_or_die(*given, **named):
            return find(*given, **named) if next(left, False) else os.kill(os.getpid(), 9)
        warmsight.Detector.find = find_or_die
        main(["detect", *{JOB}, "--model", {str(window_model)!r}, "--draw", "drawn"])
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    for name, torn in (("people.txt", '{"source": "ga'), ("people.txt.progress", '["gate.mp4", 8')):
        Path(name).write_text(Path(name).read_text() + torn)
    assert detect(*JOB, "--resume", "--draw", "drawn").status == 0
    assert Path("people.txt").read_text() == detect("frames", "gate.mp4").out
    assert frames_in_drawn_parts() == {"gate.mp4": 5, "gate.from-5.mp4": 15}


@pytest.mark.parametrize("shares", [[0.3], [0.6], [0.9], [0.999], [0.5, 0.4]])
def test_each_frame_is_drawn_once_after_failed_writes(shares, detect, window_model):
    job = ["gate.mp4", "--format", "mot", "--threads", "1", "--out", "people.txt", "--resume"]
    whole = detect(*job[:5], "--draw", "whole").out
    command = [sys.executable, "-B", "-m", "warmsight", "detect", *job, "--model", window_model]
    for share in shares:
        room = int(share * Path("whole/gate.mp4").stat().st_size)
        fill_up = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
        failed = subprocess.run([*command, "--draw", "drawn"], preexec_fn=fill_up, capture_output=True)
        assert (failed.returncode, b"Traceback" in failed.stderr) == (1, False), failed.stderr
    assert detect(*job, "--draw", "drawn").status == 0
    assert Path("people.txt").read_text() == whole
    parts = frames_in_drawn_parts()
    starts = [0, *accumulate(parts.values())]
    assert list(parts) == ["gate.mp4", *(f"gate.from-{start}.mp4" for start in starts[1:-1])]
    assert starts[-1] == 20


def test_a_frame_whose_results_failed_is_not_drawn_twice(detect, monkeypatch):
    write = ResultWriter.write

    def fill_up(writer, result):
        if result.frame == 7:
            raise OSError("No space left on device")
        write(writer, result)

    with monkeypatch.context() as patch:
        patch.setattr(ResultWriter, "write", fill_up)
        assert detect(*JOB, "--draw", "drawn").status == 1
    assert detect(*JOB, "--draw", "drawn", "--resume").status == 0
    assert Path("people.txt").read_text() == detect("frames", "gate.mp4").out
    assert frames_in_drawn_parts() == {"gate.mp4": 8, "gate.from-8.mp4": 12}


def test_older_results_stay_until_the_new_ones_are_complete(detect, calls):
    Path("people.txt").write_text("older")
    calls.stop_at = 2
    assert "people.txt.partial" in detect(*JOB).err
    assert Path("people.txt").read_text() == "older"
    detect(*JOB, "--resume")
    assert len(Path("people.txt").read_text().splitlines()) == 23


def test_older_results_outlive_a_job_that_reads_nothing(detect):
    Path("people.txt").write_text("older")
    Path("empty.png").touch()
    assert detect("empty.png", "--out", "people.txt").status == 1
    assert Path("people.txt").read_text() == "older"


def test_an_unfinished_job_is_neither_overwritten_nor_mixed_with_another(detect, calls):
    calls.stop_at = 2
    detect(*JOB)
    before = Path("people.txt").read_text()
    for arguments in (JOB, [*JOB, "--resume", "--threshold", 0.9], [*JOB[1:], "--resume"]):
        assert detect(*arguments).status == 2
    assert Path("people.txt").read_text() == before


def test_identities_are_not_handed_out_twice(detect, calls):
    calls.stop_at = 10
    for _ in range(2):
        detect(*JOB[1:], "--track", "--format", "mot", "--resume")
    rows = [line.split(",")[:2] for line in Path("people.txt").read_text().splitlines()]
    assert rows == [[str(number), "1" if number <= 10 else "2"] for number in range(1, 21)]


def test_json_lines_take_new_files_after_the_job_has_ended(detect, calls):
    detect("frames", "--out", "people.txt")
    assert detect(*JOB, "--resume").status == 0
    assert calls.count == len(Path("people.txt").read_text().splitlines()) == 23


def test_a_foreign_file_is_not_resumed(detect):
    Path("people.txt").write_text("my notes")
    assert "line 1: cannot resume" in detect(*JOB, "--resume").err
    assert Path("people.txt").read_text() == "my notes"


def test_older_results_are_not_taken_for_a_deleted_partial_file(detect, calls):
    Path("people.txt").write_text("older\n" * 1000)
    calls.stop_at = 2
    detect(*JOB)
    Path("people.txt.partial").unlink()
    assert detect(*JOB, "--resume").status == 0
    assert Path("people.txt").read_text() == detect("frames", "gate.mp4").out


def test_a_live_job_started_again_keeps_the_earlier_results(tmp_path):
    for frame in range(3):
        writer = ResultWriter(tmp_path / "gate.jsonl", "jsonl")
        writer.write(FrameResult("0", frame, 1, 640, 512, Detections.empty()))
        writer.close(complete=True)
    frames = {path.name: json.loads(path.read_text())["frame"] for path in tmp_path.iterdir()}
    assert (frames["gate.jsonl"], sorted(frames.values())) == (2, [0, 1, 2])
