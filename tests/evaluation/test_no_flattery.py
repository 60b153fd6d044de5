"""A score says when it is kinder than the model deserves."""

import json
from dataclasses import replace

import numpy as np
import pytest

import warmsight
from warmsight.datasets.fingerprints import joined_fingerprints
from warmsight.datasets.writing import write_dataset
from warmsight.evaluation.comparison import compare
from warmsight.evaluation.stretches import stretches
from warmsight.models.manifest import DataCredit


def detector_with(**changes):
    detector = warmsight.Detector(threads=1)
    detector.model = replace(detector.model, manifest=detector.model.manifest.model_copy(update=changes))
    return detector


def test_training_frames_are_known_under_any_name(scenes, tmp_path):
    dataset = warmsight.load_dataset(scenes, "test")
    credit = DataCredit(name="gate", frames=4, fingerprints=joined_fingerprints(dataset.samples[:4]))
    detector = detector_with(data=[credit])
    renamed = [replace(sample, name=f"x{sample.name}", split=None) for sample in dataset]
    write_dataset(replace(dataset, samples=renamed), tmp_path / "copy", "coco")
    (note,) = warmsight.evaluate(tmp_path / "copy", model=detector).notes
    assert "it trained on 4 of these 6 frames" in note
    assert not warmsight.evaluate(replace(dataset, samples=dataset.samples[4:]), model=detector).notes


def test_a_model_without_fingerprints_goes_by_the_data_sets_name(scenes):
    detector = detector_with(data=[DataCredit(name="scenes", frames=40)])
    training = warmsight.load_dataset(scenes, "train")
    (note,) = warmsight.evaluate(replace(training, samples=training.samples[:3]), model=detector).notes
    assert "it trained on a data set called scenes" in note
    assert not warmsight.evaluate(scenes, model=detector).notes


def test_the_figures_at_detects_threshold_are_those_of_detects_boxes(scenes):
    dataset = warmsight.load_dataset(scenes, "test")
    scores = np.concatenate([warmsight.Detector(threads=1)(sample.image).scores for sample in dataset])
    detector = detector_with(threshold=round(float(np.median(scores)), 3))
    kept = [detector(sample.image) for sample in dataset]
    comparison = warmsight.evaluate(dataset, {"kept": kept}, model=detector, intervals=False)
    from_file, from_model = (result["all"] for result in comparison.as_dict()["results"])
    expected = comparison.results[0]["all"]
    assert from_model["at_detect_threshold"] == {
        "threshold": detector.threshold,
        "found": 1 - expected.miss_rate_at(0),
        "false_alarms": expected.false_alarms_at(0),
        "on_nobody": expected.on_nobody_at(0),
    }
    assert from_model["at_detect_threshold"]["found"] < 0.7 < from_model["ap50"]
    assert "at_detect_threshold" not in from_file


def test_a_score_against_a_models_boxes_says_so(scenes, cli, tmp_path):
    dataset = warmsight.load_dataset(scenes, "test")
    marked = [replace(sample, boxes_are_model_labelled=True) for sample in dataset]
    write_dataset(replace(dataset, samples=marked), tmp_path / "made", "coco")
    table = cli("evaluate", tmp_path / "made", "--threads", 1).out
    assert "6 of the 6 frames are model-labelled" in table
    assert "People found %" in table
    printed = json.loads(cli("evaluate", tmp_path / "made", "--threads", 1, "--json").out)
    assert (printed["model_labelled_frames"], "not accuracy" in printed["notes"][0]) == (6, True)


def test_intervals_resample_stretches_of_a_sequence(sample, found):
    """Ten people, each in view for a stretch, and half of them never found."""
    box = [10, 10, 40, 90]
    frames = [replace(sample([box]), sequence=f"clip{n // 20}", place=n % 20) for n in range(200)]
    detections = {"mine": [found([[*box, 0.5]] * (n < 100)) for n in range(200)]}
    singles = [replace(each, sequence=None) for each in frames]
    wide, narrow = (
        np.ptp(compare(each, detections).results[0].intervals["all"]["ap50"]) for each in (frames, singles)
    )
    assert (wide, narrow) == (pytest.approx(0.6, abs=0.11), pytest.approx(0.14, abs=0.03))


@pytest.mark.parametrize(("frames", "count"), [(5120, 20), (100, 13), (3, 3)])
def test_a_short_sequence_has_shorter_stretches(sample, frames, count):
    one = sample()
    numbers = stretches([replace(one, sequence="gate", place=place) for place in range(frames)])
    assert (numbers.max() + 1, (np.diff(numbers) >= 0).all()) == (count, True)


def test_a_model_that_trained_on_a_video_knows_its_frames(data, cli, tmp_path):
    pytest.importorskip("torch")
    from warmsight.training.tasks import load_recipe
    from warmsight.training.train import train

    video = data.parent / "cases/labels/cvat-video"
    train([video], load_recipe("finetune", {"steps": 1}), tmp_path / "run", start_from="default")
    cli("dataset", "convert", video, "--format", "yolo", "--out", tmp_path / "stills")
    outcome = cli("evaluate", tmp_path / "stills", "--model", tmp_path / "run", "--threads", 1)
    assert "it trained on 3 of these 3 frames" in outcome.err
