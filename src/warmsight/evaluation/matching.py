"""Pairing detections with labelled people, for all frames at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warmsight.boxes import area, intersection, iou
from warmsight.datasets.dataset import Sample
from warmsight.detection.detections import Detections
from warmsight.errors import UsageError
from warmsight.evaluation.protocols import Protocol

OVERLAPS = np.linspace(0.5, 0.95, 10)  # COCO's IoU thresholds; the miss rate and AP50 use the first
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
        """From an (N, 4) array for each frame."""
        frames = np.repeat(np.arange(len(per_frame)), [len(boxes) for boxes in per_frame])
        return cls(np.concatenate([np.zeros((0, 4)), *per_frame]), frames)

    def __getitem__(self, rows: np.ndarray) -> "FrameBoxes":
        return FrameBoxes(self.xyxy[rows], self.frames[rows])

    def __len__(self) -> int:
        return len(self.frames)


@dataclass(frozen=True)
class GroundTruth:
    """The people who count under a protocol, and the regions that do not, each in frame order."""

    people: FrameBoxes
    regions: FrameBoxes
    frame_count: int

    @classmethod
    def of(cls, samples: Sequence[Sample], protocol: Protocol) -> "GroundTruth":
        """People who do not count join the ignore regions."""
        labelled = FrameBoxes.join([sample.boxes for sample in samples])
        occlusion = np.concatenate([np.zeros(0), *(sample.occlusion for sample in samples)])
        sizes = np.array([sample.size for sample in samples]).reshape(-1, 2)
        counted = protocol.counts(labelled.xyxy, occlusion, sizes[labelled.frames])
        marked = FrameBoxes.join([sample.ignore for sample in samples])
        left_out = labelled[~counted]
        regions = FrameBoxes(np.vstack([marked.xyxy, left_out.xyxy]), np.r_[marked.frames, left_out.frames])
        return cls(labelled[counted], regions[np.argsort(regions.frames, kind="stable")], len(samples))


@dataclass(frozen=True)
class Matches:
    """What became of each detection, best first, at each of OVERLAPS. Neither flag set means ignored."""

    truth: GroundTruth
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


def match(truth: GroundTruth, detections: Sequence[Detections]) -> Matches:
    """Each detection, best first, takes the free person it overlaps most, or else may be ignored."""
    if len(detections) != truth.frame_count:
        raise UsageError(f"got detections for {len(detections)} frames and labels for {truth.frame_count}")
    found, scores = _best_first(detections)

    rows, people, overlap = close_pairs(found, truth.people, iou)
    preference = np.lexsort((-people, -overlap, rows))
    rows, people, overlap = rows[preference], people[preference], overlap[preference]
    hit = np.zeros((len(OVERLAPS), len(found)), bool)
    person_scores = np.full(len(truth.people), -np.inf)
    for level, needed in enumerate(OVERLAPS - ROUNDING):
        is_close = overlap >= needed
        row_by_person = _match_greedily(rows[is_close], people[is_close])
        matched_rows = list(row_by_person.values())
        hit[level, matched_rows] = True
        if level == 0:
            person_scores[list(row_by_person)] = scores[matched_rows]

    rows, _, overlap = close_pairs(found, truth.regions, _share_inside)
    share_ignored = np.zeros(len(found))
    np.maximum.at(share_ignored, rows, overlap)
    false_alarm = ~hit & (share_ignored < OVERLAPS[:, None] - ROUNDING)
    return Matches(truth, found, scores, hit, false_alarm, person_scores)


def _best_first(detections: Sequence[Detections]) -> tuple[FrameBoxes, np.ndarray]:
    """All frames' boxes and their scores."""
    found = FrameBoxes.join([people.xyxy for people in detections])
    scores = np.concatenate([np.zeros(0), *(people.scores for people in detections)])
    # Equal scores go by frame, then by position, so that the order of a file's lines never matters.
    order = np.lexsort((*found.xyxy.T[::-1], found.frames, -scores))
    return found[order], scores[order]


def _share_inside(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    return intersection(boxes, regions) / np.maximum(area(boxes), 1e-12)


def _nearness(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One half or more for a box that is on a label, as `close_pairs` needs."""
    return np.maximum(iou(boxes, labels) * (OVERLAPS[0] / TOUCHING), _share_inside(boxes, labels))


def close_pairs(
    found: FrameBoxes, labels: FrameBoxes, measure: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, ...]:
    """Detection rows, label rows and overlaps of the pairs that share a frame and overlap by half."""
    labels_per_frame = np.bincount(labels.frames, minlength=found.frames.max(initial=0) + 1)
    label_counts = labels_per_frame[found.frames]  # for each detection
    first_labels = _starts(labels_per_frame)[found.frames]
    limits = np.arange(PAIRS_AT_ONCE, label_counts.sum(), PAIRS_AT_ONCE)
    cuts = np.searchsorted(np.cumsum(label_counts), limits)
    pieces = []
    for block in np.split(np.arange(len(found)), cuts):
        counts = label_counts[block]
        rows = np.repeat(block, counts)
        rank_in_frame = np.arange(len(rows)) - np.repeat(_starts(counts), counts)
        label_rows = first_labels[rows] + rank_in_frame
        overlap = measure(found.xyxy[rows], labels.xyxy[label_rows])
        close = overlap >= OVERLAPS[0] - ROUNDING
        pieces.append((rows[close], label_rows[close], overlap[close]))
    return tuple(np.concatenate(column) for column in zip(*pieces, strict=True))


def _starts(lengths: np.ndarray) -> np.ndarray:
    """Where each run begins, when runs of these lengths lie end to end."""
    return np.cumsum(lengths) - lengths


def _match_greedily(rows: np.ndarray, people: np.ndarray) -> dict[int, int]:
    """Person to detection, from pairs sorted by detection and then by preference."""
    row_by_person: dict[int, int] = {}
    last_matched = -1
    for row, person in zip(rows.tolist(), people.tolist(), strict=True):
        if row != last_matched and person not in row_by_person:
            row_by_person[person] = last_matched = row
    return row_by_person
