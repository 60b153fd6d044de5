"""Changes to a float graph that make it lose less in int8 (Nagel et al. 2019)."""

from collections.abc import Callable, Sequence
from copy import deepcopy

import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array

from warmsight.runtime import Graph

WEIGHT_LEVELS = 64  # on each side of zero
POWER = 0.8  # at 1, the loud channels would come down all the way to the median


def observe(
    model: onnx.ModelProto,
    names: Sequence[str],
    frames: Sequence[np.ndarray],
    measure: Callable[[np.ndarray], object],
) -> dict[str, np.ndarray]:
    """`measure` of each named tensor, with a row for each frame."""
    model = deepcopy(model)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in set(names))
    graph = Graph(model.SerializeToString(), "the graph to quantise")
    rows = [{name: measure(outputs[name]) for name in names} for outputs in map(graph, frames)]
    return {name: np.array([row[name] for row in rows]) for name in names}


def equalise_channels(
    model: onnx.ModelProto, layers: list[onnx.NodeProto], frames: Sequence[np.ndarray]
) -> None:
    """Channels share one scale, so lower the loudest where they are made, and raise them where read.

    This is done for the residual streams, in which a few channels grow to many times the rest.
    """
    for stream in _residual_streams(model.graph):
        makers = [node for node in model.graph.node if node.output[0] in stream and node.op_type != "Add"]
        readers = [node for node in model.graph.node if stream & set(node.input) and node.op_type != "Add"]
        if not all(node in layers for node in makers + readers):
            continue
        peaks = observe(model, list(stream), frames, lambda tensor: np.abs(tensor).max(axis=(0, 2, 3)))
        peak = np.max([np.median(each, axis=0) for each in peaks.values()], axis=0)
        gains = np.minimum(np.median(peak) / peak, 1) ** POWER
        for node in makers:
            _change(model, node.input[1], times=gains[:, None, None, None])
            _change(model, node.input[2], times=gains)
        for node in readers:
            _change(model, node.input[1], times=1 / _by_input(gains, _parameter(model, node.input[1])))


def _residual_streams(graph: onnx.GraphProto) -> list[set[str]]:
    """Sets of tensors that are added to one another."""
    streams: list[set[str]] = []
    for node in graph.node:
        if node.op_type == "Add":
            tensors = {*node.input, *node.output}
            joined = [stream for stream in streams if stream & tensors]
            streams = [stream for stream in streams if stream not in joined] + [tensors.union(*joined)]
    return streams


def correct_biases(
    model: onnx.ModelProto, layers: list[onnx.NodeProto], frames: Sequence[np.ndarray]
) -> None:
    """Rounded weights shift each channel's mean; take that shift off its bias beforehand."""
    means = observe(
        model, [layer.input[0] for layer in layers], frames, lambda tensor: tensor.mean(axis=(0, 2, 3))
    )
    for layer in layers:
        weight = _parameter(model, layer.input[1])
        step = np.abs(weight).max(axis=(1, 2, 3), keepdims=True) / WEIGHT_LEVELS + 1e-20
        error = (weight / step).round() * step - weight
        shift = (error * _by_input(means[layer.input[0]].mean(axis=0), weight)).sum(axis=(1, 2, 3))
        _change(model, layer.input[2], plus=-shift)


def _by_input(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """One value for each input channel, laid out to broadcast against a convolution's weight."""
    groups = values.reshape(-1, weight.shape[1], 1, 1)
    return groups.repeat(len(weight) // len(groups), axis=0)


def _stored(model: onnx.ModelProto, name: str) -> onnx.TensorProto:
    return next(tensor for tensor in model.graph.initializer if tensor.name == name)


def _parameter(model: onnx.ModelProto, name: str) -> np.ndarray:
    return to_array(_stored(model, name))


def _change(
    model: onnx.ModelProto, name: str, times: np.ndarray | float = 1, plus: np.ndarray | float = 0
) -> None:
    changed = (_parameter(model, name) * times + plus).astype(np.float32)
    _stored(model, name).CopyFrom(from_array(changed, name))
