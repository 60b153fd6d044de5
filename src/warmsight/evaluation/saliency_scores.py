"""Maximum F-measure and mean absolute error of saliency maps, as in the paper's Table 1."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from warmsight.errors import UsageError

BETA_SQUARED = 0.3
SMOOTHING = 1e-4  # R3Net's: an empty prediction has precision 1, and an empty mask has recall 1
LEVELS = np.arange(256) / 255


@dataclass(frozen=True)
class SaliencyScores:
    """Scores over frames. They are None when there is no frame to score."""

    histograms: np.ndarray  # (frames, 2, 256): how often each level stands on background and on people

    def __repr__(self) -> str:
        return f"SaliencyScores(f_beta={self.f_beta}, mae={self.mae}, frames={len(self)})"

    def __len__(self) -> int:
        return len(self.histograms)

    @property
    def f_beta(self) -> float | None:
        """The best F-measure of 256 thresholds, from precision and recall averaged over frames."""
        if not len(self):
            return None
        totals = self.histograms.sum(axis=2, keepdims=True)
        above = totals - self.histograms.cumsum(axis=2)
        precision = ((above[:, 1] + SMOOTHING) / (above.sum(axis=1) + SMOOTHING)).mean(axis=0)
        recall = ((above[:, 1] + SMOOTHING) / (totals[:, 1] + SMOOTHING)).mean(axis=0)
        return float(((1 + BETA_SQUARED) * precision * recall / (BETA_SQUARED * precision + recall)).max())

    @property
    def mae(self) -> float | None:
        """Mean absolute error of each frame, averaged over frames."""
        errors = (self.histograms * np.stack([LEVELS, 1 - LEVELS])).sum(axis=(1, 2))
        return float((errors / self.histograms.sum(axis=(1, 2))).mean()) if len(self) else None

    @property
    def with_people(self) -> "SaliencyScores":
        """The same maps, on only the frames whose mask is not empty."""
        return SaliencyScores(self.histograms[self.histograms[:, 1].any(axis=1)])

    @property
    def blank(self) -> "SaliencyScores":
        """What all-black maps would score on these masks."""
        histograms = np.zeros_like(self.histograms)
        histograms[:, :, 0] = self.histograms.sum(axis=2)
        return SaliencyScores(histograms)

    def as_dict(self) -> dict[str, Any]:
        """What `evaluate-saliency --json` prints."""

        def figures(scores: SaliencyScores) -> dict[str, Any]:
            blank = {"f_beta": scores.blank.f_beta, "mae": scores.blank.mae}
            return {"f_beta": scores.f_beta, "mae": scores.mae, "frames": len(scores), "blank": blank}

        return {"version": 1, **figures(self), "with_people": figures(self.with_people)}


def score_saliency(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> SaliencyScores:
    """Score (map, mask) pairs of equal (H, W): maps are uint8, or float from 0 to 1; masks are bool."""
    return SaliencyScores(np.array([_histograms(*pair) for pair in pairs], np.int64).reshape(-1, 2, 256))


def _histograms(saliency: np.ndarray, mask: np.ndarray) -> np.ndarray:
    if saliency.shape != mask.shape:
        raise UsageError(f"a map of shape {saliency.shape} does not fit its mask of shape {mask.shape}")
    if saliency.dtype != np.uint8:
        if not -1e-3 <= saliency.min() <= saliency.max() <= 1 + 1e-3:
            raise UsageError("a saliency map must be uint8, or lie between 0 and 1")
        saliency = np.rint(saliency * 255.0).astype(np.uint8)
    people = np.bincount(saliency[mask > 0.5], minlength=256)
    return np.stack([np.bincount(saliency.ravel(), minlength=256) - people, people])
