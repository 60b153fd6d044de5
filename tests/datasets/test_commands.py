import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from warmsight.datasets import load_dataset


@pytest.mark.parametrize("format", ["coco", "yolo", "via", "cvat", "label-studio"])
def test_a_converted_data_set_loads_back(scene, cli, tmp_path, format):
    scene.put(scene.write("voc") / "data.yaml", 'conditions: {night: "g*"}')
    scene.add_masks()
    outcome = cli("dataset", "convert", scene.root, "--format", format, "--out", tmp_path / "copy")
    assert (outcome.status, "left out: car" in outcome.err) == (0, True)
    copy = load_dataset(tmp_path / "copy")
    assert (copy.format, scene.summary(copy)) == (format, scene.expected)
    assert [sample.name for sample in copy if sample.conditions == ("night",)] == ["gate"]
    assert all(np.array_equal(s.read_mask(), scene.paint(s.boxes.astype(int)) > 0) for s in copy)


def test_pycocotools_reads_the_coco_copy(scene, cli, tmp_path):
    cli("dataset", "convert", scene.write("masks"), "--to", "coco", "--out", tmp_path / "copy")
    coco = COCO(tmp_path / "copy/annotations/instances_test.json")
    assert np.array_equal(coco.annToMask(coco.anns[1]), scene.paint([(20, 3, 28, 27)], 1))


@pytest.mark.parametrize("format", ["coco", "yolo", "via"])
def test_ignore_regions_and_occlusion_are_kept_or_their_loss_is_told(data, cli, tmp_path, format):
    outcome = cli("dataset", "convert", data / "kaist/sample", "--to", format, "--out", tmp_path / "copy")
    copy = load_dataset(tmp_path / "copy")
    kept = sum(len(s.ignore) for s in copy), sum(np.count_nonzero(s.occlusion) for s in copy)
    told = "ignore regions: 17" in outcome.err, "occlusion: 32" in outcome.err
    assert (kept, told) == (((0, 0), (True, True)) if format == "yolo" else ((17, 32), (False, False)))


@pytest.mark.parametrize("out", [".", "labels", "new", "data.yaml", ".."])
def test_the_input_is_never_written_over(scene, cli, out):
    before = sorted(scene.write("yolo").parent.rglob("*"))
    assert cli("dataset", "convert", scene.root, "--to", "yolo", "--out", scene.root / out).status == 2
    assert sorted(scene.root.parent.rglob("*")) == before


def test_a_failed_conversion_leaves_nothing(scene, cli, tmp_path):
    (scene.write("coco") / "images/train/road.png").unlink()
    outcome = cli("dataset", "convert", scene.root, "--to", "via", "--out", tmp_path / "copy")
    assert (outcome.status, list(tmp_path.iterdir())) == (1, [scene.root])


def test_masks_can_be_corrected_in_via_and_loaded_back(scene, cli, tmp_path):
    out = tmp_path / "made"
    assert cli("dataset", "masks", scene.write("yolo"), "--method", "threshold", "--out", out).status == 0
    made = load_dataset(out)
    assert scene.summary(made) == scene.expected
    assert all(sample.mask_is_model_labelled and sample.mask_file for sample in made)

    # A browser saves whole numbers without their point.
    project = json.loads((out / "via_project.json").read_text().replace(".0,", ",").replace(".0}", "}"))
    frame = project["_via_img_metadata"]["images/test/gate.png-1"]
    frame["regions"][0]["shape_attributes"].update(all_points_x=[22, 26, 26, 22], all_points_y=[5, 5, 31, 31])
    frame["file_attributes"]["masks"] = ""
    (out / "via_project.json").write_text(json.dumps(project))
    (gate,) = load_dataset(out, "test")
    assert np.array_equal(gate.read_mask(), scene.paint([(22, 5, 26, 31)]) > 0)
    assert (gate.boxes.tolist(), gate.mask_is_model_labelled) == ([[20, 3, 28, 31]], False)
    assert all(sample.mask_is_model_labelled and sample.mask_file for sample in load_dataset(out, "train"))


@pytest.mark.parametrize(("options", "made"), [([], False), (["--all"], True)])
def test_real_masks_are_kept_unless_asked(scene, cli, tmp_path, options, made):
    cli("dataset", "masks", scene.write("masks"), "--method", "grabcut", "--out", tmp_path / "made", *options)
    cli("dataset", "convert", tmp_path / "made", "--to", "yolo", "--out", tmp_path / "copy")
    assert {sample.mask_is_model_labelled for sample in load_dataset(tmp_path / "copy")} == {made}


def test_stats_count_and_draw(scene, cli, tmp_path):
    outcome = cli("dataset", "stats", scene.write("masks"), "--json", "--out", tmp_path / "stats")
    groups = {group["split"]: group for group in json.loads(outcome.out)["groups"]}
    assert [groups[split]["people_per_frame"] for split in ("train", "test", "all")] == [
        [1, 0, 1],
        [0, 1],
        [1] * 3,
    ]
    assert groups["all"]["height_percentiles"]["50"] == 24
    for name in ("contact-sheet", "heights", "people-per-frame"):
        with Image.open(tmp_path / "stats" / f"{name}.png") as picture:
            assert np.ptp(picture) > 100


def test_stats_of_frames_with_no_people(scene, cli, tmp_path):
    listed = scene.put(tmp_path / "empty.txt", "road")
    outcome = cli("dataset", "stats", scene.write("yolo"), "--split", listed, "--out", tmp_path / "stats")
    assert (outcome.status, outcome.out.splitlines()[-1].split()[:4]) == (0, ["train", "all", "1", "0"])


def test_a_subset_list_serves_as_a_split(scene, cli, tmp_path):
    assert cli("dataset", "subset", scene.write("yolo"), "--step", 2).out == "train/road\ntest/gate\n"
    arguments = ["dataset", "subset", scene.root, "--for-masks", "--out", tmp_path / "list.txt"]
    assert (cli(*arguments).status, cli(*arguments).status) == (0, 2)
    assert [s.name for s in load_dataset(scene.root, str(tmp_path / "list.txt"))] == ["é walk 1", "gate"]
