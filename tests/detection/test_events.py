import csv
import json
import os
import re
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
from defusedxml import ElementTree
from PIL import Image
from PIL.ExifTags import IFD

from warmsight.events.folder import EventFolder
from warmsight.events.recorder import Recorder
from warmsight.frames.generated_scene import generate_scene
from warmsight.reports.annotated import VideoWriter

JOB = ("frames", "two.mp4", "gate.mp4", "--threads", 1, "--resume")


def read_events(folder="found"):
    return [json.loads(line) for line in Path(folder, "events.jsonl").read_text().splitlines()]


def ended(folder="found"):
    return [event for event in read_events(folder) if event["end"] is not None]


@pytest.fixture
def two_visits(footage, figures):
    """`two.mp4`: someone stays for the first 2 s, and someone else from 13 s to 15 s."""
    video = VideoWriter(footage / "two.mp4")
    for index in range(160):
        lefts = [20 + index] if index <= 20 else [index - 60] if 130 <= index <= 150 else []
        video.write(cv2.cvtColor(figures(*lefts), cv2.COLOR_GRAY2BGR), index / 10)
    video.close()


def test_a_visit_gets_a_line_when_confirmed_and_one_when_it_ends(detect):
    zones = ["--zone", "left=0,0,50,0,50,95,0,95", "--zone", "50,0,127,0,127,95,50,95"]
    assert detect("gate.mp4", "--events", "found", *zones).status == 0
    first, last = read_events()
    assert (first["id"], first["end"], first["zones"]) == ("gate-1", None, ["left"])
    expected = {"id": "gate-1", "source": "gate.mp4", "start": 0, "end": 1.9, "picture": "gate-1.jpg"}
    assert last.items() >= expected.items()
    assert last["zones"] == ["left", "zone-2"] and last["score"] >= first["score"]
    crop = cv2.imread("found/gate-1.jpg", cv2.IMREAD_GRAYSCALE)
    assert (crop > 200).sum() == pytest.approx(16 * 40 * 3.2**2, rel=0.15)  # the figure, enlarged
    assert cv2.imread(f"found/{last['frame_picture']}").shape == (96, 128, 3)


def test_each_person_in_a_still_is_an_event_and_the_results_stay_the_same(detect, figures):
    cv2.imwrite("frames/d.png", figures(20, 80))
    assert detect("frames", "--events", "found").out == detect("frames").out
    assert [event["id"] for event in ended()] == ["a-1", "c-2", "c-3", "d-4", "d-5"]


@pytest.mark.parametrize(("pages", "end"), [(21, 1), (5, 0.2)])
def test_a_stack_is_one_sequence_however_short(pages, end, detect, figures):
    np.save("stack.npy", [figures(10 + step) for step in range(pages)])
    detect("stack.npy", "--events", "found")
    assert [(event["start"], event["end"]) for event in ended()] == [(0, end)]


def test_time_and_place_reach_results_events_and_page(detect, figures):
    exif = Image.Exif()
    exif[IFD.Exif] = {0x9003: "2026:11:03 21:14:05"}
    exif[IFD.GPSInfo] = {1: "N", 2: (47, 30, 0), 3: "E", 4: (8, 15, 0), 6: 512}
    Image.fromarray(figures(10)).save("flight.jpg", exif=exif)
    result = json.loads(detect("flight.jpg", "--events", "found").out)
    gps = {"latitude": 47.5, "longitude": 8.25, "altitude": 512}
    for record in (result, *read_events()):
        assert (record["captured"], record["gps"]) == ("2026-11-03T21:14:05", gps)
    page = Path("found/index.html").read_text()
    assert "2026-11-03 21:14:05" in page and "47.500000, 8.250000, 512 m" in page
    (row,) = csv.DictReader(detect("flight.jpg", "--format", "csv-wide").out.splitlines())
    assert (row["captured"], row["longitude"], row["clock"]) == ("2026-11-03T21:14:05", "8.25", "")


def test_each_photo_with_people_gets_a_waypoint_and_a_row(detect, figures):
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {1: "S", 2: (47, 30, 0), 3: "E", 4: (8, 15, 0)}
    Image.fromarray(figures(10, 80)).save("frames/Höhe <&\x01.jpg", exif=exif)
    Image.fromarray(figures()).save("frames/empty.jpg", exif=exif)
    for _ in range(2):  # a resumed job writes them anew
        assert detect("frames", "--events", "found", "--out", "people.jsonl", "--resume").status == 0
    (waypoint,) = ElementTree.parse("found/events.gpx").getroot()
    name, description = (part.text for part in waypoint)
    assert (float(waypoint.get("lat")), float(waypoint.get("lon")), name) == (-47.5, 8.25, "Höhe <& .jpg")
    assert description.startswith("People found: 2.")
    page = Path("found/index.html").read_text()
    assert "Files with people: 3" in page and '<td>2</td><td class="text">frames/Höhe &lt;' in page


def test_waypoints_need_positions_and_replace_none_of_the_user(detect):
    detect("frames", "--events", "found")
    assert not Path("found/events.gpx").exists()
    Path("mine").mkdir()
    Path("mine/events.gpx").write_text("mine")
    assert detect("frames", "--events", "mine").status == 2
    assert Path("mine/events.gpx").read_text() == "mine"


