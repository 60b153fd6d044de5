"""Faster R-CNN (Ren et al. 2015) from torchvision's parts. The defaults are the paper's set-up.

Each input channel has a fixed scale, so a saliency map in one of them leaves the thermal ones as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.detection._utils import BalancedPositiveNegativeSampler, BoxCoder, Matcher
from torchvision.models.detection.rpn import RPNHead
from torchvision.ops import box_area, box_iou, clip_boxes_to_image, nms, roi_align

from warmsight.networks.backbones import imagenet_input
from warmsight.networks.faster_rcnn_backbones import POOLED_SIDE, detection_backbone

ANCHOR_BASE = 64  # pixels of the resized frame; the paper gives its scales no unit
ANCHOR_SCALES = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0, 1.5, 2.5, 4.0)
ANCHOR_SIZES = tuple(ANCHOR_BASE * scale for scale in ANCHOR_SCALES)
ANCHOR_RATIOS = (0.5, 1.0, 2.0)  # height over width
PROPOSAL_NMS_IOU = 0.7
IGNORED_SHARE = 0.5  # a box that lies this far inside an ignore region is not taught as background
ANCHOR_BOX_BETA = 1 / 9  # where the smooth L1 loss turns linear
PERSON, BACKGROUND, UNUSED = 1, 0, -1


class FrameTargets(NamedTuple):
    people: Tensor  # (N, 4)
    ignore: Tensor  # (M, 4) regions that are not taught as background


@dataclass(frozen=True)
class Proposals:
    """How many of a frame's boxes each stage handles. Pairs are before and after suppression."""

    training: tuple[int, int] = (12000, 2000)
    testing: tuple[int, int] = (6000, 300)
    sampled_anchors: int = 256
    sampled_regions: int = 256
    border_anchors: bool = False  # also train the anchors that cross the frame's edge


PAPER_PROPOSALS = Proposals()


class _Sampling(NamedTuple):
    matcher: Matcher  # the overlaps from which a box is a person, and below which it is background
    person_share: float  # at most


ANCHOR_SAMPLING = _Sampling(Matcher(0.7, 0.3, allow_low_quality_matches=True), 0.5)
REGION_SAMPLING = _Sampling(Matcher(0.5, 0.5), 0.25)


class _Chosen(NamedTuple):
    indices: Tensor  # (S,) of the boxes to train on
    is_person: Tensor  # (S,) bool
    people: Tensor  # (P, 4): what each box on a person should become


def anchor_grid(
    rows: int, columns: int, stride: int, sizes: Sequence[float], ratios: Sequence[float] = ANCHOR_RATIOS
) -> Tensor:
    """(rows · columns · A, 4) anchors: each size in each ratio, around the centre of each cell."""
    sides = torch.tensor([[size / ratio**0.5, size * ratio**0.5] for size in sizes for ratio in ratios])
    y, x = torch.meshgrid(torch.arange(rows), torch.arange(columns), indexing="ij")
    centres = (torch.stack([x, y, x, y], dim=2).reshape(-1, 1, 4) + 0.5) * stride
    return (centres + torch.cat([-sides, sides], dim=1) / 2).reshape(-1, 4)


