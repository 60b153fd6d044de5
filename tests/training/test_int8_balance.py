import io
import warnings

import numpy as np
import onnx
import pytest
import torch
from onnx.numpy_helper import from_array, to_array
from torch import nn

from warmsight import WarmsightError
from warmsight.runtime import Graph
from warmsight.training.export.int8_balance import WEIGHT_LEVELS, correct_biases, equalise_channels, observe
from warmsight.training.export.int8_calibrated import hidden_nodes, quantise

FRAMES = list(np.random.default_rng(0).integers(0, 256, (3, 16, 16), np.uint8))


class LoudChannel(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.inner, self.head = nn.Conv2d(1, 8, 1), nn.Conv2d(8, 8, 1), nn.Conv2d(8, 2, 1)
        self.stem.weight.data[0] = 100

    def forward(self, frame):
        stream = self.stem(frame.float() / 255)
        return self.head(stream + self.inner(stream)).sigmoid()


@pytest.fixture
def model():
    torch.manual_seed(0)
    graph, frame = io.BytesIO(), torch.from_numpy(FRAMES[0][None, None])
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            LoudChannel(), frame, graph, input_names=["frame"], output_names=["out"], dynamo=False
        )
    return onnx.load_from_string(graph.getvalue())


def convolutions(model):
    return [node for node in model.graph.node if node.op_type == "Conv"]


def channel_peaks(model, layer):
    peaks = observe(model, layer.output, FRAMES, lambda tensor: np.abs(tensor).max(axis=(0, 2, 3)))
    return peaks[layer.output[0]].max(axis=0)


def test_equalising_lowers_a_loud_channel_and_changes_no_result(model):
    layers = convolutions(model)
    before, loud = Graph(model.SerializeToString(), "before")(FRAMES[0]), channel_peaks(model, layers[0])[0]
    equalise_channels(model, layers, FRAMES)
    assert channel_peaks(model, layers[0])[0] < 0.6 * loud
    np.testing.assert_allclose(
        Graph(model.SerializeToString(), "after")(FRAMES[0])["out"], before["out"], atol=1e-4
    )


def test_a_corrected_bias_cancels_the_shift_of_rounded_weights(model):
    layer = convolutions(model)[1]

    def means():
        return observe(model, layer.output, FRAMES, lambda tensor: tensor.mean(axis=(0, 2, 3)))[
            layer.output[0]
        ].mean(axis=0)

    exact = means()
    correct_biases(model, [layer], FRAMES)
    assert np.abs(means() - exact).max() > 0.01
    (stored,) = (tensor for tensor in model.graph.initializer if tensor.name == layer.input[1])
    step = np.abs(to_array(stored)).max(axis=1, keepdims=True) / WEIGHT_LEVELS
    stored.CopyFrom(from_array((to_array(stored) / step).round() * step, stored.name))
    np.testing.assert_allclose(means(), exact, atol=1e-3)


def test_nodes_are_picked_by_structure_and_counted(model):
    for node in model.graph.node:
        node.name = ""
    assert [node.op_type for node in hidden_nodes(model.graph)] == ["Conv", "Conv", "Add"]
    with pytest.raises(WarmsightError, match="found 2 of the network's 3"):
        quantise(model.SerializeToString(), FRAMES, convolutions=3)
