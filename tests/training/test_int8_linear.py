import numpy as np
import pytest
import torch

from warmsight.errors import InputError
from warmsight.frames.generated_scene import generate_scene
from warmsight.runtime import Graph
from warmsight.training.export.int8_linear import quantise_linear
from warmsight.training.export.tracing import trace_graph
from warmsight.training.in_memory_model import TorchGraph
from warmsight.training.tasks import load_recipe
from warmsight.training.tasks.joint import JointTask
from warmsight.training.weights import weights_in_graph


@pytest.fixture(scope="module")
def small():
    torch.manual_seed(0)
    task = JointTask(load_recipe("accurate", {"backbone": "test_convnext2", "width": 32}))
    network = task.build_network(pretrained=False).eval()
    for name, weight in network.named_parameters():
        if name.endswith("gamma"):  # it starts so small that the linear layers would not count
            torch.nn.init.ones_(weight)
    return task, network, quantise_linear(trace_graph(task, network, fold=False))


def test_the_graph_gives_back_every_weight_and_computes_what_they_do(small):
    task, network, graph = small
    weights = weights_in_graph(graph, "small")
    recovered = task.build_network(pretrained=False)
    recovered.load_state_dict(weights)
    for name, weight in network.named_parameters():
        assert (weights[name] - weight).abs().max() <= weight.abs().max() / 127
    assert len(graph) < 2 * sum(weight.numel() for weight in network.parameters())

    frame = generate_scene(160, 128)[0]
    expected, got = TorchGraph(task, recovered)(frame), Graph(graph, "small")(frame)
    np.testing.assert_allclose(got["boxes"], expected["boxes"], atol=0.1)
    assert b"MatMulInteger" in graph


def test_damaged_weights_are_named(small):
    with pytest.raises(InputError, match="damaged"):
        weights_in_graph(small[2][:5000], "small")
