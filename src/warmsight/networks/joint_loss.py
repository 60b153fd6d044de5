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
USUAL_SIDE = 40  # pixels; a person of this size has a weight of 1
SIZE_WEIGHTS = (0.75, 2.5)  # the least and the most
IGNORED_SHARE = 0.3  # a cell carries no loss once ignore regions cover this much of it
DICE_SMOOTHING = 30  # mask pixels
TEACHER_BOX_SCORE = 0.2  # a teacher's boxes mean little where it scores less


class LossWeights(NamedTuple):
    score: float
    box: float
    mask_entropy: float
    mask_dice: float


class JointTargets(NamedTuple):
    boxes: Tensor  # (G, 4) all the people of a batch
    frame_of_box: Tensor  # (G,)
    ignore: Tensor  # (B, 1, H/2, W/2) 1 where a detection is neither right nor wrong
    masks: Tensor  # (B, 1, H/2, W/2) from 0 to 1
    mask_weights: Tensor  # (B, 1, H/2, W/2) how far each mask pixel is trusted


def joint_losses(output: JointOutput, targets: JointTargets, weights: LossWeights) -> dict[str, Tensor]:
    """Quality focal loss on scores, GIoU on boxes, and cross-entropy with Dice on the mask."""
    levels = [level.float() for level in output.levels]
    boxes, logits = decode(levels)
    frames, cells, people, overlaps = assign(boxes.detach(), logits.detach(), targets, levels)

    quality = torch.zeros_like(logits).index_put_((frames, cells), overlaps)
    covered = [F.avg_pool2d(targets.ignore, stride // MASK_STRIDE).flatten(1) for stride in STRIDES]
    counted = torch.cat(covered, dim=1) <= IGNORED_SHARE
    # Small people come in crowds, and would otherwise drown out the few large ones.
    sides = (targets.boxes[people, 2:] - targets.boxes[people, :2]).amax(dim=1)
    by_size = (sides / USUAL_SIDE).sqrt().clamp(*SIZE_WEIGHTS)
    cell_weights = counted.float().index_put_((frames, cells), by_size)
    score_loss = (_quality_focal(logits, quality) * cell_weights).sum()
    box_loss = generalized_box_iou_loss(boxes[frames, cells], targets.boxes[people]).dot(by_size)
    positives = _at_least_some(len(cells), len(logits))
    losses = {"score": weights.score * score_loss / positives, "box": weights.box * box_loss / positives}
    if output.mask_logits is not None:
        mask_logits = F.pixel_shuffle(output.mask_logits.float(), SUBCELLS)
        losses["mask"] = _mask_loss(mask_logits, targets, weights)
    return losses


def distillation_loss(output: JointOutput, teacher: JointOutput, weights: LossWeights) -> Tensor:
    """How far the first frames of `output` lie from a teacher's: every score, its sure boxes, its mask."""
    taught_boxes, taught_logits = decode([level.float() for level in teacher.levels])
    frames = len(taught_logits)
    boxes, logits = decode([level[:frames].float() for level in output.levels])
    taught_scores = taught_logits.sigmoid()
    sure = taught_scores > TEACHER_BOX_SCORE

    score_loss = _quality_focal(logits, taught_scores).sum()
    box_loss = generalized_box_iou_loss(boxes[sure], taught_boxes[sure]).dot(taught_scores[sure])
    loss = (weights.score * score_loss + weights.box * box_loss) / _at_least_some(int(sure.sum()), frames)
    if output.mask_logits is None or teacher.mask_logits is None:
        return loss
    masks = output.mask_logits[:frames].float(), teacher.mask_logits.float().sigmoid()
    return loss + weights.mask_entropy * F.binary_cross_entropy_with_logits(*masks)


def _quality_focal(logits: Tensor, quality: Tensor) -> Tensor:
    entropy = F.binary_cross_entropy_with_logits(logits, quality, reduction="none")
    return entropy * (logits.sigmoid() - quality).square()


def _at_least_some(cells: int, frames: int) -> int:
    """The floor keeps a batch with few people from taking a huge step."""
    return max(cells, 2 * frames)


def _mask_loss(logits: Tensor, targets: JointTargets, weights: LossWeights) -> Tensor:
    trust, masks = targets.mask_weights * (1 - targets.ignore), targets.masks
    entropy = F.binary_cross_entropy_with_logits(logits, masks, trust)
    # Dice for each frame, so that small people count as much as large ones.
    predicted = logits.sigmoid() * trust
    shared = (predicted * masks).sum((1, 2, 3))
    total = (predicted + masks * trust).sum((1, 2, 3))
    dice = (2 * shared + DICE_SMOOTHING) / (total + DICE_SMOOTHING)
    return weights.mask_entropy * entropy + weights.mask_dice * (1 - dice).mean()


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
