"""Motion and skipping, on a detector whose scores are known."""

import gc
import json
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest

from warmsight import Detections, Detector, FrameOptions, Stream
from warmsight.detection.streaming import detect_sources
from warmsight.frames.generated_scene import generate_scene
from warmsight.frames.sources import find_sources
from warmsight.reports.annotated import VideoWriter

RATE = 10
GROUND = cv2.resize(np.random.default_rng(0).integers(30, 120, (16, 60), np.uint8), (480, 128))
NOISE = np.random.default_rng(0).normal(0, 1.5, (7, 128, 160))
LAMP, FAINT, CLEAR = 185, 190, 230  # grey levels


class WarmShapes:
    """Gives a box on each warm shape. A lamp scores 0.35, a faint person 0.4 and a clear one 0.8."""

    options, threshold, calls = FrameOptions(polarity="white-hot"), 0.5, 0

    def check_shape(self, width, height, source=None):
        """Any size will do."""

    def find(self, grey, threshold=None, is_still=True):
        self.calls += 1
        shapes = cv2.connectedComponentsWithStats((grey > 165).view(np.uint8))[2][1:]
        boxes = np.array([[x, y, x + w, y + h] for x, y, w, h, _ in shapes], float).reshape(-1, 4)
        scores = np.array([(grey[y : y + h, x : x + w].mean() - 150) / 100 for x, y, w, h, _ in shapes])
        order = np.argsort(-scores)
        return Detections(boxes[order], scores[order])[scores[order] >= threshold]


def view(step, left=None, level=CLEAR, pan=0):
    scene = GROUND.copy()
    scene[5:35, 100:108] = LAMP
    if left is not None:
        scene[60:100, left : left + 14] = level
    return (scene[:, pan : pan + 160] + NOISE[step % 7]).round().astype(np.uint8)


def run(frames, detector=None, **settings):
    stream = Stream(detector or WarmShapes(), **settings)
    return [stream.push(pixels, step / RATE)[1] for step, pixels in enumerate(frames)]


def lefts(found):
    return [people.xyxy[:, 0].round().tolist() for people in found]


def faint_walker(steps=40):
    return [view(step, 10 + 3 * step, FAINT) for step in range(steps)]


@pytest.mark.parametrize("track", [False, True])
def test_a_faint_walker_is_found_by_their_motion_and_the_lamp_is_not(track):
    assert lefts(run(faint_walker(), track=track))[15:] == [[10 + 3 * step] for step in range(15, 40)]
    assert not any(lefts(run(faint_walker(), track=track, motion=False)))


@pytest.mark.parametrize("shake", [0, 2])
def test_a_lamp_keeps_its_score(shake):
    frames = [view(step, 10 + 3 * step, pan=shake * (step % 3)) for step in range(40)]
    for people, alone in zip(run(frames, threshold=0), run(frames, threshold=0, motion=False), strict=True):
        assert (people.scores[1], *people.xyxy[1]) == (alone.scores[1], *alone.xyxy[1])


@pytest.mark.parametrize("walks_in", [True, False])
def test_someone_who_stands_for_five_minutes_is_reported_throughout(walks_in):
    places = [min(3 * step, 60) if walks_in else 60 for step in range(300 * RATE)]
    detector = WarmShapes()
    found = run((view(step, left, 210) for step, left in enumerate(places)), detector, track=True)
    assert lefts(found)[1:] == [[left] for left in places[1:]]
    assert {people.track_ids[0] for people in found[1:]} == {1}
    assert 300 <= detector.calls < 330


def test_a_flicker_gains_nothing_from_motion():
    frames = [view(step, 20 * (step % 7) if step > 10 else None, FAINT) for step in range(30)]
    assert not any(lefts(run(frames)))


