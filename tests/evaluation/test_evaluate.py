"""From files on disk, through the command, to the right frames."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import warmsight
from warmsight.detection.detections import Detections
from warmsight.detection.detector import Detector
from warmsight.results.formats import FORMATS

NAMED = ["csv-wide", "jsonl", "csv", "coco"]

FILE_FORMATS = [name for name, form in FORMATS.items() if not form.is_folder]


def coco_results(path, ids, boxes):
    rows = zip(ids, boxes, strict=True)
    path.write_text(
        json.dumps([{"image_id": n, "bbox": [*box[:2], 30, 80], "score": 0.1} for n, box in rows])
    )
    return path


@pytest.mark.parametrize("form", FILE_FORMATS)
def test_all_that_detect_writes_is_read(street, scored, form):
    result, messages = scored(street.root, street.write(f"found.{form}", street.images("test")))
    assert [result[name]["ap50"] for name in ("all", "day", "night")] == [1, 1, 1]
    assert ("1 is 1D, and 12 is 12N" in messages) if form not in NAMED else not messages


@pytest.mark.parametrize("form", [*NAMED, "kaist"])
def test_kaist_stems_repeat_in_every_video(kaist, scored, form):
    images = kaist.images("set09") + kaist.images("V001")
    result, messages = scored(kaist.root, kaist.write(f"found.{form}", images))
    assert (result["day"]["ap50"], result["night"]["ap50"], messages) == (0.5, 1, "")


@pytest.mark.parametrize("form", NAMED)
@pytest.mark.parametrize(("layout", "outside"), [("street", 3), ("kaist", 2)])
def test_frames_of_other_splits_are_passed_over(request, scored, layout, outside, form):
    scene = request.getfixturevalue(layout)
    result, messages = scored(scene.root, scene.write(f"found.{form}", scene.boxes))
    assert (result["all"]["ap50"], result["all"]["detections"]) == (1, result["all"]["people"])
    assert f"{outside} of its frames lie outside the split test" in messages


@pytest.mark.parametrize("form", FILE_FORMATS)
def test_one_condition_from_results_for_the_whole_split(street, scored, form):
    result, _ = scored(
        street.root, street.write(f"found.{form}", street.images("test")), "--split", "test-night"
    )
    assert (result["all"]["frames"], result["all"]["ap50"]) == (6, 1)


@pytest.mark.parametrize("spelling", ["{}", "{}.JPG", "C:\\run\\test\\{}.png", "../fused/{}.png"])
def test_frames_by_stem_or_from_another_folder(street, scored, spelling):
    file = street.write("found.jsonl", street.images("test"), lambda image: spelling.format(image.stem))
    assert scored(street.root, file)[0]["all"]["ap50"] == 1


@pytest.mark.parametrize(
    ("layout", "folder", "rename", "message"),
    [
        ("street", "train", str, "none of its frames lies in the split test"),
        ("street", "test", lambda image: f"x{image.name}", "line 1: the data set has no frame 'x1D.png'"),
        ("street", "test", lambda image: f"{image.stem}/1D.png", "line 2: both 1D/1D.png and 2N/1D.png"),
        ("kaist", "set09", lambda image: image.name, "line 1: I00019.jpg could be set06/V000/I00019 or"),
        ("kaist", "set09", lambda image: f"set10/V000/{image.name}", "line 1: the data set has no frame"),
    ],
)
def test_names_are_never_guessed(request, cli, layout, folder, rename, message):
    scene = request.getfixturevalue(layout)
    outcome = cli("evaluate", scene.root, scene.write("found.jsonl", scene.images(folder), rename))
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err


def test_boxes_from_frames_of_another_size_are_refused(street, cli):
    outcome = cli("evaluate", street.root, street.write("found.csv", street.images("test"), size=(640, 480)))
    assert outcome.status == 1
    assert "line 2: the frame was 640×480, and 1D is labelled at 320×240" in outcome.err


@pytest.mark.parametrize("frame", [0, 13])
def test_unknown_numbers_are_refused(street, cli, tmp_path, frame):
    (tmp_path / "found.txt").write_text(f"1,1,1,9,9,0.5\n{frame},1,1,9,9,0.5\n")
    outcome = cli("evaluate", street.root, tmp_path / "found.txt")
    assert outcome.status == 1
    assert f"found.txt, line 2: the data set has no frame {frame}; its 12 frames are numbered" in outcome.err


def test_doubtful_results_are_scored_with_a_note(street, scored):
    images = street.images("test")
    assert "numbered one off" in scored(street.root, street.write("late.kaist", images[1:]))[1]
    assert "any of the 6 night frames" in scored(street.root, street.write("day.jsonl", images[::2]))[1]
    result, messages = scored(street.root, street.write("none.coco", []))
    assert (result["all"]["lamr"], result["all"]["ap50"]) == (1, 0)
    assert "any of the 12 frames" in messages


def test_coco_numbers_are_the_labels_own_ids(street, scored, cli, tmp_path):
    images, ids = street.images("test")[:3], [2, 7, 1]
    boxes = [street.boxes[image] for image in images]
    labels = {
        "images": [{"id": n, "file_name": f"{9 - n}.png", "width": 320, "height": 240} for n in ids],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [
            {"image_id": n, "category_id": 1, "bbox": [*box[:2], 30, 80]}
            for n, box in zip(ids, boxes, strict=True)
        ],
    }
    (tmp_path / "coco").mkdir()
    (tmp_path / "coco/labels.json").write_text(json.dumps(labels))
    result, messages = scored(tmp_path / "coco/labels.json", coco_results(tmp_path / "a.json", ids, boxes))
    assert (result["all"]["ap50"], messages) == (1, "")
    outcome = cli(
        "evaluate", tmp_path / "coco/labels.json", coco_results(tmp_path / "b.json", [0, 1, 2], boxes)
    )
    assert "has no frame 0" in outcome.err


def test_coco_numbers_count_from_0_where_labels_have_no_ids(street, scored, tmp_path):
    boxes = [street.boxes[image] for image in street.images("test")]
    result, messages = scored(street.root, coco_results(tmp_path / "a.json", range(12), boxes))
    assert result["all"]["ap50"] == 1
    assert "0 is 1D, and 11 is 12N" in messages


def test_a_video_pairs_with_as_many_labelled_frames(street, scored, cli, tmp_path):
    lines = [
        json.dumps(
            {
                "source": "v.mp4",
                "frame": n,
                "time": n / 9,
                "people": [{"box": street.boxes[image], "score": 1}],
            }
        )
        for n, image in enumerate(street.images("test"))
    ]
    file = tmp_path / "video.jsonl"
    file.write_text("\n".join(lines))
    assert scored(street.root, file)[0]["all"]["ap50"] == 1
    file.write_text("\n".join(lines[:-1]))
    assert "the video has 11 frames and the labels have 12" in cli("evaluate", street.root, file).err


def test_several_results_share_a_table(street, cli):
    images = street.images("test")
    files = [street.write("found.jsonl", images), street.write("found.csv", images[:6])]
    text = cli("evaluate", street.root, *files, "--min-height", 55).out
    assert "Protocol all, from 55 px" in text
    assert "Difference from found.jsonl" in text
    assert "-50.00 [" in text
    assert "undefined" in cli("evaluate", street.root, *files, "--protocol", "near").out


@pytest.mark.parametrize(
    "options",
    [
        ["--protocol", "fair"],
        ["--protocol", "far", "--min-height", 55],
        ["--false-alarms", -1],
        ["absent.txt"],
    ],
)
def test_wrong_calls(street, cli, options):
    outcome = cli("evaluate", street.root, street.write("found.csv", street.images("test")), *options)
    assert (outcome.status, outcome.out) == (2, "")


def bright_box(grey, score):
    rows, columns = np.nonzero(grey > 130)
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    return Detections(np.array([box], np.float32), np.array([score], np.float32))


@pytest.fixture
def bright_box_model(monkeypatch):
    """Stands in for any model: it boxes the bright pixels, with a score under any usual threshold."""
    opened = []

    def find(self, grey, threshold, is_still=True):
        people = bright_box(grey, 0.02)
        return people[people.scores >= threshold]

    def start(self, model, **options):
        opened.append((model, options))
        real_start(self, threads=1)

    real_start = Detector.__init__
    monkeypatch.setattr(Detector, "__init__", start)
    monkeypatch.setattr(Detector, "find", find)
    return opened


def test_a_model_runs_at_a_low_threshold(street, scored, bright_box_model):
    result, _ = scored(street.root, "--model", "runs/mine", "--threads", 1)
    assert (result["name"], result["all"]["ap50"]) == ("runs/mine", 1)
    assert warmsight.evaluate(street.root).results[0].name == "default"
    assert bright_box_model[0] == ("runs/mine", {"threads": 1, "device": "cpu"})


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(("layout", "folder"), [("street", "images/test"), ("kaist", "")])
def test_detect_and_then_evaluate(request, cli, scored, monkeypatch, tmp_path, layout, folder, form):
    scene, out = request.getfixturevalue(layout), tmp_path / "found"
    monkeypatch.setattr(Detector, "find", lambda self, grey, *_, **__: bright_box(grey, 0.9))
    outcome = cli("detect", scene.root / folder, "--format", form, "--out", out, "--threads", 1)
    assert outcome.status == 0, outcome.err
    if (layout, form) == ("kaist", "mot"):  # these numbers count the training frames too
        assert "has no frame" in cli("evaluate", scene.root, out).err
    else:
        assert scored(scene.root, out)[0]["all"]["coco_ap"] == 1


def test_a_model_needs_every_frame(kaist, cli, bright_box_model):
    kaist.images("set09")[0].unlink()
    outcome = cli("evaluate", kaist.root, "--model", "default")
    assert outcome.status == 2
    assert "1 of the 6 frames are missing" in outcome.err


def test_a_model_refuses_frames_of_another_size_than_their_labels(street, bright_box_model):
    dataset = warmsight.load_dataset(street.root, "test")
    halved = replace(dataset, samples=[replace(sample, size=(160, 120)) for sample in dataset])
    with pytest.raises(warmsight.InputError, match="320×240, and the labels are for 160×120"):
        warmsight.evaluate(halved, model="default")


def test_scoring_files_loads_no_heavy_library(street):
    code = (
        "import sys, warmsight.reports.tables; warmsight.evaluate(*sys.argv[1:]);"
        "print(*{'onnxruntime', 'matplotlib', 'scipy', 'av', 'jinja2', 'rich'} & set(sys.modules))"
    )
    arguments = [sys.executable, "-c", code, street.root, street.write("found.kaist", street.images("test"))]
    assert subprocess.run(arguments, capture_output=True, text=True, check=True).stdout.split() == []


def test_results_for_a_few_frames_get_a_note(street, scored):
    messages = scored(street.root, street.write("few.jsonl", street.images("test")[:2]))[1]
    assert "detections in only 2 frames, and 12 hold people" in messages


def test_a_small_copy_of_kaist_still_refuses_a_stray_number(kaist, cli, tmp_path):
    (tmp_path / "found.txt").write_text("1,1,1,9,9,0.5\n900,1,1,9,9,0.5\n")
    assert "line 2: the data set has no frame 900" in cli("evaluate", kaist.root, tmp_path / "found.txt").err


def test_coco_results_can_come_through_a_pipe(street, scored):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(street.write("found.coco", street.images("test")).read_bytes())
    with os.fdopen(reading):
        assert scored(street.root, f"/dev/fd/{reading}")[0]["all"]["ap50"] == 1


@pytest.mark.parametrize("format", ["yolo", "coco", "via"])
def test_a_converted_copy_of_kaist_keeps_its_numbers(kaist, cli, scored, tmp_path, format):
    cli("dataset", "convert", kaist.root, "--split", "test", "--format", format, "--out", tmp_path / "copy")
    result, _ = scored(tmp_path / "copy", kaist.write("found.kaist", list(kaist.boxes)[2:]))
    assert result["all"]["ap50"] == 1


@pytest.mark.parametrize("name", ["found.txt", "found.json"])
def test_results_in_the_place_of_the_labels(kaist, cli, name):
    written = kaist.write("found.kaist" if name.endswith("txt") else "found.coco", kaist.images("set06"))
    outcome = cli("evaluate", written.rename(written.with_name(name)), kaist.root)
    assert outcome.status == 2 and "give the labels first" in outcome.err


@pytest.mark.parametrize(("name", "text"), [("ours.txt", "1,500,200,30,80,0.9"), ("ours.json", "[]")])
def test_a_folder_of_whole_result_files_is_explained(kaist, cli, tmp_path, name, text):
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / name).write_text(text)
    outcome = cli("evaluate", kaist.root, tmp_path / "results")
    assert outcome.status and f"give {tmp_path / 'results' / '*'}" in outcome.err
