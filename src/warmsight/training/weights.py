"""A network's weights, to and from the files of a model or a run."""

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx.numpy_helper import to_array
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from warmsight.errors import InputError, UsageError
from warmsight.models.manifest import DetectorStage, LearnedSaliencyStage
from warmsight.models.model import Model

PREFIX = "network."  # of a weight's name in the graph
CODES, STEPS = ":codes", ":steps"  # suffixes of an int8 weight's integers, and of their scale


def load_weights(network: nn.Module, model: Model) -> None:
    """Fill `network` from the model's last stage."""
    stage = last_stage(model)
    if stage.weights is None:
        raise UsageError(f"{model.name} holds a graph and no trainable weights; use its run or a .zip export")
    content = model.read(stage.weights)
    weights = (
        weights_in_graph(content, model.name)
        if stage.weights == stage.graph
        else deserialise(content, model.name)
    )
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise UsageError(
            f"the weights of {model.name} do not fit the recipe's network; see its manifest"
        ) from None


def last_stage(model: Model) -> DetectorStage | LearnedSaliencyStage:
    stage = model.manifest.stages.detector or model.manifest.stages.saliency
    if not isinstance(stage, DetectorStage | LearnedSaliencyStage):
        raise InputError("the model has no network", model.name)
    return stage


def serialise(tensors: dict[str, Tensor]) -> bytes:
    plain = torch.contiguous_format
    return save(
        {name: value.detach().to("cpu", copy=True, memory_format=plain) for name, value in tensors.items()}
    )


def deserialise(content: bytes, name: str) -> dict[str, Tensor]:
    try:
        return load(content)
    except SafetensorError as error:
        raise InputError(f"the weights are damaged ({error})", name) from None


def weights_in_graph(graph: bytes, model_name: str) -> dict[str, Tensor]:
    """The network's weights by name, as near as 8 bits keep them."""
    try:
        content = onnx.load_from_string(graph).graph
    except DecodeError as error:
        raise InputError(f"the weights are damaged ({error})", model_name) from None
    inside = (tensor for tensor in content.initializer if not tensor.external_data)  # never another file
    arrays = {tensor.name: to_array(tensor) for tensor in inside}
    for name in [name.removesuffix(CODES) for name in arrays if name.endswith(CODES)]:
        weight = arrays.pop(name + CODES) * arrays.pop(name + STEPS)
        arrays[name] = weight.T if weight.ndim == 2 else weight
    for node in content.node:
        if node.op_type == "Identity" and node.input[0] in arrays:  # tracing stores equal weights once
            arrays[node.output[0]] = arrays[node.input[0]]
    return {
        name.removeprefix(PREFIX): torch.tensor(each)
        for name, each in arrays.items()
        if name.startswith(PREFIX)
    }
