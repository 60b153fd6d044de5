from copy import deepcopy

import pytest
import torch
from torch import nn

from warmsight.networks.depthwise import QuickDepthwise, speed_up_depthwise
from warmsight.networks.joint import MAP_SCALE, JointGraph, JointNetwork, JointOutput, JointPredictor, decode
from warmsight.networks.joint_loss import JointTargets, LossWeights, assign, distillation_loss, joint_losses

WEIGHTS = LossWeights(2, 2, 3, 0.5)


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
    losses = joint_losses(network(torch.randn(2, 1, 128, 128)), targets(boxes), WEIGHTS)
    sum(losses.values()).backward()
    assert ("mask" in losses) == settings.get("saliency", True)
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


def test_the_saliency_map_reaches_the_boxes():
    network = JointNetwork("mobilenetv4_conv_small", 16)
    network(torch.randn(2, 1, 64, 64)).levels[0].square().sum().backward()
    assert network.saliency_head[-1].weight.grad.abs().sum() > 0


def test_ignore_regions_carry_no_loss():
    output = JointOutput(blank_levels(), torch.zeros(2, 16, 16, 16))
    assert sum(joint_losses(output, targets([]), WEIGHTS).values()) > 1
    assert sum(joint_losses(output, targets([], ignore=1), WEIGHTS).values()) == 0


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


def test_a_companion_lends_its_features_and_never_changes():
    companion = JointNetwork("mobilenetv4_conv_small", 16)
    network = JointNetwork("mobilenetv4_conv_small", 16, companion=companion).train()
    before = deepcopy(companion.state_dict())
    network(torch.randn(2, 1, 64, 64)).levels[0].square().sum().backward()
    assert network.from_companion[0][0].weight.grad.abs().sum() > 0
    assert all(weight.grad is None for weight in companion.parameters())
    torch.testing.assert_close(companion.state_dict(), before)


def test_distilling_draws_the_first_frames_to_the_teacher():
    torch.manual_seed(0)
    teacher = JointOutput([torch.randn(1, 5, side, side) / 2 for side in (16, 8)], torch.randn(1, 16, 16, 16))
    student = JointOutput(blank_levels(), torch.zeros(2, 16, 16, 16, requires_grad=True))
    optimiser = torch.optim.Adam([*student.levels, student.mask_logits], 0.05)
    for _ in range(150):
        optimiser.zero_grad()
        distillation_loss(student, teacher, WEIGHTS).backward()
        optimiser.step()
    for got, taught in zip(
        [*student.levels, student.mask_logits], [*teacher.levels, teacher.mask_logits], strict=True
    ):
        assert (got[:1] - taught).abs().median() < 0.1
        assert not got[1].any()


def test_each_frame_of_a_batch_gives_what_it_gives_alone():
    network = JointNetwork("mobilenetv4_conv_small", 16).eval()
    frames = torch.randint(0, 256, (2, 1, 50, 70), dtype=torch.uint8) // torch.tensor([1, 5]).view(2, 1, 1, 1)
    together = JointPredictor(network)(frames)
    torch.testing.assert_close([part[1] for part in together], list(JointGraph(network)(frames[1:])))
    with pytest.raises(ValueError, match="one frame"):
        JointGraph(network)(frames)


def test_a_map_keeps_its_scale_and_leaves_the_thermal_contrast_alone():
    seen = []
    grey, faint = torch.randint(0, 256, (1, 1, 64, 64)), torch.randint(0, 20, (1, 1, 64, 64))
    for frame, has_map in [(grey, False), (torch.cat([grey, grey, faint], dim=1), True), (faint, True)]:
        network = JointNetwork("mobilenetv4_conv_small", 16, channels=frame.shape[1]).eval()
        network.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
        JointPredictor(network, has_map)(frame)
    thermal, fused, alone = seen
    torch.testing.assert_close(fused, torch.cat([thermal, thermal, faint * MAP_SCALE], dim=1))
    torch.testing.assert_close(alone, faint * MAP_SCALE)
