"""Faster R-CNN (Ren et al. 2015) as the paper sets it up, from torchvision's parts.

VGG16 without its fifth pooling layer gives features at stride 16, and its fc6 and fc7 are the box head.
With a ResNet, the first three stages give the features and the fourth is the head.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from timm.layers import freeze_batch_norm_2d
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, BoxCoder, Matcher
from torchvision.models.detection.rpn import RPNHead
from torchvision.ops import box_area, box_iou, clip_boxes_to_image, nms, roi_align

from warmsight.errors import UsageError
from warmsight.networks.backbones import create_backbone, imagenet_input

STRIDE = 16
ANCHOR_BASE = 64  # pixels of the resized frame; the paper gives its scales no unit
ANCHOR_SCALES = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0, 1.5, 2.5, 4.0)
ANCHOR_SIZES = tuple(ANCHOR_BASE * scale for scale in ANCHOR_SCALES)
ANCHOR_RATIOS = (0.5, 1.0, 2.0)  # height over width
PROPOSAL_IOU = 0.7
SAMPLES = 256  # anchors, and regions, that each frame is trained on
PERSON, BACKGROUND, UNUSED = 1, 0, -1


class FrameTargets(NamedTuple):
    people: Tensor  # (N, 4)
    ignore: Tensor  # (M, 4) regions that are not taught as background


def anchor_grid(rows: int, columns: int, sizes: Sequence[float]) -> Tensor:
    """(rows · columns · A, 4) anchors: each size in each ratio, around the centre of each cell."""
    halves = (
        torch.tensor([[size / ratio**0.5, size * ratio**0.5] for size in sizes for ratio in ANCHOR_RATIOS])
        / 2
    )
    y, x = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
    centres = (torch.stack([x, y, x, y], dim=2).reshape(-1, 1, 4) + 0.5) * STRIDE
    return (centres + torch.cat([-halves, halves], dim=1)).reshape(-1, 4)


def _features_and_head(name: str, pretrained: bool) -> tuple[nn.Module, int, nn.Module, int]:
    """The layers before and after region pooling, each with its width."""
    net = create_backbone(name, pretrained, num_classes=0)
    if name.startswith("vgg"):
        fc6, fc7 = net.pre_logits.fc1, net.pre_logits.fc2
        head = nn.Sequential(nn.Flatten())
        for convolution in (fc6, fc7):  # timm keeps them as convolutions, which are slower here
            linear = nn.Linear(convolution.weight[0].numel(), convolution.out_channels, device="meta")
            linear.weight, linear.bias = nn.Parameter(convolution.weight.data.flatten(1)), convolution.bias
            head.extend([linear, nn.ReLU(inplace=True), nn.Dropout(0.5)])
        return net.features[:-1], fc6.in_channels, head, fc7.out_channels
    if not hasattr(net, "layer4"):
        raise UsageError(f"Faster R-CNN needs a VGG or a ResNet as its backbone, not {name}")
    freeze_batch_norm_2d(net)  # one frame a step gives no usable statistics
    features = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1, net.layer2, net.layer3)
    return (
        features,
        net.feature_info[3]["num_chs"],
        nn.Sequential(net.layer4, net.global_pool),
        net.num_features,
    )


class FasterRCNN(nn.Module):
    """Takes (B, 1, H, W) grey or (B, 3, H, W) BGR frames from 0 to 255. Calling it gives its four losses."""

    def __init__(
        self,
        backbone: str = "vgg16.tv_in1k",
        anchor_sizes: Sequence[float] = ANCHOR_SIZES,
        *,
        frozen_layers: int = 2,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.anchor_sizes = anchor_sizes
        self.features, channels, self.head, width = _features_and_head(backbone, pretrained)
        for layer in [each for each in self.features.modules() if isinstance(each, nn.Conv2d)][
            :frozen_layers
        ]:
            layer.requires_grad_(False)
        self.rpn = RPNHead(channels, len(anchor_sizes) * len(ANCHOR_RATIOS))
        self.classifier, self.regressor = nn.Linear(width, 2), nn.Linear(width, 4)
        for output, deviation in ((self.classifier, 0.01), (self.regressor, 0.001)):
            nn.init.normal_(output.weight, std=deviation)
            nn.init.zeros_(output.bias)
        self.anchor_coder, self.region_coder = BoxCoder((1, 1, 1, 1)), BoxCoder((10, 10, 5, 5))

    def forward(self, frames: Tensor, targets: Sequence[FrameTargets]) -> dict[str, Tensor]:
        features = self.features(imagenet_input(frames))
        each = [
            self._losses(level[None], frames.shape[2:], one)
            for level, one in zip(features, targets, strict=True)
        ]
        return {name: torch.stack([losses[name] for losses in each]).mean() for name in each[0]}

    def detect(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        """One frame's (N, 4) boxes and (N,) scores, before the last suppression."""
        features = self.features(imagenet_input(frame))
        regions = self._propose(*self._score_anchors(features), frame.shape[2:], before=6000, after=300)
        logits, offsets = self._score_regions(features, regions)
        return self.region_coder.decode_single(offsets, regions), logits.softmax(dim=1)[:, PERSON]

    def _score_anchors(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (logits,), (offsets,) = self.rpn([features])
        anchors = anchor_grid(features.shape[2], features.shape[3], self.anchor_sizes).to(features.device)
        return (
            anchors,
            logits.permute(0, 2, 3, 1).flatten().float(),
            offsets.permute(0, 2, 3, 1).reshape(-1, 4).float(),
        )

    @torch.no_grad()
    def _propose(
        self, anchors: Tensor, logits: Tensor, offsets: Tensor, shape: Sequence[int], before: int, after: int
    ) -> Tensor:
        best = logits.argsort(descending=True)[:before]
        boxes = clip_boxes_to_image(self.anchor_coder.decode_single(offsets[best], anchors[best]), shape)
        return boxes[nms(boxes, logits[best].sigmoid(), PROPOSAL_IOU)[:after]]

    def _score_regions(self, features: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        in_first_frame = F.pad(regions, [1, 0])
        described = self.head(roi_align(features.float(), in_first_frame, 7, 1 / STRIDE, 2, aligned=True))
        return self.classifier(described).float(), self.regressor(described).float()

    def _losses(self, features: Tensor, shape: Sequence[int], targets: FrameTargets) -> dict[str, Tensor]:
        anchors, logits, offsets = self._score_anchors(features)
        regions = self._propose(anchors, logits, offsets, shape, before=12000, after=2000)
        regions = torch.cat([regions[box_area(regions) > 0], targets.people])

        inside = (clip_boxes_to_image(anchors, shape) == anchors).all(dim=1)
        anchors, logits, offsets = anchors[inside], logits[inside], offsets[inside]
        chosen, people = _sample(anchors, targets, Matcher(0.7, 0.3, allow_low_quality_matches=True), 0.5)
        found, labels = chosen[: len(people)], (torch.arange(len(chosen), device=chosen.device) < len(people))
        wanted = self.anchor_coder.encode_single(people, anchors[found])
        losses = {
            "anchor_score": F.binary_cross_entropy_with_logits(
                logits[chosen], labels.float(), reduction="sum"
            ),
            "anchor_box": F.smooth_l1_loss(offsets[found], wanted, beta=1 / 9, reduction="sum"),
        }
        losses = {name: loss / max(len(chosen), 1) for name, loss in losses.items()}

        chosen, people = _sample(regions, targets, Matcher(0.5, 0.5), 0.25)
        logits, offsets = self._score_regions(features, regions[chosen])
        labels = torch.arange(len(chosen), device=chosen.device) < len(people)
        wanted = self.region_coder.encode_single(people, regions[chosen][labels])
        return losses | {
            "region_score": F.cross_entropy(logits, labels.long(), reduction="sum") / max(len(chosen), 1),
            "region_box": F.smooth_l1_loss(offsets[labels], wanted, reduction="sum") / max(len(chosen), 1),
        }


def label_boxes(boxes: Tensor, targets: FrameTargets, matcher: Matcher) -> tuple[Tensor, Tensor]:
    """Whether each box is a person, background or unused, and the person for each of the first kind."""
    matches = boxes.new_full((len(boxes),), Matcher.BELOW_LOW_THRESHOLD, dtype=torch.long)
    overlaps = box_iou(targets.people, boxes)
    # A person whom no box touches would have every box as its best match.
    people = (overlaps > 0).any(dim=1)
    if people.any():
        matches = matcher(overlaps[people])
    first, second = boxes[:, None], targets.ignore[None]
    sides = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    ignored = (sides.clamp(min=0).prod(dim=2) >= 0.5 * box_area(boxes)[:, None]).any(dim=1)
    background = (matches == Matcher.BELOW_LOW_THRESHOLD) & ~ignored
    return torch.where(matches >= 0, PERSON, torch.where(background, BACKGROUND, UNUSED)), targets.people[
        people
    ][matches[matches >= 0]]


def _sample(
    boxes: Tensor, targets: FrameTargets, matcher: Matcher, person_share: float
) -> tuple[Tensor, Tensor]:
    """Indices of the boxes to train on, those on people first, and the people that these should become."""
    labels, people = label_boxes(boxes, targets, matcher)
    (positive,), (negative,) = BalancedPositiveNegativeSampler(SAMPLES, person_share)([labels])
    found, background = positive.nonzero()[:, 0], negative.nonzero()[:, 0]
    return torch.cat([found, background]), people[positive[labels == PERSON].bool()]


class FasterRCNNGraph(nn.Module):
    """What is exported: one uint8 (1, C, H, W) frame in; boxes and scores out."""

    def __init__(self, network: FasterRCNN) -> None:
        super().__init__()
        self.network = network

    def forward(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.detect(frame)
