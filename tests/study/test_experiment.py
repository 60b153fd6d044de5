import json
import shutil
from itertools import product
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from warmsight import Detector
from warmsight.errors import InputError, UsageError
from warmsight.frames.generated_scene import generate_scene
from warmsight.models.model import load_model
from warmsight.saliency.box_masks import threshold_masks
from warmsight.saliency.pipeline import SaliencyMaker
from warmsight.study import experiment
from warmsight.study.design import INPUTS, load_design
from warmsight.study.experiment import Experiment, run_study
from warmsight.study.material import Pictures, load_material
from warmsight.study.running import in_torch

SIZE = (96, 64)
TINY = {
    f"{part}.{key}": value
    for part in ("picanet", "r3net", "detector")
    for key, value in {"steps": 2, "batch_size": 2, "pretrained": False, "backbone": "test_resnet"}.items()
} | {
    "picanet.size": 64,
    "r3net.crop": 64,
    "detector.width": 8,
    "detector.phases.0.crop": 64,
    "detector.resize": {"min_short_side": 64, "max_short_side": 64},
    "masks": "threshold",
}


def make_data(folder):
    """Four training frames with masks, and four test frames without."""
    for seed in range(8):
        split, name = "train" if seed < 4 else "test", f"{seed}{'DN'[seed % 2]}"
        grey, boxes = generate_scene(*SIZE, seed=seed)
        for kind in ("images", "labels", "masks"):
            (folder / kind / split).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / "images" / split / f"{name}.png"), grey)
        rows = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2 / SIZE, (boxes[:, 2:] - boxes[:, :2]) / SIZE]
        np.savetxt(folder / "labels" / split / f"{name}.txt", rows, "0 %f %f %f %f")
        if split == "train":
            cv2.imwrite(
                str(folder / "masks" / split / f"{name}.png"), threshold_masks(grey, boxes) * np.uint8(255)
            )
    (folder / "data.yaml").write_text("names: [person]\nconditions: {day: '*D', night: '*N'}\n")
    return folder


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A whole study, stopped once in the middle of making its maps."""
    data, out = make_data(tmp_path_factory.mktemp("<b>data")), tmp_path_factory.mktemp("study")
    written, write = [], Pictures.write

    def write_until_stopped(store, sample, picture):
        written.append(store.path(sample))
        if len(written) == 15:
            raise KeyboardInterrupt
        write(store, sample, picture)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Pictures, "write", write_until_stopped)
        with pytest.raises(KeyboardInterrupt):
            run_study(data, "small", out, changes=TINY)
        findings = run_study(data, "small", out, changes=TINY)
    return SimpleNamespace(data=data, out=out, findings=findings, written=written)


def waiting(study, data=None, **changes):
    design = load_design("small", TINY | {key.replace("__", "."): value for key, value in changes.items()})
    stages = Experiment(design, load_material(data or study.data), study.out).stages
    return {name for name, stage in stages.items() if not stage.finished}


def test_the_study_writes_both_tables_and_four_figures(study):
    results = json.loads((study.out / "results.json").read_text())
    assert list(results["saliency"]["results"]) == ["static", "picanet", "r3net", "blank"]
    for row in results["saliency"]["results"].values():
        assert row["mae_interval"][0] <= row["mae"] <= row["mae_interval"][1]
    detectors = results["detection"]["results"]
    assert [each["name"] for each in detectors] == [each.title for each in INPUTS]
    assert all(len(each[time]["lamr_interval"]) == 2 for each in detectors for time in ("day", "night"))
    assert len(results["verdicts"]) == 9
    page = (study.out / "index.html").read_text()
    assert page.count('src="data:image/png') == 4
    assert "&lt;b&gt;data" in page


def test_masks_are_derived_only_where_there_are_none_and_are_marked(study):
    assert [folder.name for folder in (study.out / "masks").iterdir()] == ["test"]
    assert "scored against model-labelled masks" in study.findings.saliency_table().caption


def test_after_a_stop_no_picture_is_made_twice(study):
    assert len(study.written) == len(set(study.written)) + 1 == 4 + 3 * 8 + 1


def test_the_command_keeps_finished_stages_and_prints_the_tables(study, cli, monkeypatch):
    monkeypatch.setattr(experiment, "train", pytest.fail)
    monkeypatch.setattr(experiment, "write_report", lambda _, folder: folder)
    settings = [f"--set={key}={json.dumps(value)}" for key, value in TINY.items()]
    outcome = cli("study", study.data, "--preset", "small", "--out", study.out, *settings)
    assert outcome.status == 0
    assert outcome.err.count("finished already") == 20
    assert str(study.findings.detection_table()) in outcome.out


def test_a_changed_setting_redoes_only_what_depends_on_it(study):
    def chain(maps):
        return {f"maps/{maps}"} | {
            f"{a}/{maps}-{b}" for a in ("detectors", "results") for b in ("saliency", "fused")
        }

    assert waiting(study, r3net__crf=False) == {"r3net"} | chain("r3net")
    assert waiting(study, static="spectral-residual") == chain("static")
    assert waiting(study, detector__seed=1) == {
        f"{a}/{each.name}" for a in ("detectors", "results") for each in INPUTS
    }


def test_moved_data_changes_nothing_and_a_changed_mask_retrains_the_saliency_networks(study, tmp_path):
    data = shutil.copytree(study.data, tmp_path / "moved")
    assert waiting(study, data) == set()
    cv2.imwrite(str(data / "masks" / "train" / "0D.png"), np.zeros(SIZE[::-1], np.uint8))
    redone = waiting(study, data)
    assert {"picanet", "r3net", "detectors/r3net-fused"} <= redone
    assert "detectors/thermal" not in redone


@pytest.mark.parametrize("each", INPUTS[1:], ids=lambda each: each.name)
def test_each_detector_holds_the_saliency_stage_that_it_was_trained_on(study, each, tmp_path):
    load_model(study.out / "detectors" / each.name).save_archive(tmp_path / "model.zip")
    sample = study.findings.material.train.samples[0]
    saliency = Detector(tmp_path / "model.zip", threads=1)(sample.image).saliency
    np.testing.assert_allclose(saliency * 255, study.findings.maps[each.maps](sample), atol=0.51)


def test_pytorch_in_place_of_the_graphs_gives_the_same_results(study):
    model, grey = load_model(study.out / "detectors" / "picanet-fused"), generate_scene(*SIZE)[0]
    live = in_torch(model, load_model(study.out / "picanet"))
    np.testing.assert_allclose(SaliencyMaker(live)(grey), SaliencyMaker(model)(grey), atol=1e-4)
    assert Detector(live).find(grey, 0).scores[0] == pytest.approx(
        Detector(model).find(grey, 0).scores[0], 1e-3
    )


def test_the_saved_results_score_the_same_in_evaluate(study, cli):
    outcome = cli(
        "evaluate", study.data, study.out / "results" / "r3net-fused" / "detections.jsonl", "--json"
    )
    assert (
        json.loads(outcome.out)["results"][0]["all"]["ap50"]
        == study.findings.comparison.results[-1]["all"].ap50
    )
    outcome = cli("evaluate-saliency", study.data, study.out / "maps" / "r3net", "--split", "train", "--json")
    assert 0 < json.loads(outcome.out)["mae"] < 1


def test_a_training_frame_that_is_also_a_test_frame_is_left_out(tmp_path):
    data = make_data(tmp_path)
    shutil.copy(data / "images" / "test" / "4D.png", data / "images" / "train" / "0D.png")
    material = load_material(data)
    assert [len(each) for each in vars(material).values()] == [3, 4, 3, 4]


def test_the_paper_preset_plans_its_stages_on_the_kaist_layout(tmp_path):
    person = "% bbGt version=3\nperson 20 10 25 60 0 0 0 0 0 0 0\n"
    for seed, (video, number) in enumerate(
        product(("set00/V000", "set03/V000", "set06/V000"), range(4, 40, 5))
    ):
        image = tmp_path / "kaist" / "images" / video / "lwir" / f"I{number:05}.jpg"
        label = tmp_path / "kaist" / "annotations" / video / f"I{number:05}.txt"
        for file in (image, label):
            file.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(image), np.full((512, 640), seed * 8, np.uint8))
        label.write_text(person)
    material = load_material(tmp_path / "kaist")
    assert [len(each) for each in vars(material).values()] == [8, 2, 2, 2]
    stages = Experiment(load_design("paper"), material, tmp_path / "study").stages
    assert list(stages)[:4] == ["masks/train", "masks/test", "picanet", "r3net"]
    assert stages["r3net"].after == [stages["masks/train"]]


def test_a_study_inside_its_data_set_is_refused(tmp_path):
    with pytest.raises(UsageError, match="lies in the data set"):
        run_study(make_data(tmp_path), "small", tmp_path / "run")


def test_faults_in_the_data_stop_the_study_before_it_writes(tmp_path):
    data = make_data(tmp_path / "data")
    (data / "images" / "test" / "4D.png").write_text("not a picture")
    with pytest.raises(InputError, match="4D"):
        run_study(data, "small", tmp_path / "out")
    for kind in ("images", "labels"):
        shutil.rmtree(data / kind / "test")
    with pytest.raises(UsageError, match="needs a train split and a test"):
        run_study(data, "small", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["../../up", "/root/x", "a/./b", "C:\\x"])
def test_a_frames_name_cannot_lead_out_of_the_folder(tmp_path, name):
    path = Pictures(tmp_path).path(SimpleNamespace(name=name, split="test"))
    assert path.resolve().is_relative_to(tmp_path / "test")
