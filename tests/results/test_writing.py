import json
import shutil

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from warmsight import load_dataset


@pytest.fixture
def frames(scenes, tmp_path):
    return shutil.copytree(scenes / "images" / "test", tmp_path / "mine" / "images")


def test_yolo_files_are_labels_of_the_boxes_found(cli, frames):
    found = [json.loads(line) for line in cli("detect", frames).out.splitlines()]
    assert cli("detect", frames, "--format", "yolo", "--out", frames.parent / "labels").status == 0
    faults = []
    for sample, record in zip(load_dataset(frames.parent, faults=faults), found, strict=True):
        np.testing.assert_allclose(sample.boxes, [person["box"] for person in record["people"]], atol=0.02)
        assert sample.boxes_are_model_labelled
    assert not faults
    assert {len(line.split()) for line in (frames.parent / "labels" / "40.txt").read_text().splitlines()} == {
        5
    }


def test_yolo_files_are_never_replaced(cli, frames, tmp_path):
    labels = tmp_path / "labels"
    call = ["detect", frames, "--format", "yolo", "--out", labels]
    cli(*call)
    lost = (labels / "42.txt").read_text()
    (labels / "42.txt").unlink()
    (labels / "41.txt").write_text("corrected")
    assert cli(*call).status == 2
    assert cli(*call, "--resume").status == 0
    assert [(labels / name).read_text() for name in ("41.txt", "42.txt")] == ["corrected", lost]

    (labels / "model-labelled.txt").unlink()
    assert cli(*call, "--resume").status == 2


def test_yolo_needs_a_folder_and_distinct_names(cli, frames, tmp_path):
    assert "a folder as --out" in cli("detect", frames, "--format", "yolo").err
    shutil.copy(frames / "40.png", frames / "40.jpg")
    assert "would both go to" in cli("detect", frames, "--format", "yolo", "--out", tmp_path / "out").err


@pytest.mark.parametrize("make_id", [lambda n: 900 - 7 * n, lambda n: f"id-{n}"], ids=["numbers", "text"])
def test_coco_results_load_in_pycocotools(cli, scenes, tmp_path, make_id):
    cli("dataset", "subset", scenes, "--split", "test", "--format", "coco", "--out", tmp_path / "coco")
    labels = next((tmp_path / "coco").rglob("*.json"))
    content = json.loads(labels.read_text())
    content["categories"] = [{"id": 1, "name": "car"}, {"id": 3, "name": "Person"}]
    unlisted = content["images"].pop()["id"]
    content["images"] = [image | {"id": make_id(image["id"])} for image in content["images"]]
    content["annotations"] = [
        each | {"image_id": make_id(each["image_id"]), "category_id": 3}
        for each in content["annotations"]
        if each["image_id"] != unlisted
    ]
    labels.write_text(json.dumps(content))

    out = tmp_path / "found.json"
    outcome = cli(
        "detect", tmp_path / "coco" / "images", "--format", "coco", "--labels", labels, "--out", out
    )
    assert "doing the 5 of these 6 frames" in outcome.err
    truth = COCO(labels)
    judge = COCOeval(truth, truth.loadRes(str(out)), "bbox")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    ours = json.loads(cli("evaluate", labels, out, "--json").out)["results"][0]["all"]
    assert judge.stats[1] > 0.9
    assert ours["coco_ap"] == pytest.approx(judge.stats[0])


def test_labels_without_ids_are_refused(cli, scenes):
    outcome = cli("detect", scenes / "images" / "test", "--format", "coco", "--labels", scenes)
    assert (outcome.status, "no COCO labels" in outcome.err) == (2, True)
