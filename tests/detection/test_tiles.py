import numpy as np
import pytest

from warmsight import Detector, UsageError
from warmsight.boxes import iou_matrix
from warmsight.detection import tiles
from warmsight.frames.generated_scene import generate_scene


@pytest.fixture(scope="module")
def detector():
    return Detector(threads=1)


@pytest.fixture(scope="module")
def crowd():
    """A 1600×1280 frame of a hundred small scenes, and its people."""
    frame, boxes = generate_scene(160, 128)
    corners = [(160 * column, 128 * row) * 2 for row in range(10) for column in range(10)]
    return np.tile(frame, (10, 10)), np.concatenate([boxes + corner for corner in corners])


def found_share(wanted, people):
    return np.mean(iou_matrix(wanted, people.xyxy).max(axis=1, initial=0) > 0.5)


def test_a_large_still_keeps_its_small_people_across_the_seams(detector, crowd):
    frame, wanted = crowd
    people = detector(frame)
    assert found_share(wanted, people) > 0.9
    assert len(people) < 1.15 * len(wanted)


@pytest.mark.parametrize(
    ("model", "input_size", "is_still", "scales"),
    [
        ("default", None, True, [1]),
        ("default", None, False, []),
        ("fast", None, True, []),
        ("fast", 640, False, [0.5]),
        ("default", 256, True, []),
    ],
)
def test_the_size_follows_the_model_the_source_and_the_option(
    model, input_size, is_still, scales, crowd, monkeypatch
):
    seen = []

    def note(network, image, scale, threshold):
        seen.append(scale)
        return tiles.Candidates(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), scale)

    monkeypatch.setattr("warmsight.detection.detector.tiled_candidates", note)
    detector = Detector(model, threads=1, input_size=input_size)
    detector(crowd[0]) if is_still else list(detector.stream([crowd[0]]))
    assert seen == scales


@pytest.mark.parametrize("input_size", [256, 900])
def test_boxes_are_in_the_frames_pixels_at_any_size(input_size):
    frame, wanted = generate_scene()
    assert found_share(wanted, Detector(threads=1, input_size=input_size)(frame)) == 1


def test_boxes_and_the_map_keep_their_place_inside_a_border(detector):
    frame = generate_scene(320, 256)[0]
    clean, framed = detector(frame), detector(np.pad(frame, ((30, 9), (70, 0)), constant_values=255))
    assert framed.xyxy == pytest.approx(clean.xyxy + np.array([70, 30] * 2), abs=1e-3)
    assert np.array_equal(framed.saliency[30:-9, 70:], clean.saliency)


@pytest.mark.parametrize("input_size", [0, 31, 100_000])
def test_an_absurd_size_is_refused(input_size):
    with pytest.raises(UsageError, match="input size"):
        Detector(input_size=input_size)
