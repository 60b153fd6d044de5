import numpy as np
import onnx
import pytest

from warmsight import Detector, WarmsightError
from warmsight.boxes import iou_matrix
from warmsight.frames.generated_scene import generate_scene
from warmsight.models.model import load_model
from warmsight.runtime import Graph, import_onnxruntime
from warmsight.training.export.int8_stem import rewrite_stem
from warmsight.training.export.tracing import check_graph
from warmsight.training.tasks import load_recipe
from warmsight.training.tasks.joint import JointTask

FRAME = generate_scene(160, 128)[0]


@pytest.mark.parametrize("name", ["model.zip", "model.onnx"])
def test_an_export_gives_the_boxes_of_its_run(cli, run, tmp_path, name):
    assert "agrees with PyTorch" in cli("export", run, "--out", tmp_path / name).err
    np.testing.assert_array_equal(Detector(tmp_path / name)(FRAME, 0.1).xyxy, Detector(run)(FRAME, 0.1).xyxy)
    assert cli("export", run, "--out", tmp_path / name).status == 2


@pytest.mark.parametrize("shape", [(1, 1), (60, 80), (171, 213)])
def test_the_graph_runs_on_its_own_at_any_size(shape):
    session = import_onnxruntime().InferenceSession(load_model("default").read("detector.onnx"))
    boxes, scores, saliency = session.run(None, {"frame": np.zeros((1, 1, *shape), np.uint8)})
    assert boxes.shape == (len(scores), 4) and scores.max() < 0.3
    assert saliency.shape == ((shape[0] + 1) // 2, (shape[1] + 1) // 2)


def test_the_check_catches_other_weights(run, tiny):
    task = JointTask(load_recipe(tiny))
    with pytest.raises(WarmsightError, match="differs from PyTorch"):
        check_graph(task, task.build_network(pretrained=False), load_model(run).read("detector.onnx"))


def test_the_rewritten_stem_changes_no_result(run):
    graph = onnx.load(run / "model/detector.onnx")
    before = Graph(graph.SerializeToString(), "before")(FRAME)
    rewrite_stem(graph.graph)
    assert any(node.name.startswith("stem/") for node in graph.graph.node)
    np.testing.assert_allclose(
        Graph(graph.SerializeToString(), "after")(FRAME)["scores"], before["scores"], atol=1e-4
    )


def test_int8_finds_the_same_people_and_cannot_saturate(cli, scenes, tmp_path):
    out = tmp_path / "int8.onnx"
    assert cli("export", "default", "--out", out, "--precision", "int8").status == 2
    assert cli("export", "default", "--out", out, "--precision", "int8", "--calibrate", scenes).status == 0
    assert load_model(out).manifest.stages.detector.precision == "int8"
    assert iou_matrix(Detector()(FRAME).xyxy, Detector(out)(FRAME, 0.1).xyxy).max(axis=1).min() > 0.7

    tensors = [onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(out).graph.initializer]
    largest = max(np.abs(tensor.astype(int)).max() for tensor in tensors if tensor.dtype == np.int8)
    assert 2 * 255 * largest < 2**15  # the sum of two products, as processors without VNNI form it
