"""The joint network's graph in int8."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_attribute, make_node
from onnx.numpy_helper import from_array, to_array

from warmsight.models.manifest import Resize
from warmsight.models.runtime import Graph, import_onnxruntime
from warmsight.training.inputs import read_frame
from warmsight.training.sources import Source

CALIBRATION_FRAMES = 96
RANGE_QUANTILE = 0.9  # of the frames' own extremes; the few frames beyond it are clipped
FLOAT_PARTS = ("score_heads", "box_heads", "/network/Concat")  # rounding here would show in the results


def calibration_frames(sources: Sequence[Source], resize: Resize) -> list[np.ndarray]:
    """Training frames as the graph gets them, evenly from each data set, and every eighth inverted."""
    frames = []
    for source in sources:
        places = np.linspace(
            0, len(source.train) - 1, min(CALIBRATION_FRAMES // len(sources), len(source.train))
        )
        frames += [resize.apply(read_frame(source.train[round(place)])) for place in places]
    return [255 - frame if index % 8 == 7 else frame for index, frame in enumerate(frames)]


def quantise(graph: bytes, frames: Sequence[np.ndarray]) -> bytes:
    """Static quantisation with a scale for each output channel.

    Weights keep to 7 bits. Processors without VNNI add pairs of products in 16 bits, which full 8-bit
    weights would overflow; with 7 bits every processor gives the same result.
    """
    import_onnxruntime()
    from onnxruntime import quantization

    model = onnx.load_from_string(graph)
    widen_stem(model.graph)
    graph = model.SerializeToString()
    nodes = [
        node
        for node in model.graph.node
        if node.name.startswith("/network/")
        and node.op_type in ("Conv", "Relu", "Add", "Mul", "Sigmoid", "Resize", "Reshape", "Transpose")
        and not any(part in node.name for part in FLOAT_PARTS)
    ]
    ranges = _ranges(model, nodes, frames)

    class OneFrame(quantization.CalibrationDataReader):
        """The library insists on calibrating, though every range is given."""

        batches = iter([{"frame": frames[0][None, None, :64, :64]}])

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.batches, None)

    with tempfile.TemporaryDirectory() as folder:
        quantised = Path(folder) / "int8.onnx"
        logging.disable(logging.WARNING)  # it advises steps that the export has already taken
        try:
            quantization.quantize_static(
                onnx.load_from_string(graph),
                quantised,
                OneFrame(),
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QInt8,
                nodes_to_quantize=[node.name for node in nodes],
                extra_options={"TensorQuantOverrides": ranges},
            )
        finally:
            logging.disable(logging.NOTSET)
        return quantised.read_bytes()


def widen_stem(graph: onnx.GraphProto) -> None:
    """Rewrite the first convolution to read four neighbouring pixels as four channels.

    ONNX Runtime's quick int8 kernels need channels in fours; on one channel this layer takes a quarter of the
    whole time. With the channels last, as those kernels keep them, the reshapes here move no data.
    """
    place, stem = next((place, node) for place, node in enumerate(graph.node) if node.op_type == "Conv")
    rectifier = next(node for node in graph.node if stem.output[0] in node.input)
    stored = {tensor.name: tensor for tensor in graph.initializer}
    weight, bias = (to_array(stored[name]) for name in stem.input[1:])
    if weight.shape[1:] != (1, 3, 3) or rectifier.op_type != "Relu":
        return
    # Of the pixels 4x-4 to 4x+3, output column 2x reads the 4th to 6th, and column 2x+1 the 6th to 8th.
    wide = np.concatenate([np.pad(weight[:, 0], [(0, 0), (0, 0), sides]) for sides in ((3, 2), (5, 0))])
    constants = {
        "stem_weight": wide.reshape(-1, 3, 2, 4).transpose(0, 3, 1, 2),
        "stem_bias": np.tile(bias, 2),
        "stem_rows": np.array([0, 0, -1, 4]),
        "stem_columns": np.array([0, 0, -1, len(bias)]),
    }
    steps: list[tuple[str, list[str], dict[str, list[int]]]] = [
        ("Transpose", [], {"perm": [0, 2, 3, 1]}),
        ("Reshape", ["stem_rows"], {}),
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
        (
            "Conv",
            ["stem_weight", "stem_bias"],
            {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 1, 1, 0]},
        ),
        ("Relu", [], {}),
        ("Transpose", [], {"perm": [0, 2, 3, 1]}),
        ("Reshape", ["stem_columns"], {}),
        ("Transpose", [], {"perm": [0, 3, 1, 2]}),
    ]
    tensors = [stem.input[0], *(f"stem_{index}" for index in range(1, len(steps))), rectifier.output[0]]
    for name in stem.input[1:]:
        graph.initializer.remove(stored[name])
    graph.initializer.extend(from_array(value, name) for name, value in constants.items())
    graph.node.remove(rectifier)
    graph.node.remove(stem)
    for index, (kind, inputs, attributes) in enumerate(steps):
        node = make_node(kind, [tensors[index], *inputs], [tensors[index + 1]], f"/network/stem/{index}")
        node.attribute.extend(make_attribute(*each) for each in attributes.items())
        graph.node.insert(place + index, node)


def _ranges(
    model: onnx.ModelProto, nodes: list[onnx.NodeProto], frames: Sequence[np.ndarray]
) -> dict[str, list[dict[str, np.ndarray]]]:
    """The range of each tensor that `nodes` make, and of the standardised frame. Changes `model`."""
    rectified = {node.input[0]: node.output[0] for node in nodes if node.op_type == "Relu"}
    made = [node.output[0] for node in nodes if node.op_type not in ("Reshape", "Transpose", "Resize")]
    names = [nodes[0].input[0], *(name for name in made if name not in rectified)]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    graph = Graph(model.SerializeToString(), "the graph to quantise")
    extremes = [[(out[name].min(), out[name].max()) for name in names] for out in map(graph, frames)]
    lows, highs = np.moveaxis(np.array(extremes), 2, 0)
    lows, highs = np.quantile(lows, 1 - RANGE_QUANTILE, axis=0), np.quantile(highs, RANGE_QUANTILE, axis=0)
    ranges = {
        name: [{"rmin": np.array(low, np.float32), "rmax": np.array(high, np.float32)}]
        for name, low, high in zip(names, lows, highs, strict=True)
    }
    return ranges | {before: ranges[after] for before, after in rectified.items()}
