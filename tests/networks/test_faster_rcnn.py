import json

import pytest
import torch
from torch import nn
from torchvision.models.detection._utils import Matcher
from torchvision.ops import box_convert, box_iou

from warmsight.errors import UsageError
from warmsight.networks import faster_rcnn
from warmsight.networks.backbones import imagenet_input
from warmsight.networks.faster_rcnn import (
    BACKGROUND,
    PERSON,
    UNUSED,
    FasterRCNN,
    FrameTargets,
    anchor_grid,
    label_boxes,
)

NOBODY = torch.zeros(0, 4)


def full_size(backbone="vgg16"):
    with torch.device("meta"):
        return FasterRCNN(backbone)


@pytest.mark.parametrize(("backbone", "channels"), [("vgg16", 512), ("resnet101", 1024)])
def test_features_have_stride_16_and_the_first_two_layers_are_frozen(backbone, channels):
    network = full_size(backbone)
    assert network.features(torch.zeros(1, 3, 64, 96, device="meta")).shape == (1, channels, 4, 6)
    trained = [layer.weight.requires_grad for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    assert trained[:2] == [False, False]
    assert all(trained[2:])
    assert not any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules())


def test_anchors_reach_kaists_reasonable_people(data):
    labels = json.loads((data / "kaist" / "test-labels.json").read_text())["annotations"]
    boxes = torch.tensor([each["bbox"] for each in labels if not each["ignore"] and each["occlusion"] < 2])
    people = box_convert(boxes[boxes[:, 3] >= 55], "xywh", "xyxy")
    people = people[((people[:, :2] >= 5) & (people[:, 2:] <= torch.tensor([635, 507]))).all(dim=1)]
    assert len(people) == 1455
    sizes = full_size().anchor_sizes
    assert len(sizes) == 9
    anchors = anchor_grid(600 // 16, 750 // 16, 16, sizes)
    best = torch.cat([box_iou(some * 600 / 512, anchors).amax(dim=1) for some in people.split(50)])
    assert (best >= 0.5).float().mean() >= 0.95


def test_the_saliency_channel_is_the_red_one_that_the_backbone_reads():
    thermal = torch.full((1, 1, 2, 2), 100.0)
    fused = torch.cat([thermal, thermal, thermal + 50], dim=1)
    changed = (imagenet_input(fused) != imagenet_input(thermal)).flatten(2).any(dim=2)
    assert changed.tolist() == [[True, False, False]]


def test_a_map_leaves_the_thermal_channels_alone_and_keeps_its_own_scale():
    thermal = torch.rand(1, 1, 8, 8) * 255
    faint, sure = (
        torch.cat([thermal, thermal, level * torch.eye(8)[None, None]], dim=1) for level in (10, 250)
    )
    for fused in (faint, sure):
        assert torch.equal(imagenet_input(fused)[:, 1:], imagenet_input(thermal)[:, 1:])
    contrasts = [imagenet_input(fused)[:, 0].std() for fused in (faint, sure)]
    assert contrasts[1] / contrasts[0] == pytest.approx(25, 1e-3)


def test_a_mobilenet_gives_features_at_stride_8_for_a_frame_of_any_size():
    network = FasterRCNN("mobilenetv4_conv_small").eval()
    assert network.features(torch.zeros(1, 3, 72, 104)).shape == (1, 64, 9, 13)
    assert network.stride == 8


def test_boxes_in_ignore_regions_are_not_background():
    boxes = torch.tensor([[0, 0, 10, 20], [50, 0, 60, 20], [100, 0, 110, 20], [200, 0, 210, 20]]).float()
    people = torch.tensor([[300, 300, 310, 320], [101, 0, 110, 20]]).float()  # no box touches the first
    targets = FrameTargets(people, ignore=torch.tensor([[45, 0, 120, 40]]).float())
    labels, matched = label_boxes(boxes, targets, Matcher(0.7, 0.3, allow_low_quality_matches=True))
    assert labels.tolist() == [BACKGROUND, UNUSED, PERSON, BACKGROUND]
    assert matched.tolist() == [[101, 0, 110, 20]]


@pytest.mark.parametrize("ignore", [NOBODY, torch.tensor([[0.0, 0, 64, 48]])], ids=["empty", "all ignored"])
def test_a_frame_with_nothing_to_find_has_finite_losses(ignore):
    losses = FasterRCNN("test_resnet")(torch.rand(1, 1, 48, 64) * 255, [FrameTargets(NOBODY, ignore)])
    assert all(loss.isfinite() for loss in losses.values())
    assert losses["anchor_box"] == losses["region_box"] == 0


def test_other_backbones_are_refused():
    with pytest.raises(UsageError, match="a VGG, a ResNet or a MobileNet"):
        FasterRCNN("test_efficientnet")
    with pytest.raises(UsageError, match="no backbone called"):
        FasterRCNN("vgg61")


def test_it_learns_where_a_figure_is(monkeypatch):
    torch.manual_seed(0)
    features = nn.Sequential(nn.Conv2d(3, 16, 16, 16), nn.ReLU())
    head = nn.Sequential(nn.Flatten(), nn.Linear(16 * 7 * 7, 32), nn.ReLU())
    monkeypatch.setattr(faster_rcnn, "detection_backbone", lambda *_: (features, 16, 16, head, 32))
    frame, person = torch.zeros(1, 1, 80, 112), torch.tensor([[62.0, 14, 84, 66]])
    frame[..., 14:66, 62:84] = 255
    network = FasterRCNN(anchor_sizes=(16, 32), frozen_layers=0)
    optimiser = torch.optim.Adam(network.parameters(), 0.005)
    for _ in range(60):
        optimiser.zero_grad()
        sum(network(frame, [FrameTargets(person, NOBODY)]).values()).backward()
        optimiser.step()
    boxes, scores = network.eval().detect(frame)
    assert scores.max() > 0.3
    assert box_iou(person, boxes)[0, scores.argmax()] > 0.7
