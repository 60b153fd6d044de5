import json
import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmsight.errors import UsageError
from warmsight.evaluation import evaluate_saliency
from warmsight.evaluation.saliency_scores import score_saliency


@given(st.integers(0, 10**6))
def test_scores_equal_the_plain_definition(seed):
    random = np.random.default_rng(seed)
    masks = random.random((4, 6, 5)) < random.choice([0, 0.2, 0.6], (4, 1, 1))
    maps = (random.integers(0, 160, masks.shape) + 96 * masks).astype(np.uint8)
    kept = maps > np.arange(256)[:, None, None, None]
    right = (kept & masks).sum(axis=(2, 3)) + 1e-4
    precision = (right / (kept.sum(axis=(2, 3)) + 1e-4)).mean(axis=1)
    recall = (right / (masks.sum(axis=(1, 2)) + 1e-4)).mean(axis=1)
    expected = (1.3 * precision * recall / (0.3 * precision + recall)).max(), abs(maps / 255 - masks).mean()
    for given_maps in (maps, maps / np.float32(255)):
        scores = score_saliency(zip(given_maps, masks, strict=True))
        assert (scores.f_beta, scores.mae) == pytest.approx(expected)


def test_empty_masks_flatter_blank_maps():
    person, nobody = np.eye(10, dtype=bool), np.zeros((10, 10), bool)
    scores = score_saliency([(person * 1.0, person), (nobody * 1.0, nobody)])
    assert (scores.f_beta, scores.mae, len(scores.with_people)) == (1, 0, 1)
    assert (scores.blank.f_beta, scores.blank.mae) == pytest.approx((0.8125, 0.05), abs=1e-4)
    assert scores.with_people.blank.f_beta == pytest.approx(0, abs=1e-4)
    assert score_saliency([(nobody * 1.0, nobody)]).with_people.f_beta is None


@pytest.mark.parametrize("saliency", [np.full((2, 2), 255.0), np.full((2, 2), np.nan), np.zeros((2, 3))])
def test_unsound_maps_are_refused(saliency):
    with pytest.raises(UsageError):
        score_saliency([(saliency, np.zeros((2, 2), bool))])


@pytest.mark.parametrize(
    "store",
    [
        lambda mask: mask,
        lambda mask: mask // 255,
        lambda mask: mask.astype(np.uint16) * 257,
        lambda mask: np.dstack([255 - mask, 255 - mask, mask]),
        lambda mask: np.kron(mask, np.ones((2, 2), np.uint8)),
    ],
    ids=["grey", "0 and 1", "16-bit", "fused", "larger"],
)
def test_a_folder_of_maps(street, cli, tmp_path, store):
    (tmp_path / "maps").mkdir()
    for mask in (street.root / "masks/test").iterdir():
        cv2.imwrite(str(tmp_path / "maps" / mask.name), store(cv2.imread(str(mask), 0)))
    scores = json.loads(cli("evaluate-saliency", street.root, tmp_path / "maps", "--json").out)
    assert (scores["f_beta"], scores["mae"], scores["frames"]) == (1, 0, 12)
    assert scores["blank"]["mae"] == scores["with_people"]["blank"]["mae"] == pytest.approx(1 / 32)


def test_maps_of_other_splits_are_passed_over_and_missing_ones_are_named(street, cli, tmp_path):
    maps = shutil.copytree(street.root / "masks", tmp_path / "maps")
    assert "1.0000  0.0000" in cli("evaluate-saliency", street.root, maps).out
    (maps / "test/1D.png").unlink()
    outcome = cli("evaluate-saliency", street.root, maps)
    assert outcome.status == 1
    assert "1 of the 12 frames have no map, such as 1D" in outcome.err


def test_labels_without_masks(kaist, cli):
    outcome = cli("evaluate-saliency", kaist.root, kaist.root / "images")
    assert outcome.status == 2
    assert "has no masks" in outcome.err


def test_blank_maps_on_msrs(data):
    scores = evaluate_saliency(data / "msrs", data / "msrs/masks/test")
    assert (len(scores), len(scores.with_people), round(scores.blank.f_beta, 2)) == (361, 293, 0.5)
