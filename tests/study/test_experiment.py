"""One whole study, with an arm of every kind."""

import csv
import json
import shutil
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from warmsight import Detector
from warmsight.datasets import read_frame
from warmsight.datasets.fingerprints import fingerprint
from warmsight.errors import UsageError
from warmsight.evaluation import comparison
from warmsight.frames.generated_scene import generate_scene
from warmsight.models.model import load_model
from warmsight.saliency.fusion import to_8_bit
from warmsight.saliency.pipeline import SaliencyMaker
from warmsight.saliency.supplied_maps import with_maps
from warmsight.study import experiment, findings, plan, png_folder
from warmsight.study.arms import choose_arms
from warmsight.study.design import load_design
from warmsight.study.detection_files import read_detections
from warmsight.study.devices import in_torch
from warmsight.study.experiment import run_study
from warmsight.study.own_saliency import FunctionMaps
from warmsight.study.png_folder import PngFolder
from warmsight.study.splits import load_splits

ARMS = ["thermal", "r3net-fused", "blank", "true-mask", "static-saliency"]
TITLES = ["Thermal", "R3Net + thermal", "Blank map + thermal", "True mask + thermal", "Static maps"]
SIZE = (96, 64)


def warm(grey):
    return grey[::2, ::2] / 255


def write_harbour(folder):
    """A further test set, with no conditions, whose frames are named as the study's own."""
    for seed, name in enumerate(["4D", "5N"], 20):
        grey, boxes = generate_scene(*SIZE, seed=seed)
        for kind in ("images", "labels"):
            (folder / kind / "test").mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / "images" / "test" / f"{name}.png"), grey)
        rows = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2 / SIZE, (boxes[:, 2:] - boxes[:, :2]) / SIZE]
        np.savetxt(folder / "labels" / "test" / f"{name}.txt", rows, "0 %f %f %f %f")
    (folder / "data.yaml").write_text("names: [person]\n")
    return folder


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(comparison, "RESAMPLES", 20)
        patch.setattr(findings, "RESAMPLES", 20)
        yield


@pytest.fixture(scope="module")
def study(unpack, tiny):
    """It is stopped once in the middle of making its maps. One training mask leaves its people out."""
    folder = unpack()
    data, out = (folder / "data").rename(folder / "<b>data"), folder / "out"
    cv2.imwrite(str(data / "masks" / "train" / "0D.png"), np.zeros(SIZE[::-1], np.uint8))
    changes = tiny | {"folds": 2, "detector.validation.fraction": 0.25}
    options = {"arms": ARMS, "tests": [write_harbour(folder / "harbour")], "saliency": {"warm": warm}}
    written, save_png = [], png_folder.save_png

    def save_until_stopped(path, picture):
        written.append(path)
        if len(written) == 15:
            raise KeyboardInterrupt
        save_png(path, picture)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(png_folder, "save_png", save_until_stopped)
        with pytest.raises(KeyboardInterrupt):
            run_study(data, "small", out, changes=changes, **options)
        found = run_study(data, "small", out, changes=changes, **options)
    return SimpleNamespace(data=data, out=out, changes=changes, findings=found, written=written, **options)


def waiting(study, data=None, seeds=1, make_map=warm, **changes):
    changes = study.changes | {key.replace("__", "."): value for key, value in changes.items()}
    design = load_design("small", changes, choose_arms(ARMS, ["warm"]), seeds)
    splits = load_splits(data or study.data)
    stages = plan.Plan(design, splits, study.out, {"warm": FunctionMaps(make_map)}).stages
    return {name for name, stage in stages.items() if not stage.finished}


def trained(*arms):
    return {f"{folder}/{arm}" for folder in ("detectors", "results") for arm in arms}


def test_the_report_has_every_arm_on_every_test_set(study):
    results = json.loads((study.out / "results.json").read_text())
    assert list(results["saliency"]["results"]) == ["r3net", "static", "warm", "blank"]
    for row in results["saliency"]["results"].values():
        assert row["mae_interval"][0] <= row["mae"] <= row["mae_interval"][1]
    own, further = results["detection"]["results"], results["further_tests"]["harbour"]["results"]
    assert [each["name"] for each in own] == [each["name"] for each in further] == [*TITLES, "warm + thermal"]
    assert all(len(each[time]["lamr_interval"]) == 2 for each in own for time in ("day", "night"))
    assert (own[0]["all"]["frames"], further[0]["all"]["frames"]) == (4, 2)
    assert len(results["verdicts"]) == 4 * (3 + 1)
    page = (study.out / "index.html").read_text()
    assert page.count('src="data:image/png') == 6
    assert "&lt;b&gt;data" in page
    assert "leave out the luck of training" in page


def test_the_tables_are_written_for_a_paper(study):
    rows = list(csv.DictReader((study.out / "tables" / "detection.csv").read_text().splitlines()))
    assert [(row["Test set"], row["Input"]) for row in rows[::6]] == [
        ("<b>data", "Thermal"),
        ("harbour", "Thermal"),
    ]
    assert float(rows[0]["LAMR, Night"]) == pytest.approx(
        100 * study.findings.comparison.results[0]["night"].lamr
    )
    assert rows[6]["LAMR, Night"] == ""
    assert "scored against model-labelled masks" in (study.out / "tables" / "saliency.tex").read_text()


def test_after_a_stop_no_picture_is_made_twice(study):
    assert len(study.written) == len(set(study.written)) + 1


