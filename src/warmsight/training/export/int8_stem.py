"""The first convolution, rewritten to be quick in int8. Its result is the same.

ONNX Runtime's fast int8 kernels need channels in fours, and on one channel this layer takes a quarter of the
whole time. So four neighbouring pixels become four channels. With the channels last, as those kernels keep
them, the reshapes move no data.
"""

from typing import Any

import numpy as np
import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array


def rewrite_stem(graph: onnx.GraphProto) -> None:
    """Changes nothing unless the graph starts with a 3×3 convolution and a ReLU."""
    place, stem = next((place, node) for place, node in enumerate(graph.node) if node.op_type == "Conv")
    rectifier = next(node for node in graph.node if stem.output[0] in node.input)
    stored = {tensor.name: tensor for tensor in graph.initializer}
    weight, bias = (to_array(stored[name]) for name in stem.input[1:])
    if weight.shape[1:] != (1, 3, 3) or rectifier.op_type != "Relu":
        return
    # Of the pixels 4x-4 to 4x+3, output column 2x reads the 4th to 6th, and column 2x+1 the 6th to 8th.
    wide = np.concatenate([np.pad(weight[:, 0], [(0, 0), (0, 0), sides]) for sides in ((3, 2), (5, 0))])
    constants = {
        "stem_as_fours": np.array([0, 0, -1, 4]),
        "stem_weight": wide.reshape(-1, 3, 2, 4).transpose(0, 3, 1, 2),
        "stem_bias": np.tile(bias, 2),
        "stem_as_columns": np.array([0, 0, -1, len(bias)]),
    }
    window: dict[str, Any] = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 1, 1, 0]}
    nodes = [
        make_node("Transpose", [stem.input[0]], ["stem_1"], perm=[0, 2, 3, 1]),
        make_node("Reshape", ["stem_1", "stem_as_fours"], ["stem_2"]),
        make_node("Transpose", ["stem_2"], ["stem_3"], perm=[0, 3, 1, 2]),
        make_node("Conv", ["stem_3", "stem_weight", "stem_bias"], ["stem_4"], **window),
        make_node("Relu", ["stem_4"], ["stem_5"]),
        make_node("Transpose", ["stem_5"], ["stem_6"], perm=[0, 2, 3, 1]),
        make_node("Reshape", ["stem_6", "stem_as_columns"], ["stem_7"]),
        make_node("Transpose", ["stem_7"], rectifier.output, perm=[0, 3, 1, 2]),
    ]
    for name in stem.input[1:]:
        graph.initializer.remove(stored[name])
    graph.initializer.extend(from_array(value, name) for name, value in constants.items())
    graph.node.remove(rectifier)
    graph.node.remove(stem)
    for index, node in enumerate(nodes):
        node.name = f"stem/{index}"
        graph.node.insert(place + index, node)
