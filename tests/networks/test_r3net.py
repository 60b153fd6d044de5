from itertools import pairwise

import torch

from warmsight.networks.r3net import R3Net


def test_the_full_network_has_the_papers_widths():
    with torch.device("meta"):
        network = R3Net()
        outputs = network(torch.zeros(2, 1, 300, 300))
    assert [tuple(each.shape) for each in outputs] == [(2, 1, 300, 300)] * 7
    assert (network.low[0][0].in_channels, network.high[0][0].in_channels) == (832, 3072)
    assert [block[0][0].in_channels for block in network.refinements] == [257] * 6


def test_refinements_alternate_low_and_high_features_and_add_to_the_last_map():
    network, read = R3Net("test_resnet", 8).eval(), []
    network.low.register_forward_hook(lambda _, __, low: read.append(low))
    for block in network.refinements:
        block.register_forward_hook(lambda _, inputs, residual: read.append((inputs[0], residual)))
    network(torch.rand(1, 1, 40, 52) * 255)
    low, *steps = read
    assert [torch.equal(joined[:, 1:], low) for joined, _ in steps] == [True, False] * 3
    for (joined, residual), (following, _) in pairwise(steps):
        torch.testing.assert_close(following[:, :1], joined[:, :1] + residual)


def test_it_trains_on_one_frame_at_a_time():
    network = R3Net("test_resnet", 8)
    network(torch.rand(1, 1, 64, 64) * 255)[-1].mean().backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
    assert (network.high[2].overall[1].running_var == 1).all()  # at zero, it would blow up later input
