import json

import cv2
import pytest

from warmsight import Detector
from warmsight.boxes import iou_matrix
from warmsight.frames.generated_scene import generate_scene
from warmsight.models.model import SHIPPED_NAMES


@pytest.mark.parametrize("model", SHIPPED_NAMES)
@pytest.mark.parametrize("size", [(640, 512), (160, 120), (1280, 1024), (333, 251)])
def test_finds_the_generated_people_at_any_size(model, size):
    frame, drawn = generate_scene(*size)
    people = Detector(model)(frame)
    assert len(people) == len(drawn)
    assert iou_matrix(drawn, people.xyxy).max(axis=1).min() > 0.5
    assert people.saliency.shape == frame.shape
    assert frame[people.saliency > 0.5].mean() > 140


def test_accuracy_on_real_frames(cli, data):
    outcome = cli("evaluate", data / "hit-uav", "--model", "default", "--json")
    assert json.loads(outcome.out)["results"][0]["all"]["ap50"] >= 0.75


def test_demo_says_that_its_scene_is_generated(cli, tmp_path):
    outcome = cli("demo", "--out", tmp_path / "demo.png")
    assert (outcome.status, outcome.out.count("person at")) == (0, 4)
    assert "generated" in outcome.err
    assert cv2.imread(str(tmp_path / "demo.png")).shape[1] > 3 * 640
