"""Pairing detections with labelled people, for all frames at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warmsight.boxes import area, intersection, iou
from warmsight.datasets.dataset import Sample
from warmsight.detection.detections import Detections
from warmsight.errors import InputError, UsageError
from warmsight.evaluation.protocols import Protocol

OVERLAPS = np.linspace(0.5, 0.95, 10)  # COCO's; the first is also KAIST's
ROUNDING = 1e-9  # an overlap of exactly one half must pass, whichever way the boxes were written
TOUCHING = 0.1  # a box that overlaps a person this much, or lies half inside one, is on them
PAIRS_AT_ONCE = 1 << 16  # bounds memory on crowded data sets


@dataclass(frozen=True)
class FrameBoxes:
    """Boxes of many frames in one array."""

    xyxy: np.ndarray  # (N, 4) float64
    frames: np.ndarray  # (N,) each box's position in the list of samples

    @classmethod
    def join(cls, per_frame: Sequence[np.ndarray]) -> "FrameBoxes":
        frames = np.repeat(np.arange(len(per_frame)), [len(boxes) for boxes in per_frame])
        return cls(np.concatenate([np.zeros((0, 4)), *per_frame]), frames)

    def __getitem__(self, rows: np.ndarray) -> "FrameBoxes":
        return FrameBoxes(self.xyxy[rows], self.frames[rows])

    def __len__(self) -> int:
        return len(self.frames)


@dataclass(frozen=True)
class Truth:
    """The people who count under a protocol, and the regions that do not, each in frame order."""

    people: FrameBoxes
    regions: FrameBoxes
    frame_count: int

    @classmethod
    def of(cls, samples: Sequence[Sample], protocol: Protocol) -> "Truth":
        labelled = FrameBoxes.join([sample.boxes for sample in samples])
        occlusion = np.concatenate([np.zeros(0), *(sample.occlusion for sample in samples)])
        sizes = np.array([sample.size for sample in samples]).reshape(-1, 2)
        counted = protocol.counts(labelled.xyxy, occlusion, sizes[labelled.frames])
        marked, left_out = FrameBoxes.join([sample.ignore for sample in samples]), labelled[~counted]
        regions = FrameBoxes(np.vstack([marked.xyxy, left_out.xyxy]), np.r_[marked.frames, left_out.frames])
        return cls(labelled[counted], regions[np.argsort(regions.frames, kind="stable")], len(samples))


@dataclass(frozen=True)
class Matches:
    """What became of each detection, best first, at each of OVERLAPS. Neither flag set means ignored."""

    truth: Truth
    found: FrameBoxes
    scores: np.ndarray  # (D,) descending
    hit: np.ndarray  # (10, D) bool
    false_alarm: np.ndarray  # (10, D) bool
    person_scores: np.ndarray  # (P,) score of the detection that took each person at 0.5; -inf if none

    @cached_property
    def on_nobody(self) -> np.ndarray:
        """(D,) bool: the false alarms that are not merely a loose, partial or second box on someone."""
        stray = self.false_alarm[0].copy()
        for labels in (self.truth.people, self.truth.regions):
            stray[close_pairs(self.found, labels, _nearness)[0]] = False
        return stray


def match(truth: Truth, detections: Sequence[Detections]) -> Matches:
    """Each detection, best first, takes the free person it overlaps most, or else may be ignored."""
    if len(detections) != truth.frame_count:
        raise UsageError(f"got detections for {len(detections)} frames and labels for {truth.frame_count}")
    found = FrameBoxes.join([people.xyxy for people in detections])
    scores = np.concatenate([np.zeros(0), *(people.scores for people in detections)])
    sound = np.isfinite(np.c_[found.xyxy, scores]).all(axis=1)
    sound &= (found.xyxy[:, 2:] >= found.xyxy[:, :2]).all(axis=1)
    if not sound.all():
        raise InputError(f"frame {found.frames[~sound][0]} has a detection with NaN or a negative size")
    # Equal scores go by frame, then by place, so that the order of a file's lines never matters.
    order = np.lexsort((*found.xyxy.T[::-1], found.frames, -scores))
    found, scores = found[order], scores[order]

    rows, people, overlap = close_pairs(found, truth.people, iou)
    preference = np.lexsort((-people, -overlap, rows))
    rows, people, overlap = rows[preference], people[preference], overlap[preference]
    hit = np.zeros((len(OVERLAPS), len(found)), bool)
    person_scores = np.full(len(truth.people), -np.inf)
    for level, needed in enumerate(OVERLAPS - ROUNDING):
        takers = _take_in_turn(rows[overlap >= needed], people[overlap >= needed])
        hit[level, list(takers.values())] = True
        if level == 0:
            person_scores[list(takers)] = scores[list(takers.values())]

    rows, _, overlap = close_pairs(found, truth.regions, _share_inside)
    covered = np.zeros(len(found))
    np.maximum.at(covered, rows, overlap)
    return Matches(truth, found, scores, hit, ~hit & (covered < OVERLAPS[:, None] - ROUNDING), person_scores)


def _share_inside(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    return intersection(boxes, regions) / np.maximum(area(boxes), 1e-12)


def _nearness(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.maximum(iou(boxes, labels) * (OVERLAPS[0] / TOUCHING), _share_inside(boxes, labels))


def close_pairs(
    found: FrameBoxes, labels: FrameBoxes, measure: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, ...]:
    """Detection rows, label rows and overlaps of the pairs that share a frame and overlap by half."""
    per_frame = np.bincount(labels.frames, minlength=found.frames.max(initial=0) + 1)
    counts, firsts = per_frame[found.frames], (np.cumsum(per_frame) - per_frame)[found.frames]
    cuts = np.searchsorted(np.cumsum(counts), np.arange(PAIRS_AT_ONCE, counts.sum(), PAIRS_AT_ONCE))
    pieces = []
    for block in np.split(np.arange(len(found)), cuts):
        sizes = counts[block]
        rows = np.repeat(block, sizes)
        partners = np.arange(len(rows)) + np.repeat(firsts[block] - (np.cumsum(sizes) - sizes), sizes)
        overlap = measure(found.xyxy[rows], labels.xyxy[partners])
        close = overlap >= OVERLAPS[0] - ROUNDING
        pieces.append((rows[close], partners[close], overlap[close]))
    return tuple(np.concatenate(column) for column in zip(*pieces, strict=True))


def _take_in_turn(rows: np.ndarray, people: np.ndarray) -> dict[int, int]:
    """Person to detection, from pairs sorted by detection and then by preference."""
    takers: dict[int, int] = {}
    served = -1
    for row, person in zip(rows.tolist(), people.tolist(), strict=True):
        if row != served and person not in takers:
            takers[person] = served = row
    return takers
