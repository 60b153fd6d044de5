"""Joint networks as PyTorch modules: new from a recipe, or trained from a model."""

import fnmatch
from pathlib import Path

import torch
from pydantic import ValidationError

from warmsight.errors import InputError, UsageError
from warmsight.models.manifest import describe_errors
from warmsight.models.model import Model, load_model
from warmsight.networks.joint import JointNetwork, JointPredictor
from warmsight.training.joint_recipe import JointRecipe
from warmsight.training.recipe import upgrade_stored_recipe
from warmsight.training.weights import load_weights


def load_network(model: str | Path | Model = "default") -> JointPredictor:
    """Load a shipped model, or another joint network, as a PyTorch module in evaluation mode.

    The module takes a batch of white-hot frames, (B, 1, H, W) from 0 to 255, and sees them at that size. It
    gives `boxes` (B, N, 4) as x1, y1, x2, y2 and `scores` (B, N), both before non-maximum suppression, and
    `saliency` (B, H/2, W/2). Gradients flow, and its `network` holds the bare layers.

    Args:
        model: A shipped name, a training run's folder, or an export that holds weights.

    Examples:
        >>> import torch
        >>> network = load_network("default")
        >>> boxes, scores, saliency = network(torch.zeros(2, 1, 128, 160))
        >>> tuple(boxes.shape), tuple(saliency.shape)
        ((2, 400, 4), (2, 64, 80))
    """
    model = load_model(model)
    if (kind := model.manifest.recipe.get("network")) != "joint":
        raise UsageError(f"{model.name} is a {kind} model, and not a joint network")
    try:
        recipe = JointRecipe.model_validate(upgrade_stored_recipe(model.manifest.recipe))
    except ValidationError as error:
        raise InputError(f"the model's recipe is wrong: {describe_errors(error)}", model.name) from None
    network = build_network(recipe.model_copy(update={"frozen": []}), pretrained=False)
    load_weights(network, model)
    return JointPredictor(network, recipe.has_fixed_map).eval()


def build_network(recipe: JointRecipe, pretrained: bool) -> JointNetwork:
    """With `pretrained`, the backbone has its ImageNet weights, and a companion those of its model."""
    companion = None
    if recipe.companion:
        companion = JointNetwork(recipe.companion.backbone, recipe.companion.width)
        if pretrained:
            load_weights(companion, load_model(recipe.companion.model))
    network = JointNetwork(
        recipe.backbone,
        recipe.width,
        channels=3 if recipe.input == "fused" else 1,
        saliency=recipe.saliency,
        feedback=recipe.feedback,
        pretrained=pretrained,
        normalise_features=recipe.normalise_features,
        companion=companion,
        companion_dropout=recipe.companion.dropout if recipe.companion else 0,
    )
    weights = dict(network.named_parameters())
    for pattern in recipe.frozen:
        if not (names := fnmatch.filter(weights, pattern)):
            raise UsageError(f"frozen: no weight's name fits {pattern}; one is named {next(iter(weights))}")
        for name in names:
            weights[name].requires_grad_(False)
    return network.to(memory_format=torch.channels_last)
