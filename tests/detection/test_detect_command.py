import csv
import io
import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from warmsight.frames.video import read_video


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_line_for_every_frame(detect):
    result = detect("frames")
    assert result.status == 0
    first, empty, _ = records(result.out)
    person = {"box": [10, 30, 26, 70], "score": pytest.approx(230 / 255, abs=1e-4)}
    assert first == {"source": "frames/a.png", "frame": 0, "width": 128, "height": 96, "people": [person]}
    assert empty["people"] == []


def test_a_dash_is_standard_output(detect):
    assert detect("frames", "--out", "-").out == detect("frames").out


def test_threads_do_not_change_the_result(detect):
    assert (
        detect("frames", "gate.mp4", "--threads", 3).out == detect("frames", "gate.mp4", "--threads", 1).out
    )


def test_video_has_times_tracks_and_a_playable_drawing(detect):
    frames = records(detect("gate.mp4", "--track", "--draw", "drawn").out)
    assert [frame["time"] for frame in frames] == [index / 10 for index in range(20)]
    assert [person["track"] for frame in frames for person in frame["people"]] == [1] * 20
    pictures, times = zip(*read_video("drawn/gate.mp4", "drawn"), strict=True)
    assert times == pytest.approx([frame["time"] for frame in frames])
    assert pictures[0].shape[:2] == (96, 128)


def test_each_video_gets_identities_of_its_own(detect):
    shutil.copy("gate.mp4", "gate2.mp4")
    frames = records(detect("gate.mp4", "gate2.mp4", "--track").out)
    assert [frame["people"][0]["track"] for frame in frames] == [1] * 20 + [2] * 20


def test_the_other_formats_hold_the_same_boxes(detect):
    outputs = {name: detect("frames", "--format", name).out for name in ("csv", "coco", "kaist", "mot")}
    row = next(csv.DictReader(io.StringIO(outputs["csv"])))
    assert (row["source"], row["x1"], row["y2"]) == ("frames/a.png", "10.0", "70.0")
    entries = json.loads(outputs["coco"])
    assert [entry["image_id"] for entry in entries] == ["a", "c", "c"]
    assert entries[0]["bbox"] == [10, 30, 16, 40]
    assert outputs["kaist"].startswith("1,10.0,30.0,16.0,40.0,0.90")
    assert outputs["mot"].startswith("1,-1,10.0,30.0,16.0,40.0,0.90")
    assert json.loads(detect("frames/b.png", "--format", "coco").out) == []


