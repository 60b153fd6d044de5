"""Int8 for networks of convolutions, with ranges measured on training frames."""

import logging
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx

from warmsight.datasets import read_frame
from warmsight.errors import WarmsightError
from warmsight.models.manifest import Resize
from warmsight.runtime import import_onnxruntime
from warmsight.training.export.int8_balance import correct_biases, equalise_channels, observe
from warmsight.training.export.int8_stem import rewrite_stem
from warmsight.training.training_sets import TrainingSet

CALIBRATION_FRAMES = 96
RANGE_QUANTILE = 0.85  # of the frames' own extremes; the few peaks beyond it are clipped
FRAME_RANGE = (-8, 11)  # deviations; it holds black-hot frames too
QUANTISED_OPERATIONS = ("Conv", "Relu", "Add", "Mul", "Sigmoid", "Resize", "Reshape", "Transpose")


def calibration_frames(training_sets: Sequence[TrainingSet], resize: Resize) -> list[np.ndarray]:
    """Training frames as the graph gets them, evenly from each data set."""
    frames = []
    for dataset in training_sets:
        places = np.linspace(
            0, len(dataset.train) - 1, min(CALIBRATION_FRAMES // len(training_sets), len(dataset.train))
        )
        frames += [resize.apply(read_frame(dataset.train[round(place)])) for place in places]
    return frames


def quantise(graph: bytes, frames: Sequence[np.ndarray], convolutions: int) -> bytes:
    """The joint network in int8, with a scale for each output channel.

    `convolutions` is how many the network has before its heads; finding another number is an error.
    """
    model = onnx.load_from_string(graph)
    rewrite_stem(model.graph)
    nodes = [node for node in hidden_nodes(model.graph) if node.op_type in QUANTISED_OPERATIONS]
    layers = [node for node in nodes if node.op_type == "Conv"]
    if len(layers) != convolutions:
        raise WarmsightError(
            f"int8 found {len(layers)} of the network's {convolutions} convolutions; export it as fp32"
        )
    equalise_channels(model, layers, frames)
    correct_biases(model, layers, frames)
    ranges = _ranges(model, nodes, frames)
    ranges[layers[0].input[0]] = fixed_range(*FRAME_RANGE)

    return to_int8(model, nodes, [frames[0][None, None, :64, :64]], ranges)


def hidden_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """From the first convolution up to the last ones, the heads, whose rounding would show in the results."""
    after_a_convolution: set[str] = set()
    for node in graph.node:
        if node.op_type == "Conv" or after_a_convolution.intersection(node.input):
            after_a_convolution.update(node.output)
    before_a_convolution: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type == "Conv" or before_a_convolution.intersection(node.output):
            before_a_convolution.update(node.input)
    between = after_a_convolution & before_a_convolution
    return [node for node in graph.node if between.intersection(node.output)]


def to_int8(
    model: onnx.ModelProto,
    nodes: list[onnx.NodeProto],
    batches: Iterable[np.ndarray],
    ranges: dict[str, list[dict[str, np.ndarray]]],
) -> bytes:
    """Quantise `nodes`. A tensor that is not in `ranges` gets the range that it takes on `batches`.

    Weights keep to 7 bits. Processors without VNNI add pairs of products in 16 bits, which full 8-bit
    weights would overflow; with 7 bits every processor gives the same result.
    """
    import_onnxruntime()
    from onnxruntime import quantization

    inputs = ({"frame": batch} for batch in batches)

    class Batches(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(inputs, None)

    with tempfile.TemporaryDirectory() as folder:
        quantised = Path(folder) / "int8.onnx"
        logging.disable(logging.WARNING)  # it advises steps that the export has already taken
        try:
            quantization.quantize_static(
                model,
                quantised,
                Batches(),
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


def fixed_range(low: float, high: float) -> list[dict[str, np.ndarray]]:
    return [{"rmin": np.array(low, np.float32), "rmax": np.array(high, np.float32)}]


def _ranges(
    model: onnx.ModelProto, nodes: list[onnx.NodeProto], frames: Sequence[np.ndarray]
) -> dict[str, list[dict[str, np.ndarray]]]:
    """The range of each tensor that `nodes` make."""
    rectified = {node.input[0]: node.output[0] for node in nodes if node.op_type == "Relu"}
    made = [node.output[0] for node in nodes if node.op_type not in ("Reshape", "Transpose", "Resize")]
    names = [name for name in made if name not in rectified]
    extremes = observe(model, names, frames, lambda tensor: (tensor.min(), tensor.max()))
    ranges = {
        name: fixed_range(
            np.quantile(both[:, 0], 1 - RANGE_QUANTILE), np.quantile(both[:, 1], RANGE_QUANTILE)
        )
        for name, both in extremes.items()
    }
    return ranges | {before: ranges[after] for before, after in rectified.items()}
