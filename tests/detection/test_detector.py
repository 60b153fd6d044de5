import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest

from warmsight import Detector, InputError, UsageError
from warmsight.detection.batches import BatchDetector
from warmsight.frames.generated_scene import generate_scene
from warmsight.models.manifest import Stages, StaticSaliencyStage
from warmsight.saliency.pipeline import SaliencyMaker


@pytest.mark.parametrize("scale", [1, 10])
def test_boxes_and_saliency_come_in_the_source_s_pixels(scale, window_detector, figures):
    frame = cv2.resize(figures(10), None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    people = window_detector(frame)
    assert (people.xyxy / scale).tolist() == [[10, 30, 26, 70]]
    assert people.saliency.shape == frame.shape


def test_a_blank_frame_holds_nobody(window_detector):
    people = window_detector(np.full((96, 128), 255, np.uint8), threshold=0)
    assert len(people) == 0
    assert np.array_equal(people.saliency, np.zeros((96, 128)))


def test_wrong_calls_are_refused(window_detector, figures):
    with pytest.raises(InputError, match="too narrow"):
        window_detector(np.zeros((12, 20_000), np.uint8))
    with pytest.raises(UsageError, match="threshold"):
        window_detector(figures(), 50)
    with pytest.raises(InputError, match="NoneType"):  # what cv2.imread gives for a missing file
        list(window_detector.stream([None, figures()]))


@pytest.mark.parametrize("kind", ["saliency", "fused"])
def test_a_saliency_stage_feeds_the_detector(kind, window_detector, figures):
    model, frame = window_detector.model, figures(40)
    stage = model.manifest.stages.detector.model_copy(update={"input": kind})
    stages = Stages(saliency=StaticSaliencyStage(method="fine-grained"), detector=stage)
    people = Detector(replace(model, manifest=model.manifest.model_copy(update={"stages": stages})))(frame)
    saliency = SaliencyMaker("fine-grained")(frame)
    assert np.array_equal(people.saliency, saliency)
    seen = saliency if kind == "saliency" else (saliency + 2 * (frame / 255)) / 3
    best = cv2.blur(seen, (16, 40)).max()
    assert people.scores.max(initial=0.7) == pytest.approx(max(best, 0.7), abs=0.01)


def test_threads_share_a_detector(window_detector, figures):
    frames = [cv2.applyColorMap(figures(left), cv2.COLORMAP_TURBO) for left in range(5, 100, 4)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(window_detector, frames))
    assert [people.xyxy[0, 0] for people in found] == list(range(5, 100, 4))


def test_stream_takes_arrays_without_reading_ahead(window_detector, figures):
    frames = iter([figures(10), figures(13), figures(16)])
    stream = window_detector.stream(frames, track=True)
    assert [next(stream)[1].track_ids.tolist() for _ in range(2)] == [[1], [1]]
    assert len(list(frames)) == 1


def test_stream_does_the_rest_and_then_names_a_bad_file(window_detector, footage):
    Path("frames/b.png").write_bytes(b"")
    seen = []
    with pytest.raises(InputError, match=r"b\.png: the file is empty"):
        seen.extend((frame.source, frame.time) for frame, _ in window_detector.stream(["frames", "gate.mp4"]))
    assert seen[:4] == [("frames/a.png", None), ("frames/c.png", None), ("gate.mp4", 0), ("gate.mp4", 0.1)]


def test_batches_give_what_detect_gives(detect, window_model):
    paths = ["frames", "gate.mp4", "gone.png"]
    columns = BatchDetector(window_model)({"path": np.array(paths)})
    assert "".join(columns["lines"]) == detect(*paths).out
    assert [bool(error) for error in columns["error"]] == [False, False, True]


@pytest.mark.skipif(not find_spec("ray"), reason="needs Ray, which is optional")
def test_the_documented_ray_example_gives_what_detect_gives(cli, footage):
    manual = (Path(__file__).parents[2] / "docs" / "detecting.md").read_text()
    example = manual.split("```py\n")[1].split("```")[0]
    example += 'assert ray.util.get_node_ip_address() == "127.0.0.1"'
    cv2.imwrite("frames/scene.png", generate_scene()[0])
    Path("ray_bootstrap_config.yaml").write_text("{}")  # in HOME, it keeps Ray from asking cloud addresses
    local = {**os.environ, "HOME": str(footage), "RAY_ADDRESS": "local"}
    subprocess.run([sys.executable, "-c", example], env=local, check=True, timeout=500)
    expected = cli("detect", footage.resolve() / "frames", "--threshold", 0.3, "--threads", 1).out
    assert sorted(Path("ray-people.jsonl").read_text().splitlines()) == expected.splitlines()
    assert '"score"' in expected
