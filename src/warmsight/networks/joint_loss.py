"""The joint network's losses: which cells answer for which person, and what each is asked."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import generalized_box_iou_loss

from warmsight.networks.joint import MASK_STRIDE, STRIDES, SUBCELLS, JointOutput, decode

SIZE_RANGES = ((0, 112), (56, float("inf")))  # the longer side of the people that each level answers for
REACH = 2  # a person's candidates are the 5×5 cells around their centre
MOST_CELLS = 8
USUAL_SIDE = 40


class JointTargets(NamedTuple):
    boxes: Tensor  # (G, 4) all the people of a batch
    frame_of_box: Tensor  # (G,)
    ignore: Tensor  # (B, 1, H/2, W/2) 1 where a detection is neither right nor wrong
    masks: Tensor  # (B, 1, H/2, W/2) from 0 to 1
    mask_weights: Tensor  # (B, 1, H/2, W/2) how far each mask pixel is trusted


def joint_losses(output: JointOutput, targets: JointTargets) -> dict[str, Tensor]:
    """Quality focal loss on scores, GIoU on boxes, and cross-entropy with Dice on the mask."""
    levels = [level.float() for level in output.levels]
    boxes, logits = decode(levels)
    frames, cells, people, overlaps = assign(boxes.detach(), logits.detach(), targets, levels)

    quality = torch.zeros_like(logits).index_put_((frames, cells), overlaps)
    ignored = [F.avg_pool2d(targets.ignore, stride // MASK_STRIDE).flatten(1) > 0.3 for stride in STRIDES]
    counted = ~torch.cat(ignored, dim=1)
    entropy = F.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    # Small people come in crowds, and would otherwise drown out the few large ones.
    sides = (targets.boxes[people, 2:] - targets.boxes[people, :2]).amax(dim=1)
    weights = (sides / USUAL_SIDE).sqrt().clamp(0.75, 2.5)
    counted = counted.float().index_put_((frames, cells), weights)
    focal = entropy * (logits.sigmoid() - quality).square() * counted
    # The floor keeps a batch with few people from taking a huge step.
    positives = max(len(cells), 2 * len(logits))
    box_loss = generalized_box_iou_loss(boxes[frames, cells], targets.boxes[people]).dot(weights)
    losses = {"score": 2 * focal.sum() / positives, "box": 2 * box_loss / positives}
    if output.mask_logits is not None:
        losses["mask"] = _mask_loss(F.pixel_shuffle(output.mask_logits.float(), SUBCELLS), targets)
    return losses


def _mask_loss(logits: Tensor, targets: JointTargets) -> Tensor:
    weights, masks = targets.mask_weights * (1 - targets.ignore), targets.masks
    entropy = F.binary_cross_entropy_with_logits(logits, masks, weights)
    # Dice for each frame, so that small people count as much as large ones.
    predicted = logits.sigmoid() * weights
    shared, total = (predicted * masks).sum((1, 2, 3)), (predicted + masks * weights).sum((1, 2, 3))
    return 3 * entropy + 0.5 * (1 - (2 * shared + 30) / (total + 30)).mean()


def assign(
    boxes: Tensor, logits: Tensor, targets: JointTargets, levels: list[Tensor]
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Give each person the nearby cells that already fit them best, and more of them the better they fit.

    Returns, for each chosen cell, its frame, its index, its person and the IoU of its box.
    """
    cells, closeness = _candidates(targets.boxes, levels)
    frames = targets.frame_of_box[:, None].expand_as(cells)
    overlaps = _paired_iou(boxes[frames, cells], targets.boxes[:, None]) * (closeness > 0)
    fitness = (overlaps + 0.05) ** 3 * (logits[frames, cells].sigmoid() + 0.01).sqrt() * closeness
    wanted = overlaps.topk(MOST_CELLS + 2).values.sum(1, keepdim=True).round().clamp(2, MOST_CELLS)
    ranks = fitness.argsort(dim=1, descending=True, stable=True).argsort(dim=1)
    people, places = ((ranks < wanted) & (closeness > 0)).nonzero(as_tuple=True)
    frames, cells, overlaps = frames[people, places], cells[people, places], overlaps[people, places]

    # A cell that two people want goes to the one whom it overlaps more.
    order = overlaps.argsort(stable=True)
    keys = (frames * logits.shape[1] + cells)[order]
    positions = torch.arange(len(keys), device=keys.device)
    winners = positions.new_zeros(logits.numel()).scatter_reduce_(0, keys, positions, "amax")
    kept = order[winners[keys] == positions]
    return frames[kept], cells[kept], people[kept], overlaps[kept]


def _candidates(people: Tensor, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Cell indices (G, K), and how near each is to its person's centre: 1 on it, 0 if it may not answer."""
    centres, sizes = (
        (people[:, None, :2] + people[:, None, 2:]) / 2,
        people[:, None, 2:] - people[:, None, :2],
    )
    steps = torch.arange(-REACH, REACH + 1, device=people.device)
    offsets = torch.cartesian_prod(steps, steps)
    cells, closeness, first_cell = [], [], 0
    for level, stride, (smallest, largest) in zip(levels, STRIDES, SIZE_RANGES, strict=True):
        rows, columns = level.shape[2:]
        places = (centres / stride).long() + offsets
        distances = ((places + 0.5) * stride - centres).abs() / (sizes / 2).clamp(min=0.8 * stride)
        allowed = (distances <= 1).all(2) & (places >= 0).all(2)
        allowed &= (places[..., 0] < columns) & (places[..., 1] < rows)
        allowed &= (sizes.amax(2) >= smallest) & (sizes.amax(2) <= largest)
        cells.append((first_cell + places[..., 1] * columns + places[..., 0]) * allowed)
        closeness.append((-distances.square().sum(2)).exp() * allowed)
        first_cell += rows * columns
    return torch.cat(cells, dim=1), torch.cat(closeness, dim=1)


def _paired_iou(first: Tensor, second: Tensor) -> Tensor:
    sides = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    shared = sides.clamp(min=0).prod(-1)
    areas = (first[..., 2:] - first[..., :2]).prod(-1) + (second[..., 2:] - second[..., :2]).prod(-1)
    return shared / (areas - shared).clamp(min=1e-6)
