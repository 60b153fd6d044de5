from contextlib import closing
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from warmsight import Detections, load_dataset
from warmsight.boxes import iou_matrix
from warmsight.frames.generated_scene import generate_scene
from warmsight.frames.reading import Frame
from warmsight.labelling.evidence import Moment, label_moment, moments
from warmsight.labelling.selection import Candidate, choose
from warmsight.reports.annotated import VideoWriter

SCENE, PEOPLE = generate_scene(320, 256)
QUICK = ("--model", "fast", "--threads", 1)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "gate.mp4"
    with closing(VideoWriter(path)) as video:
        for index in range(40):
            video.write(cv2.cvtColor(SCENE, cv2.COLOR_GRAY2BGR), index / 5)
    return path


@pytest.mark.parametrize("format", ["cvat", "label-studio", "coco"])
def test_a_video_becomes_a_model_labelled_data_set(cli, clip, tmp_path, format):
    outcome = cli("label", clip, "--out", tmp_path / "set", "--frames", 7, "--format", format, *QUICK)
    assert outcome.status == 0 and "7 model-labelled frames" in outcome.err
    train, val = (load_dataset(tmp_path / "set", split) for split in ("train", "val"))
    assert (len(train), len(val)) == (6, 1)
    assert max(sample.name for sample in train) < min(sample.name for sample in val)
    for sample in [*train, *val]:
        assert sample.boxes_are_model_labelled and len(sample.boxes) == len(PEOPLE)
        assert iou_matrix(PEOPLE, sample.boxes).max(axis=1).min() > 0.5


def test_stills_get_masks_and_a_bad_one_is_named_after_the_rest_are_written(cli, tmp_path):
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / "in/raw.png"), 7000 + SCENE.astype(np.uint16) * 4)
    (tmp_path / "in/bad.png").write_bytes(b"no picture")
    outcome = cli("label", tmp_path / "in", "--out", tmp_path / "set", "--masks", *QUICK)
    assert outcome.status == 1 and "bad.png" in outcome.err
    (sample,) = load_dataset(tmp_path / "set")
    assert sample.name == "raw" and sample.mask_is_model_labelled and SCENE[sample.read_mask()].mean() > 140


def test_wrong_calls_write_nothing(cli, clip, tmp_path):
    for arguments, message in [
        ([clip.parent, "--out", clip.parent / "set"], "inside"),
        ([clip, "--out", clip.parent], "already there"),
        ([clip, "--out", tmp_path / "set", "--frames", 0], "from 1 to"),
        ([clip, "--out", tmp_path / "set", "--format", "pdf"], "the formats are"),
        (["rtsp://127.0.0.1:1/gate", "--out", tmp_path / "set"], "record the stream"),
    ]:
        outcome = cli("label", *arguments, *QUICK)
        assert outcome.status == 2 and message in outcome.err
    assert list(clip.parent.iterdir()) == [clip] and not any(tmp_path.iterdir())


@pytest.mark.parametrize("count", [1, 10, 60, 100, 500])
def test_the_choice_has_the_size_asked_for_and_favours_busy_stretches(count):
    candidates = [Candidate(0, index, 2.1 if index < 30 else 0.1, index % 3) for index in range(100)]
    chosen = [each.frame for each in choose(candidates, count)]
    assert chosen == sorted(set(chosen)) and len(chosen) == min(count, 100)
    if count == 10:
        assert sum(index < 30 for index in chosen) == 9 and {index % 3 for index in chosen} == {2}


def test_a_moment_holds_frames_from_before_and_after_it():
    frames = [Frame("", index, np.array(index), np.array(index), index / 10) for index in range(200)]
    first, middle, last = moments(frames, {0, 100, 199})
    assert [each.neighbours for each in (first, middle, last)] == [[3], [97, 103], [196]]
    assert max(middle.earlier) < 100 < min(middle.later) and len(middle.earlier) == len(middle.later) == 6


class Scripted:
    """Gives the first person this score in the frame itself, and that one in any other."""

    threshold = 0.5

    def __init__(self, here, elsewhere):
        self.scores = {True: here, False: elsewhere}

    def find(self, grey, threshold):
        score = self.scores[grey is SCENE]
        return Detections(PEOPLE[:1].astype(np.float32), np.array([score]))[np.array([score >= threshold])]


@pytest.mark.parametrize(
    ("here", "elsewhere", "moved", "verdict"),
    [
        (0.7, 0.7, False, "person"),
        (0.4, 0.8, False, "person"),  # hidden for a moment
        (0.7, 0, False, "doubtful"),  # a flicker
        (0.4, 0.4, False, "doubtful"),
        (0.4, 0.4, True, "person"),
        (0.2, 0.2, False, "nothing"),
        (0, 0.8, True, "nothing"),
    ],
)
def test_time_and_motion_settle_doubtful_boxes(here, elsewhere, moved, verdict):
    background = SCENE.copy()
    if moved:
        left, top, right, bottom = PEOPLE[0].astype(int)
        background[top:bottom, left:right] = np.median(SCENE)
    moment = Moment(Frame("", 0, SCENE, SCENE, 0), [SCENE.copy()] * 2, [background] * 4)
    people, doubtful = label_moment(moment, Scripted(here, elsewhere))
    assert (len(people), len(doubtful)) == (verdict == "person", verdict == "doubtful")


@pytest.mark.parametrize(("elsewhere", "searched"), [(0.7, 2), (0, 3)])
def test_the_later_frame_is_searched_only_to_settle_a_dispute(elsewhere, searched):
    detector = Mock(wraps=Scripted(0.7, elsewhere), threshold=Scripted.threshold)
    label_moment(Moment(Frame("", 0, SCENE, SCENE, 0), [SCENE.copy()] * 2), detector)
    assert detector.find.call_count == searched