def test_the_page_ranks_the_events_and_keeps_names_as_text(detect, figures):
    hostile = "frames/<img src=x onerror=alert(1)>#%\udcff.png"
    Path(hostile).write_bytes(cv2.imencode(".png", figures(50) + 20)[1].tobytes())
    Path("frames/<i>.png").touch()
    assert detect("frames", "--events", "found", "--zone", "<u>=0,0,127,0,127,95,0,95").status == 1
    page = Path("found/index.html").read_text()
    pictures = re.findall(r'<img loading="lazy" src="([^"]*)"', page)
    assert len(pictures) == page.count("<img") == 8
    assert all(re.fullmatch(r"\./[\w.-]+", name) and Path("found", name).is_file() for name in pictures)
    assert "onerror" in pictures[0] and "&lt;img src=x" in page
    assert "<u>" not in page and "&lt;i&gt;.png: the file is empty" in page
    assert "http" not in page.replace("http-equiv", "")


@pytest.mark.parametrize("crash", [False, True])
@pytest.mark.parametrize("stops", [[2], [15], [60], [140, 50], [170]])
def test_a_resumed_job_neither_loses_nor_doubles_events(stops, crash, detect, two_visits, monkeypatch):
    def add_or_stop(recorder, frame, people):
        add(recorder, frame, people)
        calls.append(frame)
        if len(calls) == stop_at and crash:
            patch.setattr(Recorder, "finish", lambda *_, **__: None)
            with Path("found/events.jsonl").open("a") as log:
                log.write('{"id": "torn')
            raise OSError("as if killed")
        if len(calls) == stop_at:
            os.kill(os.getpid(), signal.SIGINT)

    detect(*JOB, "--out", "whole.jsonl", "--events", "whole")
    add = Recorder.add
    for stop_at in stops:  # noqa: B007
        with monkeypatch.context() as patch:
            calls = []
            patch.setattr(Recorder, "add", add_or_stop)
            assert detect(*JOB, "--out", "people.jsonl", "--events", "found").status == (1 if crash else 130)
        assert crash or "stopped before its end" in Path("found/index.html").read_text()
    for _ in range(2):  # the second time, there is nothing left to do
        assert detect(*JOB, "--out", "people.jsonl", "--events", "found").status == 0
        assert read_events() == read_events("whole") and len(ended()) == 6
    assert sorted(os.listdir("found")) == sorted(os.listdir("whole"))  # noqa: PTH208
    assert Path("people.jsonl").read_text().count("\n") == 183


def test_events_can_be_added_to_finished_results(detect):
    detect("frames", "gate.mp4", "--out", "people.jsonl")
    results = Path("people.jsonl").read_text()
    assert detect("frames", "gate.mp4", "--out", "people.jsonl", "--resume", "--events", "found").status == 0
    assert len(ended()) == 4 and Path("people.jsonl").read_text() == results


def test_new_results_do_not_take_up_an_earlier_jobs_progress(detect, figures):
    detect("frames/b.png", "--out", "monday.jsonl", "--resume", "--events", "found")
    cv2.imwrite("frames/b.png", figures(10))  # a camera's card repeats its names
    assert detect("frames/b.png", "--out", "tuesday.jsonl", "--resume", "--events", "found").status == 0
    assert len(ended()) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--events", "found"], "events of an earlier job"),
        (["--events", "found", "--out", "new.jsonl", "--resume", "--threshold", 0.8], "a new folder\n"),
        (["--events", "found", "--out", "new.jsonl", "--resume"], "events of an earlier job"),
        (["--events", "frames"], "holds inputs"),
        (["--events", "gate.mp4"], "is a file"),
        (["--events", "site"], "not a page of events"),
        (["--events", "new", "--draw", "new"], "give --draw another name"),
        (["--events", "found", "--out", "found/events.jsonl"], "give --out another name"),
    ],
)
def test_nothing_of_the_user_is_written_over(options, cause, detect):
    detect("frames", "--events", "found")
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    before = read_events()
    outcome = detect("frames", *options)
    assert outcome.status == 2 and cause in outcome.err
    assert read_events() == before and Path("site/index.html").read_text() == "mine"


def test_events_do_not_go_on_under_other_settings(detect):
    detect("frames", "--out", "people.jsonl", "--events", "found")
    outcome = detect("frames", "--out", "people.jsonl", "--events", "found", "--resume", "--threshold", 0.8)
    assert outcome.status == 2 and "other settings" in outcome.err and len(ended()) == 3


def test_the_page_names_the_files_that_were_inverted_on_a_guess(detect):
    cv2.imwrite("frames/negative.png", 255 - generate_scene(160, 128)[0])
    for _ in range(2):  # a resumed job still knows
        detect("frames", "--out", "people.jsonl", "--resume", "--events", "found")
        page = Path("found/index.html").read_text()
        assert re.findall("<li>(.*?)</li>", page) == ["frames/negative.png"] and "4 files searched" in page
    detect("frames", "--events", "stated", "--polarity", "black-hot")
    assert "inverted" not in Path("stated/index.html").read_text()


def test_a_name_that_is_taken_is_passed_over(tmp_path):
    (tmp_path / "gate-1.jpg").write_text("mine")
    folder = EventFolder(tmp_path)
    assert [folder.new_id(name) for name in ("gate", "../..", "-rf /é")] == ["gate-2", "event-3", "rf_é-4"]