def test_kaist_frames_get_the_leaderboard_s_numbers(detect):
    for name in (
        "set06/V000/lwir/I00019",
        "set06/V000/lwir/I00020",
        "set06/V000/visible/I00019",
        "set11/V001/lwir/I01539",
    ):
        Path("kaist", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("frames/a.png", f"kaist/{name}.png")
    assert [line.split(",")[0] for line in detect("kaist", "--format", "kaist").out.splitlines()] == [
        "1",
        "2252",
    ]
    assert [entry["image_id"] for entry in json.loads(detect("kaist", "--format", "coco").out)] == [0, 2251]


def test_bad_files_are_named_keep_their_number_and_spare_the_rest(detect):
    Path("frames/b.png").write_text("not a picture")
    Path("empty.mp4").touch()
    Path("notes.txt").write_text("hello")
    result = detect("frames", "empty.mp4", "notes.txt", "gone.png", "--format", "kaist")
    assert result.status == 1
    assert all(
        f"error: {name}" in result.err for name in ("frames/b.png", "empty.mp4", "notes.txt", "gone.png")
    )
    assert [line[0] for line in result.out.splitlines()] == ["1", "3", "3"]


def test_names_stay_text_in_csv(detect):
    for name in ("=1+1.png", 'a,"b".png'):
        shutil.copy("frames/a.png", name)
    detect("=1+1.png", 'a,"b".png', "--out", "people.csv")
    rows = csv.DictReader(io.StringIO(Path("people.csv").read_text()))
    assert [row["source"] for row in rows] == ["./=1+1.png", 'a,"b".png']


def test_inputs_with_one_name_are_each_drawn(detect, figures):
    shutil.copytree("frames", "more")
    cv2.imwrite("more/a.tiff", figures(50))
    assert detect("frames/a.png", "more/a.png", "more/a.tiff", "--draw", "drawn").status == 0
    drawn = sorted(path.as_posix() for path in Path("drawn").rglob("*.png"))
    assert drawn == ["drawn/frames/a.png", "drawn/more/a-2.png", "drawn/more/a.png"]
    blue, green, _ = cv2.imread("drawn/more/a-2.png")[50, 50]
    assert green > 2 * int(blue)


@pytest.mark.parametrize(
    "arguments",
    [
        ["frames", "--draw", "frames"],
        ["gate.mp4", "--draw", "."],
        ["frames", "--out", "frames/a.png"],
        ["frames", "--out", "gate.mp4"],
        ["frames", "--out", "frames"],
        ["frames", "--resume"],
        ["frames", "--format", "xml"],
        ["frames", "--threshold", "30"],
        ["frames", "--device", "abacus"],
        ["frames", "--size", "640"],
        ["frames", "gate.mp4", "--format", "mot"],
        ["gone.png"],
    ],
    ids=" ".join,
)
def test_a_wrong_call_changes_nothing(arguments, detect, footage):
    before = {path: path.read_bytes() for path in footage.rglob("*.*")}
    result = detect(*arguments)
    assert (result.status, result.out) == (2, "")
    assert {path: path.read_bytes() for path in footage.rglob("*.*")} == before


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace, which sees native code's sockets too")
def test_files_open_no_network_connection(window_model, footage):
    command = [
        sys.executable,
        "-m",
        "warmsight",
        "detect",
        "frames",
        "gate.mp4",
        "--track",
        "--draw",
        "drawn",
    ]
    watch = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%network", "-o", "calls.txt"]
    subprocess.run([*watch, *command, "--model", window_model, "--out", "people.jsonl"], check=True)
    assert len(records(Path("people.jsonl").read_text())) == 23
    assert "AF_INET" not in Path("calls.txt").read_text()


def test_one_image_loads_no_slow_library_and_no_socket(window_model, footage):
    script = f"""if True:
        import atexit, sys
        from warmsight.cli.app import main
        sys.addaudithook(lambda event, _: event.startswith("socket.") and print(event))
        atexit.register(lambda: print(*{{"av", "scipy", "matplotlib", "rich", "torch"}} & set(sys.modules)))
        main(["detect", "frames/a.png", "--model", {str(window_model)!r}, "--out", "people.jsonl"])
    """
    assert (
        subprocess.run([sys.executable, "-c", script], check=True, capture_output=True).stdout.split() == []
    )


def test_drawings_below_the_sources_are_replaced_and_not_taken_for_frames(detect, figures):
    cv2.imwrite("frames/d.jpg", figures(10))
    first, again = (detect(".", "--draw", "drawn") for _ in range(2))
    assert (again.status, again.out) == (0, first.out)
    assert len(records(detect("drawn").out)) == len(records(first.out)) == 24
    for name in ("a.png", "d.jpg"):
        with Image.open(f"drawn/frames/{name}") as image:
            image.verify()


@pytest.mark.parametrize("source", ["frames", "gate.mp4"])
def test_drawing_never_replaces_another_camera_s_files(source, detect):
    shutil.copytree("frames", "other")
    shutil.copy("gate.mp4", "other")
    before = {path: path.read_bytes() for path in Path("other").iterdir()}
    result = detect(source, "--draw", "other")
    assert (result.status, result.out) == (2, "")
    assert {path: path.read_bytes() for path in Path("other").iterdir()} == before


def test_a_mistyped_path_does_not_move_the_drawings(detect):
    assert detect("frames/a.png", "/no/such.png", "--draw", "drawn").status == 1
    assert [path.name for path in Path("drawn").iterdir()] == ["a.png"]


def test_a_stack_s_pages_do_not_clash_with_a_folder_of_its_name(detect, figures):
    np.save("frames.npy", [figures(10), figures(20)])
    shutil.copy("frames/a.png", "frames/000001.png")
    detect("frames.npy", "frames", "--draw", "drawn")
    assert len(list(Path("drawn").rglob("*.png"))) == 6


@pytest.mark.parametrize("name", ["a b%d [1].mp4", "-\udce9\n.mp4", "\udce9.png", "x.tar.PNG"])
def test_odd_names_are_read_and_drawn(name, detect):
    shutil.copy("gate.mp4" if name.endswith("mp4") else "frames/a.png", f"./{name}")
    assert detect(f"./{name}", "--draw", "drawn", "--out", "people.csv").status == 0
    assert [path.stem for path in Path("drawn").iterdir()] == [Path(name).stem]


def test_a_port_in_use_is_a_wrong_call(detect):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = detect("frames", "--show", "--port", taken.getsockname()[1])
    assert result.status == 2
    assert "another --port" in result.err


def test_tracking_loses_nobody_who_is_in_one_image_only(detect):
    plain, tracked = (records(detect("frames", "--threshold", 0.85, *more).out) for more in ([], ["--track"]))
    assert (
        [len(frame["people"]) for frame in tracked] == [len(frame["people"]) for frame in plain] == [1, 0, 2]
    )
