import os

import onnx
import pytest

from warmsight import Detector, UsageError, runtime
from warmsight.boxes import iou_matrix
from warmsight.frames.generated_scene import generate_scene

QUANTISED_AS_IT_RUNS = """
<ir_version: 9, opset_import: ["" : 17]>
dynamic (uint8[1, 1, H, W] frame) => (uint8[1, 1, H, W] levels) {
    pixels = Cast<to = 1>(frame)
    levels, scale, zero = DynamicQuantizeLinear(pixels)
}
"""


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "150000 100000"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000"}, 3),
    ],
)
def test_a_containers_quota_limits_the_cores(files, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(runtime, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert runtime.available_cores() == cores


def test_cuda_is_given_an_int8_models_layers_in_float(tmp_path, monkeypatch):
    """The CPU stands in for CUDA."""
    frame = generate_scene()[0]
    expected = Detector(threads=1)(frame)
    onnxruntime = runtime.import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "as-run.onnx")
    monkeypatch.setattr(onnxruntime, "SessionOptions", lambda: options)
    monkeypatch.setattr(runtime, "CUDA", "CPUExecutionProvider")
    found = Detector(threads=1)(frame)
    assert len(found) == len(expected) > 0
    assert iou_matrix(expected.xyxy, found.xyxy).max(axis=1).min() > 0.85
    layers = {node.op_type for node in onnx.load(tmp_path / "as-run.onnx").graph.node}
    assert "Conv" in layers and not any(layer.startswith("QLinear") for layer in layers)


def test_cuda_refuses_int8_that_cannot_fold_to_float(monkeypatch):
    graph = onnx.parser.parse_model(QUANTISED_AS_IT_RUNS).SerializeToString()
    assert runtime.Graph(graph, "large").outputs == ["levels"]
    monkeypatch.setattr(runtime.import_onnxruntime(), "get_available_providers", lambda: [runtime.CUDA])
    with pytest.raises(UsageError, match="export MODEL --precision fp32"):
        runtime.Graph(graph, "large", device="cuda")
