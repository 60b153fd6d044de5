"""The model card's figures are those of the shipped models. They are slow, and so run in one install only."""

import re
import runpy
from pathlib import Path

import pytest

from warmsight import Detector
from warmsight.evaluation.scoring import score
from warmsight.models.model import SHIPPED_NAMES

ROOT = Path(__file__).parents[2]
BENCHMARK = runpy.run_path(str(ROOT / "benchmarks" / "accuracy.py"))
CARD = (ROOT / "docs" / "model-card.md").read_text(encoding="utf-8")
TITLES = BENCHMARK["UNSEEN"] | BENCHMARK["KNOWN"]
SMALL_SETS = ["kaist/sample", "hit-uav"]
FURTHER_SETS = {
    "default": ["ward", "seek-poses", "camel", "msrs", "ltd"],
    "fast": ["ward", "camel"],
    "fine": ["ltd"],
}


@pytest.mark.parametrize(
    ("model", "folder"),
    [(model, folder) for model in SHIPPED_NAMES for folder in SMALL_SETS + FURTHER_SETS.get(model, [])],
)
def test_the_model_card_is_right_to_a_point(model, folder, data):
    row = re.search(
        rf"^\| {TITLES[folder]} \(\d+\) \| `{model}` \| ([\d.]+) .* \| (\d+)% \|", CARD, re.MULTILINE
    )
    detector, samples = Detector(model), BENCHMARK["test_frames"](data, folder)
    scores = score(
        samples, [detector(each.image, 0.01) for each in samples], BENCHMARK["protocol_of"](folder)
    )
    assert 100 * scores.ap50 == pytest.approx(float(row[1]), abs=1)
    assert 100 * (1 - scores.miss_rate_at(detector.threshold)) == pytest.approx(float(row[2]), abs=2)