class FasterRCNN(nn.Module):
    """Takes (B, 1, H, W) grey or (B, 3, H, W) BGR frames from 0 to 255. Calling it gives its four losses."""

    def __init__(
        self,
        backbone: str = "vgg16.tv_in1k",
        anchor_sizes: Sequence[float] = ANCHOR_SIZES,
        *,
        anchor_ratios: Sequence[float] = ANCHOR_RATIOS,
        proposals: Proposals = PAPER_PROPOSALS,
        frozen_layers: int = 2,
        pretrained: bool = False,
    ) -> None:
        super().__init__()
        self.anchor_sizes, self.anchor_ratios, self.proposals = anchor_sizes, anchor_ratios, proposals
        self.features, channels, self.stride, self.head, width = detection_backbone(backbone, pretrained)
        convolutions = [layer for layer in self.features.modules() if isinstance(layer, nn.Conv2d)]
        for layer in convolutions[:frozen_layers]:
            layer.requires_grad_(False)
        self.rpn = RPNHead(channels, len(anchor_sizes) * len(anchor_ratios))
        self.classifier, self.regressor = nn.Linear(width, 2), nn.Linear(width, 4)
        for output, deviation in ((self.classifier, 0.01), (self.regressor, 0.001)):
            nn.init.normal_(output.weight, std=deviation)
            nn.init.zeros_(output.bias)
        self.anchor_coder, self.region_coder = BoxCoder((1, 1, 1, 1)), BoxCoder((10, 10, 5, 5))

    def forward(self, frames: Tensor, targets: Sequence[FrameTargets]) -> dict[str, Tensor]:
        features = self.features(imagenet_input(frames))
        by_frame = [
            self._losses(own_features[None], frames.shape[2:], own_targets)
            for own_features, own_targets in zip(features, targets, strict=True)
        ]
        return {name: torch.stack([losses[name] for losses in by_frame]).mean() for name in by_frame[0]}

    def detect(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        """The (N, 4) boxes and (N,) scores of one (1, C, H, W) frame, before the last suppression."""
        features = self.features(imagenet_input(frame))
        regions = self._propose(*self._score_anchors(features), frame.shape[2:], *self.proposals.testing)
        logits, offsets = self._score_regions(features, regions)
        return self.region_coder.decode_single(offsets, regions), logits.softmax(dim=1)[:, PERSON]

    def _score_anchors(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (logits,), (offsets,) = self.rpn([features])
        rows, columns = features.shape[2:]
        anchors = anchor_grid(rows, columns, self.stride, self.anchor_sizes, self.anchor_ratios)
        return (
            anchors.to(features.device),
            logits.permute(0, 2, 3, 1).flatten().float(),
            offsets.permute(0, 2, 3, 1).reshape(-1, 4).float(),
        )

    @torch.no_grad()
    def _propose(
        self, anchors: Tensor, logits: Tensor, offsets: Tensor, shape: Sequence[int], before: int, after: int
    ) -> Tensor:
        best = logits.argsort(descending=True)[:before]
        boxes = clip_boxes_to_image(self.anchor_coder.decode_single(offsets[best], anchors[best]), shape)
        return boxes[nms(boxes, logits[best].sigmoid(), PROPOSAL_NMS_IOU)[:after]]

    def _score_regions(self, features: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        in_first_frame = F.pad(regions, [1, 0])
        pooled = roi_align(features.float(), in_first_frame, POOLED_SIDE, 1 / self.stride, 2, aligned=True)
        described = self.head(pooled)
        return self.classifier(described).float(), self.regressor(described).float()

    def _losses(self, features: Tensor, shape: Sequence[int], targets: FrameTargets) -> dict[str, Tensor]:
        anchors, logits, offsets = self._score_anchors(features)
        regions = self._propose(anchors, logits, offsets, shape, *self.proposals.training)
        regions = torch.cat([regions[box_area(regions) > 0], targets.people])
        if not self.proposals.border_anchors:
            inside = (clip_boxes_to_image(anchors, shape) == anchors).all(dim=1)
            anchors, logits, offsets = anchors[inside], logits[inside], offsets[inside]
        anchor_losses = self._anchor_losses(anchors, logits, offsets, targets)
        return anchor_losses | self._region_losses(features, regions, targets)

    def _anchor_losses(
        self, anchors: Tensor, logits: Tensor, offsets: Tensor, targets: FrameTargets
    ) -> dict[str, Tensor]:
        chosen, is_person, people = _sample(anchors, targets, ANCHOR_SAMPLING, self.proposals.sampled_anchors)
        on_people, count = chosen[is_person], max(len(chosen), 1)
        wanted = self.anchor_coder.encode_single(people, anchors[on_people])
        score = F.binary_cross_entropy_with_logits(logits[chosen], is_person.float(), reduction="sum")
        box = F.smooth_l1_loss(offsets[on_people], wanted, beta=ANCHOR_BOX_BETA, reduction="sum")
        return {"anchor_score": score / count, "anchor_box": box / count}

    def _region_losses(self, features: Tensor, regions: Tensor, targets: FrameTargets) -> dict[str, Tensor]:
        chosen, is_person, people = _sample(regions, targets, REGION_SAMPLING, self.proposals.sampled_regions)
        regions, count = regions[chosen], max(len(chosen), 1)
        logits, offsets = self._score_regions(features, regions)
        wanted = self.region_coder.encode_single(people, regions[is_person])
        score = F.cross_entropy(logits, is_person.long(), reduction="sum")
        box = F.smooth_l1_loss(offsets[is_person], wanted, reduction="sum")
        return {"region_score": score / count, "region_box": box / count}


def label_boxes(boxes: Tensor, targets: FrameTargets, matcher: Matcher) -> tuple[Tensor, Tensor]:
    """For (N, 4) boxes: (N,) PERSON, BACKGROUND or UNUSED, and the (P, 4) people of the first kind."""
    matches = boxes.new_full((len(boxes),), Matcher.BELOW_LOW_THRESHOLD, dtype=torch.long)
    overlaps = box_iou(targets.people, boxes)
    # A person whom no box touches would have every box as its best match.
    touched = (overlaps > 0).any(dim=1)
    if touched.any():
        matches = matcher(overlaps[touched])
    first, second = boxes[:, None], targets.ignore[None]
    sides = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    ignored = (sides.clamp(min=0).prod(dim=2) >= IGNORED_SHARE * box_area(boxes)[:, None]).any(dim=1)
    background = (matches == Matcher.BELOW_LOW_THRESHOLD) & ~ignored
    labels = torch.where(matches >= 0, PERSON, torch.where(background, BACKGROUND, UNUSED))
    return labels, targets.people[touched][matches[matches >= 0]]


def _sample(boxes: Tensor, targets: FrameTargets, sampling: _Sampling, count: int) -> _Chosen:
    labels, people = label_boxes(boxes, targets, sampling.matcher)
    (positive,), (negative,) = BalancedPositiveNegativeSampler(count, sampling.person_share)([labels])
    indices = torch.cat([positive.nonzero()[:, 0], negative.nonzero()[:, 0]])
    return _Chosen(indices, labels[indices] == PERSON, people[positive[labels == PERSON].bool()])


class FasterRCNNGraph(nn.Module):
    """What is exported: one uint8 (1, C, H, W) frame in; (N, 4) boxes and (N,) scores out."""

    def __init__(self, network: FasterRCNN) -> None:
        super().__init__()
        self.network = network

    def forward(self, frame: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.detect(frame)
