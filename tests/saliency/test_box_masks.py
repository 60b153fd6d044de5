import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmsight.datasets import load_dataset
from warmsight.datasets.outlines import inside_boxes
from warmsight.errors import UsageError
from warmsight.saliency.box_masks import frame_mask, grabcut_mask, threshold_mask
from warmsight.saliency.dataset_masks import add_masks
from warmsight.saliency.prompted_masks import PromptedMasks

NOISE = np.random.default_rng(0).normal(0, 3, (120, 160))


@pytest.fixture(scope="module", params=["threshold", "grabcut", "learned"])
def method(request):
    return {"threshold": threshold_mask, "grabcut": grabcut_mask}.get(request.param) or PromptedMasks(
        threads=1
    )


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize(("body", "head"), [(150, 150), (50, 50), (125, 250)])
def test_a_warm_cold_or_hot_faced_figure_is_cut_out(method, body, head):
    figure = np.zeros((120, 160), np.uint8)
    cv2.rectangle(figure, (70, 34), (90, 68), body, cv2.FILLED)
    for foot in (69, 91):
        cv2.line(figure, (80, 60), (foot, 96), body, 8)
    cv2.circle(figure, (80, 27), 7, head, cv2.FILLED)
    grey = (np.where(figure, figure, 100) + NOISE).clip(0, 255).astype(np.uint8)
    assert iou(frame_mask(grey, np.array([[64, 19, 97, 102.0]]), method), figure > 0) > 0.75


@given(st.lists(st.floats(-20, 180), min_size=4, max_size=4), st.booleans())
def test_any_box_gets_a_mask_that_stays_inside_it(method, corners, flat):
    boxes = np.sort(np.reshape(corners, (2, 2)), axis=0).reshape(1, 4)
    mask = frame_mask((100 + NOISE * flat).astype(np.uint8), boxes, method)
    inside = inside_boxes(boxes, mask.shape)
    assert not (mask & ~inside).any()
    assert mask.any() == inside.any()


def test_masks_for_a_data_set_resemble_the_real_ones(data):
    dataset = load_dataset(data / "msrs", "train")
    dataset = replace(dataset, samples=[sample for sample in dataset if sample.read_mask][::8])
    assert add_masks(dataset) is dataset
    made = pickle.loads(pickle.dumps(add_masks(dataset, overwrite=True, threads=1)))
    assert all(sample.mask_is_model_labelled for sample in made)
    real = [sample.read_mask() & inside_boxes(sample.boxes, sample.size[::-1]) for sample in dataset]
    assert iou(np.array([sample.read_mask() for sample in made]), np.array(real)) > 0.6
    with pytest.raises(UsageError, match="learned, threshold, grabcut"):
        add_masks(dataset, "magic")
