"""Int8 for networks whose work is in linear layers, such as ConvNeXt.

These layers measure their input's range on each frame, so nothing is calibrated. Every weight stays in the
graph under its own name, and training can go on from the graph alone: a large model is stored once.
"""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

from warmsight.training.weights import CODES, STEPS

LEVELS = {2: 64, 4: 127}  # on each side of zero, by a weight's axes; 7 bits cannot overflow without VNNI
FEWEST_WEIGHTS = 8192  # a smaller layer stays in float


def quantise_linear(graph: bytes) -> bytes:
    """`graph` must have been traced without folding. Convolutions are stored in 8 bits and run in float."""
    model = onnx.load_from_string(graph)
    large = {
        tensor.name: to_array(tensor)
        for tensor in model.graph.initializer
        if len(tensor.dims) in (2, 4) and tensor.dims[1] > 1 and np.prod(tensor.dims) >= FEWEST_WEIGHTS
    }
    stored = [tensor for tensor in model.graph.initializer if tensor.name not in large]
    nodes: list[onnx.NodeProto] = []
    for name, weight in large.items():
        largest = np.abs(weight).max(axis=tuple(range(1, weight.ndim)), keepdims=True)
        steps = largest / LEVELS[weight.ndim] + 1e-20
        codes = (weight / steps).round().astype(np.int8)
        if weight.ndim == 2:
            codes, steps = codes.T, steps.ravel()
        else:
            nodes += _unpacked(name)
        stored += [from_array(codes, name + CODES), from_array(steps, name + STEPS)]

    transposed = {}
    for node in model.graph.node:
        if node.op_type == "Transpose" and node.input[0] in large:
            transposed[node.output[0]] = node.input[0]
        elif node.op_type == "MatMul" and node.input[1] in transposed:
            nodes += _integer_product(node.input[0], transposed[node.input[1]], node.output[0])
        else:
            nodes.append(node)
    rebuilt = onnx.helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, stored)
    model.graph.CopyFrom(rebuilt)
    return model.SerializeToString()


def _unpacked(name: str) -> Iterator[onnx.NodeProto]:
    """ONNX Runtime works these out once, as it loads the graph."""
    yield make_node("Cast", [name + CODES], [f"{name}:float"], to=onnx.TensorProto.FLOAT)
    yield make_node("Mul", [f"{name}:float", name + STEPS], [name])


def _integer_product(features: str, weight: str, product: str) -> Iterator[onnx.NodeProto]:
    """The pattern that ONNX Runtime fuses into one kernel."""
    codes, step, zero, sums, floats, steps = (f"{product}:{index}" for index in range(6))
    yield make_node("DynamicQuantizeLinear", [features], [codes, step, zero])
    yield make_node("MatMulInteger", [codes, weight + CODES, zero], [sums])
    yield make_node("Cast", [sums], [floats], to=onnx.TensorProto.FLOAT)
    yield make_node("Mul", [step, weight + STEPS], [steps])
    yield make_node("Mul", [floats, steps], [product])