@pytest.mark.parametrize("rate", [0.5, 1.5, 9, 30])
def test_the_network_sees_a_quiet_camera_once_a_second_and_a_newcomer_at_once(rate):
    detector, looks = WarmShapes(), []
    stream = Stream(detector)
    for step in range(90):
        stream.push(view(step) + step // 9, step / rate)  # the level drifts, too
        looks += [step / rate] * (detector.calls - len(looks))
    assert np.diff(looks).max() <= max(1, 1 / rate) + 1e-6
    assert len(looks) <= 90 / max(int(rate), 1) + 2
    assert len(stream.push(view(90, 40) + 10, 90 / rate)[1]) == 1


def test_a_fast_pan_gives_what_single_frames_give():
    frames = [view(step, 100 + 25 * step, FAINT, pan=25 * step) for step in range(12)]
    found, alone = (run(frames, threshold=0, motion=motion) for motion in (True, False))
    assert lefts(found) == lefts(alone)
    assert all(people.scores.max() < 0.5 for people in found)


def test_unrelated_pictures_give_what_each_gives_alone():
    detector, pictures = Detector("fast", threads=1), [generate_scene(seed=seed)[0] for seed in range(8)]
    for frame, people in detector.stream(pictures, 0.2):
        alone = detector(pictures[frame.index], 0.2)
        assert np.array_equal(people.xyxy, alone.xyxy) and np.array_equal(people.scores, alone.scores)


def test_cameras_that_share_a_detector_do_not_mix():
    detector, cameras = WarmShapes(), [faint_walker(), [view(step, 70, pan=20) for step in range(40)]]
    streams = [Stream(detector, track=True) for _ in cameras]
    found = [
        [stream.push(frames[step], step / RATE)[1] for stream, frames in zip(streams, cameras, strict=True)]
        for step in range(40)
    ]
    for together, frames in zip(zip(*found, strict=True), cameras, strict=True):
        assert lefts(together) == lefts(run(frames, track=True))


def test_a_buffer_that_the_caller_fills_again_is_seen_anew():
    buffer = view(0)

    def refilled():
        for pixels in faint_walker():
            buffer[:] = pixels
            yield buffer

    assert lefts(run(refilled())) == lefts(run(faint_walker()))


def test_memory_stays_flat():
    stream, held = Stream(WarmShapes(), track=True), []
    for step in range(400):
        if step == 100:
            tracemalloc.start()
        stream.push(view(step, 3 * (step % 45)), step / RATE)
        if step in (250, 399):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 50_000


@pytest.fixture
def clip(tmp_path, monkeypatch):
    """A faint person walks, stands for three seconds and walks on, with their MOT labels."""
    monkeypatch.chdir(tmp_path)
    places = [10 + 3 * (min(step, 20) + max(step - 50, 0)) for step in range(70)]
    video = VideoWriter(tmp_path / "walk.mp4")
    for step, left in enumerate(places):
        level = FAINT + 2 * (step % 4)  # scores vary, so that each sighting counts
        video.write(cv2.cvtColor(view(0, left, level), cv2.COLOR_GRAY2BGR), step / RATE)
    video.close()
    Path("walk.gt.txt").write_text("".join(f"{n + 1},1,{left},60,14,40\n" for n, left in enumerate(places)))
    return "walk.mp4"


@pytest.mark.parametrize(("done", "workers"), [(0, 3), (5, 0), (19, 2), (37, 0), (53, 0)])
def test_a_resumed_or_threaded_job_gives_the_same_boxes(done, workers, clip):
    def boxes(**settings):
        *found, _ = detect_sources(Stream(WarmShapes(), 0.1), find_sources([clip]), **settings)
        return [(people.xyxy.tolist(), people.scores.tolist()) for _, people in found]

    assert boxes(done={clip: done}, workers=workers) == boxes()[done:]


@pytest.mark.parametrize("flags", [[], ["--no-motion"]])
def test_the_commands_use_motion_unless_told_not_to(flags, clip, cli, window_model, monkeypatch):
    monkeypatch.setattr(Detector, "find", lambda _, *given, is_still: WarmShapes().find(*given))
    options = ["--model", window_model, "--threads", 1, *flags]
    last = json.loads(cli("detect", clip, *options).out.splitlines()[-1])
    assert len(last["people"]) == (0 if flags else 1)
    scores = json.loads(cli("evaluate", clip, "--json", "--threshold", 0.6, *options).out)
    assert (scores["results"][0]["all"]["ap50"] > 0.5) == (not flags)


def test_the_saliency_command_writes_motion_maps(clip, cli):
    assert cli("saliency", clip, "--method", "motion", "--out", "maps").status == 0
    first, later = (cv2.imread(f"maps/walk/{index:06}.png", cv2.IMREAD_GRAYSCALE) for index in (0, 19))
    assert not first.any()
    assert later[62:98, 69:79].min() == 255
    assert later[:50].max() < 128
