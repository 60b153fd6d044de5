from copy import deepcopy

import pytest
import torch
from torch import nn

from warmsight.networks.depthwise import QuickDepthwise, speed_up_depthwise
from warmsight.networks.joint import JointNetwork, JointOutput, decode
from warmsight.networks.joint_loss import JointTargets, assign, joint_losses


def targets(boxes, ignore=0.0):
    boxes = torch.tensor(boxes, dtype=torch.float32).reshape(-1, 4)
    blank = torch.zeros(2, 1, 64, 64)
    return JointTargets(boxes, torch.ones(len(boxes), dtype=torch.long), blank + ignore, blank, blank + 1)


def blank_levels():
    return [torch.zeros(2, 5, side, side, requires_grad=True) for side in (16, 8)]


@pytest.mark.parametrize(("size", "stride"), [(3, 2), (5, 1), (5, 2)])
@pytest.mark.parametrize("shape", [(12, 8), (9, 11)])
def test_quick_depthwise_has_the_gradients_of_pytorch(size, stride, shape):
    torch.manual_seed(0)
    plain = nn.Conv2d(6, 6, size, stride, size // 2, groups=6, bias=False)
    quick = deepcopy(plain)
    speed_up_depthwise(quick)
    assert isinstance(quick, QuickDepthwise)
    features = torch.randn(2, 6, *shape, requires_grad=True)
    expected, got = (
        torch.autograd.grad(each(features).sin().sum(), (features, each.weight)) for each in (plain, quick)
    )
    torch.testing.assert_close(got, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("settings", [{}, {"saliency": False}, {"feedback": "add"}])
@pytest.mark.parametrize("boxes", [[], [10, 20, 40, 100]])
def test_every_weight_gets_a_gradient(settings, boxes):
    network = JointNetwork("mobilenetv4_conv_small", 16, **settings)
    losses = joint_losses(network(torch.randn(2, 1, 128, 128)), targets(boxes))
    sum(losses.values()).backward()
    assert ("mask" in losses) == settings.get("saliency", True)
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_the_saliency_map_reaches_the_boxes():
    network = JointNetwork("mobilenetv4_conv_small", 16)
    network(torch.randn(2, 1, 64, 64)).levels[0].square().sum().backward()
    assert network.saliency_head[-1].weight.grad.abs().sum() > 0


def test_ignore_regions_carry_no_loss():
    output = JointOutput(blank_levels(), torch.zeros(2, 16, 16, 16))
    assert sum(joint_losses(output, targets([])).values()) > 1
    assert sum(joint_losses(output, targets([], ignore=1)).values()) == 0


@pytest.mark.parametrize("seed", range(10))
def test_each_person_gets_cells_of_their_own_and_near_them(seed):
    torch.manual_seed(seed)
    sizes = 3 + torch.rand(2, 2) ** 2 * torch.tensor([40, 124])
    corners = torch.tensor([[0.0, 0], [80, 0]]) + torch.rand(2, 2) * (torch.tensor([48, 128]) - sizes)
    people = torch.cat([corners, corners + sizes], dim=1)
    levels = [level.detach() for level in blank_levels()]
    boxes, logits = decode(levels)
    frames, cells, owners, _ = assign(boxes, logits, targets(people.tolist()), levels)
    assert set(owners.tolist()) == {0, 1} and set(frames.tolist()) == {1}
    assert len(set(cells.tolist())) == len(cells)
    centres = (boxes[1, cells, :2] + boxes[1, cells, 2:]) / 2
    assert ((centres - (corners + sizes / 2)[owners]).abs() <= (sizes[owners] / 2).clamp(min=13)).all()
