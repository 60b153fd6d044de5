from itertools import product

import pytest
import torch

from warmsight.networks.picanet import GlobalAttention, PiCANet, attend_globally, attend_locally


def random_maps(channels, places, height, width):
    torch.manual_seed(0)
    return torch.randn(2, channels, height, width), torch.randn(2, places, height, width).softmax(dim=1)


def test_global_attention_equals_a_loop_over_pixels():
    features, weights = random_maps(3, 100, 28, 28)
    grid = torch.stack([features[:, :, 3 * row, 3 * column] for row, column in product(range(10), repeat=2)])
    expected = torch.zeros_like(features)
    for frame, y, x in product(range(2), range(28), range(28)):
        expected[frame, :, y, x] = weights[frame, :, y, x] @ grid[:, frame]
    torch.testing.assert_close(attend_globally(features, weights), expected)


@pytest.mark.parametrize("window", [3, 7])
def test_local_attention_equals_a_loop_over_pixels(window):
    features, weights = random_maps(3, window**2, 8, 9)
    expected = torch.zeros_like(features)
    for y, x, place in product(range(8), range(9), range(window**2)):
        row, column = y + 2 * (place // window - window // 2), x + 2 * (place % window - window // 2)
        if 0 <= row < 8 and 0 <= column < 9:
            expected[:, :, y, x] += weights[:, place, y, x, None] * features[:, :, row, column]
    torch.testing.assert_close(attend_locally(features, weights, window), expected)


def test_renet_carries_a_corner_to_the_opposite_corner_of_its_own_frame_only():
    features, _ = random_maps(4, 1, 3, 5)
    attention, seen = GlobalAttention(4, 4).eval(), []
    attention.weights.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0]))
    attention(features.requires_grad_())
    seen[0][1, :, 0, 4].sum().backward()
    assert features.grad[1].abs().sum(dim=0).all()
    assert not features.grad[0].any()


def test_the_full_network_has_the_papers_stages():
    with torch.device("meta"):
        network = PiCANet()
        outputs = network(torch.zeros(2, 1, 224, 224))
    assert [tuple(each.shape) for each in outputs] == [
        (2, 1, side, side) for side in (28, 28, 28, 56, 112, 224)
    ]
    widths = [(unit[0].in_channels // 2, unit[0].out_channels) for unit in network.reductions]
    assert widths == [(1024, 512), (512, 512), (512, 256), (256, 128), (128, 64)]
    assert [isinstance(each, GlobalAttention) for each in network.attentions] == [
        True,
        True,
        False,
        False,
        False,
    ]