def test_a_mask_that_leaves_people_out_is_completed_for_the_networks_and_the_ceiling(study):
    empty, whole, *_ = study.findings.splits.train
    for folder in ("masks", "training-maps/true-mask"):
        masks = PngFolder(study.out / folder)
        assert all(masks(empty)[y1:y2, x1:x2].any() for x1, y1, x2, y2 in empty.boxes.astype(int))
        np.testing.assert_array_equal(masks(whole) > 0, whole.read_mask())


def test_a_training_map_comes_from_the_network_that_did_not_learn_its_frame(study):
    models = [load_model(study.out / "folds" / f"r3net-{number}") for number in (1, 2)]
    assert [model.manifest.data[0].frames for model in models] == [2, 2]
    for sample in study.findings.splits.train:
        grey = read_frame(sample)
        (stranger,) = [each for each in models if fingerprint(grey) not in each.manifest.data[0].fingerprints]
        stored = PngFolder(study.out / "training-maps" / "r3net")(sample)
        np.testing.assert_array_equal(stored, to_8_bit(SaliencyMaker(stranger, threads=1)(grey)))


@pytest.mark.parametrize("arm", ["r3net-fused", "static-saliency", "warm-fused"])
def test_a_detector_finds_by_itself_what_the_study_scored(study, arm, tmp_path):
    load_model(study.out / "detectors" / arm).save_archive(tmp_path / "model.zip")
    model = load_model(tmp_path / "model.zip")
    detector = Detector(with_maps(model, warm) if arm == "warm-fused" else model, threads=1)
    sample = study.findings.splits.further_tests["harbour"].samples[1]
    scored = read_detections(study.out / "tests" / "harbour" / "results" / arm)[1]
    np.testing.assert_allclose(detector(sample.image, plan.LOWEST_SCORE).scores, scored.scores, atol=1e-4)


def test_a_detector_whose_maps_were_supplied_says_what_it_lacks(study):
    with pytest.raises(UsageError, match="with_maps"):
        Detector(study.out / "detectors" / "true-mask", threads=1)(generate_scene(*SIZE)[0])


def test_a_changed_setting_redoes_only_what_depends_on_it(study):
    r3net_maps = {"maps/r3net", "training-maps/r3net"} | trained("r3net-fused")
    assert waiting(study, r3net__crf=False) == {"r3net", "folds/r3net-1", "folds/r3net-2"} | r3net_maps
    assert waiting(study, folds=0) == {"maps/r3net"} | trained("r3net-fused")
    assert waiting(study, static="spectral-residual") == {"maps/static"} | trained("static-saliency")
    assert waiting(study, detector__steps=3) == trained(*ARMS, "warm-fused")
    assert waiting(study, seeds=2) == trained(*(f"{arm}-seed1" for arm in (*ARMS, "warm-fused")))
    assert waiting(study, make_map=np.invert) == {"maps/warm", "training-maps/warm"} | trained("warm-fused")
    assert waiting(study, detector__checkpoint_seconds=5, r3net__checkpoint_seconds=5) == set()


def test_moved_data_changes_nothing_and_a_changed_mask_redoes_what_reads_masks(study, tmp_path):
    data = shutil.copytree(study.data, tmp_path / "moved")
    assert waiting(study, data) == set()
    cv2.imwrite(str(data / "masks" / "train" / "1N.png"), np.zeros(SIZE[::-1], np.uint8))
    redone = waiting(study, data)
    assert {"r3net", "detectors/r3net-fused", "detectors/true-mask"} <= redone
    assert not {"detectors/thermal", "detectors/blank"} & redone


def test_pytorch_in_place_of_the_graphs_gives_the_same_results(study):
    grey = generate_scene(*SIZE)[0]
    network, detector = load_model(study.out / "r3net"), load_model(study.out / "detectors" / "r3net-fused")
    np.testing.assert_allclose(
        SaliencyMaker(in_torch(network))(grey), SaliencyMaker(network)(grey), atol=1e-4
    )
    in_memory, exported = (
        Detector(model).find(grey, 0).scores[0] for model in (in_torch(detector), detector)
    )
    assert in_memory == pytest.approx(exported, 1e-3)


def test_the_saved_results_score_the_same_in_evaluate(study, cli):
    outcome = cli("evaluate", study.data, study.out / "results/r3net-fused/detections.jsonl", "--json")
    scored = study.findings.comparison.results[1]["all"]
    assert json.loads(outcome.out)["results"][0]["all"]["ap50"] == scored.ap50
    outcome = cli(
        "evaluate-saliency", study.data, study.out / "maps" / "static", "--split", "train", "--json"
    )
    assert 0 < json.loads(outcome.out)["mae"] < 1


def test_the_command_adds_a_seed_to_finished_arms_and_pools_them(study, cli, monkeypatch, tmp_path):
    out = shutil.copytree(study.out, tmp_path / "out")
    monkeypatch.setattr(experiment, "write_report", lambda findings, plan: plan.root)
    settings = [f"--set={key}={json.dumps(value)}" for key, value in study.changes.items()]
    arms = ["--arms", "blank,thermal", "--seeds", 2]
    outcome = cli("study", study.data, "--preset", "small", "--out", out, *arms, *settings)
    assert outcome.status == 0, outcome.err
    assert "MB of disk, for 4 of the 8 stages" in outcome.err
    assert load_model(out / "detectors" / "blank-seed1").manifest.recipe["seed"] == 1
    assert "the mean of 2 detectors" in outcome.out
    assert "Blank map + thermal, <b>data, night frames:" in outcome.out
