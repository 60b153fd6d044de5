"""A network's weights, to and from the files of a model or a run."""

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from warmsight.errors import InputError, UsageError
from warmsight.models.manifest import DetectorStage, LearnedSaliencyStage
from warmsight.models.model import Model
from warmsight.training.int8_linear import weights_in_graph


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
