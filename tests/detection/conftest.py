import cv2
import numpy as np
import pytest
from onnx import parser

from warmsight import Detector
from warmsight.models.manifest import DetectorStage, Manifest, Resize, Stages
from warmsight.models.model import Model
from warmsight.reports.annotated import VideoWriter

# Gives a box wherever a 16×40 window is bright, so that tests do not depend on trained weights.
BRIGHT_WINDOWS = """
<ir_version: 9, opset_import: ["" : 17]>
windows (uint8[1, C, H, W] frame) => (float[N, 4] boxes, float[N] scores, float[H, W] saliency) {
    white = Constant<value = float {255}>()
    bright = Constant<value = float {0.7}>()
    size = Constant<value = float[4] {0, 0, 16, 40}>()
    columns = Constant<value = int64[4] {3, 2, 3, 2}>()
    pixels = Cast<to = 1>(frame)
    scaled = Div(pixels, white)
    level = ReduceMean<axes = [1]>(scaled)
    saliency = Squeeze(level)
    means = AveragePool<kernel_shape = [40, 16]>(level)
    chosen = Greater(means, bright)
    found = NonZero(chosen)
    places = Transpose(found)
    scores = GatherND(means, places)
    corners = Gather<axis = 1>(places, columns)
    float_corners = Cast<to = 1>(corners)
    boxes = Add(float_corners, size)
}
"""


@pytest.fixture(scope="session")
def window_model(tmp_path_factory):
    stage = DetectorStage(weights=None, resize=Resize(min_short_side=96, max_short_side=96), nms_iou=0.1)
    files = {stage.graph: parser.parse_model(BRIGHT_WINDOWS).SerializeToString()}
    folder = tmp_path_factory.mktemp("windows")
    Model("windows", Manifest(stages=Stages(detector=stage)), files.__getitem__).save_folder(folder)
    return folder


@pytest.fixture(scope="session")
def window_detector(window_model):
    return Detector(window_model, threads=1)


@pytest.fixture(scope="session")
def figures():
    """Makes a 128×96 frame with a bright figure, 16×40 and 30 from the top, at each given left edge."""

    def make(*lefts):
        frame = np.linspace(20, 60, 96).astype(np.uint8)[:, None].repeat(128, axis=1)
        for left in lefts:
            frame[30:70, left : left + 16] = 230
        return frame

    return make


@pytest.fixture
def footage(tmp_path, monkeypatch, figures):
    """The working folder, with three images in `frames` and a video of one walker, `gate.mp4`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "frames").mkdir()
    for name, lefts in {"a": [10], "b": [], "c": [20, 80]}.items():
        cv2.imwrite(f"frames/{name}.png", figures(*lefts))
    video = VideoWriter(tmp_path / "gate.mp4")
    for index in range(20):
        video.write(cv2.cvtColor(figures(10 + 3 * index), cv2.COLOR_GRAY2BGR), index / 10)
    video.close()
    return tmp_path


@pytest.fixture
def detect(cli, window_model, footage):
    return lambda *arguments: cli("detect", *arguments, "--model", window_model)
