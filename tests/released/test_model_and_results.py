"""A model and result files from the released code still open and score. No PyTorch is needed."""

import json
from pathlib import Path

import numpy as np
import pytest

import warmsight


def test_the_model_finds_the_boxes_that_it_found():
    detector = warmsight.Detector("model.zip", threads=1)
    records = [json.loads(line) for line in Path("results/jsonl").read_text().splitlines()]
    assert len(records) == 4
    for record in records:
        people = detector(record["source"])
        np.testing.assert_allclose(people.xyxy, [each["box"] for each in record["people"]], atol=0.2)
        np.testing.assert_allclose(people.scores, [each["score"] for each in record["people"]], atol=0.01)


def test_the_model_scores_as_it_did():
    assert warmsight.evaluate("street", model="model.zip", threads=1).results[0]["all"].ap50 == 1


@pytest.mark.parametrize("format", ["jsonl", "csv", "coco", "kaist", "mot"])
def test_results_score_as_they_did(format):
    scores = warmsight.evaluate("street", [Path("results", format)]).results[0]["all"]
    expected = json.loads(Path("scores.json").read_text())[format]
    assert {"ap50": scores.ap50, "lamr": scores.lamr} == pytest.approx(expected)


def test_a_stopped_job_goes_on(cli):
    stopped = Path("results/stopped")
    before = stopped.read_bytes()
    options = ["--model", "model.zip", "--format", "csv", "--out", stopped, "--resume"]
    outcome = cli("detect", "street/images/test", *options)
    assert outcome.status == 0, outcome.err
    assert stopped.read_bytes().startswith(before)
    assert len(stopped.read_text().splitlines()) == len(Path("results/csv").read_text().splitlines())
    assert warmsight.evaluate("street", [stopped]).results[0]["all"].ap50 == 1
