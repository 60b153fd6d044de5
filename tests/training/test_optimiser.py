import pytest
import torch
from torch import nn

from warmsight.errors import UsageError
from warmsight.training.muon import Muon
from warmsight.training.tasks import load_recipe
from warmsight.training.tasks.joint import JointTask


def changes_in_one_step(network, optimiser, loss):
    before = {name: weight.detach().clone() for name, weight in network.named_parameters()}
    loss.backward()
    optimiser.step()
    return {name: weight.detach() - before[name] for name, weight in network.named_parameters()}


def test_linear_layers_get_an_orthogonal_update_and_frozen_or_unused_ones_none():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(32, 32, 1), nn.Flatten(), nn.Linear(32, 24), nn.Linear(24, 24))
    network[0].requires_grad_(False)
    optimiser = Muon(network, 0.01, weight_decay=0)
    loss = (network[:3](torch.randn(256, 32, 1, 1)) - torch.randn(256, 24)).square().mean()
    changes = changes_in_one_step(network, optimiser, loss)
    strengths = torch.linalg.svdvals(changes["2.weight"])
    assert strengths.max() < 2 * strengths.min()
    assert changes["2.bias"].abs().min() > 0
    assert not changes["0.weight"].any() and not changes["3.weight"].any()


def test_the_backbone_learns_at_its_own_rate_and_frozen_parts_not_at_all():
    torch.manual_seed(0)
    task = JointTask(load_recipe("accurate", {"weight_decay": 0}))
    network = task.build_network(pretrained=False)
    loss = sum(level.square().sum() for level in network(torch.randn(2, 1, 64, 64)).levels)
    changes = changes_in_one_step(network, task.optimiser(network), loss)
    rate = task.recipe.learning_rate  # AdamW's first step is as long as its rate
    assert changes["score_heads.0.bias"].abs().max() == pytest.approx(rate, rel=0.01)
    downsampling = changes["backbone.stages_2.downsample.1.weight"]
    assert downsampling.abs().max() == pytest.approx(rate * task.recipe.backbone_rate, rel=0.01)
    frozen = [
        name for name in changes if "conv_dw" in name or name.startswith(("backbone.stem", "companion"))
    ]
    assert not any(changes[name].any() for name in frozen)


def test_a_pattern_that_freezes_nothing_is_an_error():
    with pytest.raises(UsageError, match="no weight's name fits stem"):
        JointTask(load_recipe("joint", {"frozen": ["stem"]})).build_network(pretrained=False)
