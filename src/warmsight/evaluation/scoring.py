"""The scores of one detector on a set of frames."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from warmsight.datasets.dataset import Sample
from warmsight.detection.detections import Detections
from warmsight.errors import UsageError
from warmsight.evaluation import metrics
from warmsight.evaluation.matching import OVERLAPS, GroundTruth, Matches, match
from warmsight.evaluation.protocols import Protocol, choose_protocol

COCO_MAX_DETECTIONS = 100


class Scores:
    """One detector's scores on some frames: fractions from 0 to 1, each None when no person counts.

    Args:
        matches: What became of each detection.
        chosen: (frames,) bool: the frames to score. By default, all.

    Attributes:
        frames: How many frames were scored.
        people: How many labelled people count in them.
        detections: How many boxes the detector gave in them.
    """

    def __init__(self, matches: Matches, chosen: np.ndarray | None = None) -> None:
        self.matches = matches
        self.chosen = np.ones(matches.truth.frame_count, bool) if chosen is None else chosen
        self._rows = self.chosen[matches.found.frames]
        self._hits = np.flatnonzero(matches.hit[0] & self._rows)
        self._false_alarms = np.flatnonzero(matches.false_alarm[0] & self._rows)
        # At each hit: the people found so far, and the false alarms before it.
        self._found = np.arange(1, len(self._hits) + 1)
        self._false_before = np.searchsorted(self._false_alarms, self._hits)
        self.frames = int(self.chosen.sum())
        self.people = int(self.chosen[matches.truth.people.frames].sum())
        self.detections = int(self._rows.sum())

    def __repr__(self) -> str:
        return f"Scores(lamr={self.lamr}, ap50={self.ap50}, frames={self.frames}, people={self.people})"

    @cached_property
    def lamr(self) -> float | None:
        """Log-average miss rate."""
        if not self.people:
            return None
        return metrics.log_average_miss_rate(self._found, self._false_before, self.people, self.frames)

    @cached_property
    def ap50(self) -> float | None:
        """Area under the whole precision envelope, at an overlap of 0.5."""
        return (
            metrics.average_precision(self._found, self._false_before, self.people) if self.people else None
        )

    @cached_property
    def coco_ap(self) -> float | None:
        """COCO's AP: overlaps from 0.5 to 0.95, 101 recalls, and each frame's best 100 detections."""
        if not self.people:
            return None
        frames = self.matches.found.frames
        by_frame = np.argsort(frames, kind="stable")
        rank = np.arange(len(frames)) - np.searchsorted(frames[by_frame], frames[by_frame])
        rows = self._rows.copy()
        rows[by_frame[rank >= COCO_MAX_DETECTIONS]] = False
        total = 0.0
        for hit, false_alarm in zip(self.matches.hit & rows, self.matches.false_alarm & rows, strict=True):
            before = np.cumsum(false_alarm)[hit]
            total += metrics.coco_average_precision(np.arange(1, len(before) + 1), before, self.people)
        return total / len(OVERLAPS)

    def threshold_at(self, false_alarms_per_frame: float, *, on_nobody: bool = False) -> float | None:
        """The lowest score to keep without passing this rate; None if then nothing would be kept.

        With `on_nobody`, a loose or second box on a real person is no false alarm.
        """
        if not 0 <= false_alarms_per_frame < np.inf:
            raise UsageError(f"the rate of false alarms must be 0 or more, not {false_alarms_per_frame}")
        allowed = int(false_alarms_per_frame * self.frames + 1e-9)
        kept = self.matches.scores[self._rows]
        alarms = np.flatnonzero(self.matches.on_nobody & self._rows) if on_nobody else self._false_alarms
        if allowed < len(alarms):
            kept = kept[kept > self.matches.scores[alarms[allowed]]]
        return float(kept[-1]) if len(kept) else None

    def false_alarms_at(self, threshold: float) -> float:
        """False alarms a frame, when scores from `threshold` up are kept."""
        return int((self.matches.scores[self._false_alarms] >= threshold).sum()) / max(self.frames, 1)

    def on_nobody_at(self, threshold: float) -> float:
        """Boxes a frame that lie on nobody, when scores from `threshold` up are kept."""
        kept = self._rows & (self.matches.scores >= threshold)
        return int((self.matches.on_nobody & kept).sum()) / max(self.frames, 1)

    def miss_rate_at(self, threshold: float | None) -> float | None:
        """The share of people missed when scores from `threshold` up are kept (None keeps none)."""
        found = 0 if threshold is None else int((self.matches.scores[self._hits] >= threshold).sum())
        return 1 - found / self.people if self.people else None

    def miss_rate_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Two (hits + 1,) arrays: false alarms per frame, and the miss rate that holds from there on."""
        rates = np.append(0, self._false_before) / max(self.frames, 1)
        recalls = np.append(0, self._found) / max(self.people, 1)
        return rates, 1 - recalls

    def precision_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Two (hits,) arrays: recall, and the precision envelope up to there."""
        return self._found / max(self.people, 1), metrics.precision_envelope(self._found, self._false_before)

    def redrawn(self, times: np.ndarray) -> tuple[float, float]:
        """Miss rate and AP50 of a bootstrap resample with frame n `times[n]` times; NaN if undefined."""
        people = times[self.matches.truth.people.frames].sum()
        if not people:
            return np.nan, np.nan
        hit_frames, false_alarm_frames = self._frames_of_outcomes
        found = np.cumsum(times[hit_frames])
        false_before = np.append(0, np.cumsum(times[false_alarm_frames]))[self._false_before]
        lamr = metrics.log_average_miss_rate(found, false_before, people, times.sum())
        return lamr, metrics.average_precision(found, false_before, people)

    @cached_property
    def _frames_of_outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        before_last_hit = self._false_alarms[: self._false_before.max(initial=0)]
        return self.matches.found.frames[self._hits], self.matches.found.frames[before_last_hit]


def score(
    samples: Sequence[Sample], detections: Sequence[Detections], protocol: str | Protocol = "all"
) -> Scores:
    """Score one detector's boxes, which are in memory, over all frames.

    Args:
        samples: The labelled frames.
        detections: One `Detections` for each sample, in the same order.
        protocol: Which labelled people count.

    Returns:
        The scores, and the curves that they come from.
    """
    return Scores(match(GroundTruth.of(samples, choose_protocol(protocol)), detections))
