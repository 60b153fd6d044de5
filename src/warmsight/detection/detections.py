"""The people found in one frame."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from warmsight.errors import UsageError

if TYPE_CHECKING:
    import supervision


@dataclass(frozen=True, eq=False)
class Detections:
    """Boxes in the source's own pixels, best first. Can be empty, and indexed like an array."""

    xyxy: np.ndarray  # (N, 4) float
    scores: np.ndarray  # (N,) float, 0 to 1
    track_ids: np.ndarray | None = None  # (N,) int, when tracking
    make_saliency: Callable[[], np.ndarray] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.scores.ndim != 1 or self.xyxy.shape != (len(self.scores), 4):
            raise ValueError(
                f"need (N, 4) boxes and (N,) scores, got {self.xyxy.shape} and {self.scores.shape}"
            )
        if self.track_ids is not None and self.track_ids.shape != self.scores.shape:
            raise ValueError(f"need {len(self)} track ids, got {self.track_ids.shape}")

    @classmethod
    def empty(cls) -> "Detections":
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.float32))

    @cached_property
    def saliency(self) -> np.ndarray | None:
        """(H, W) float32 map from 0 to 1, of the frame's size; None if the model makes none."""
        return None if self.make_saliency is None else self.make_saliency()

    def to_supervision(self) -> "supervision.Detections":
        """A copy for the `supervision` package, which must be installed. The class is 0, `person`."""
        import supervision

        track_ids = None if self.track_ids is None else self.track_ids.copy()
        return supervision.Detections(
            xyxy=self.xyxy.copy(),
            confidence=self.scores.copy(),
            class_id=np.zeros(len(self), int),
            tracker_id=track_ids,
            data={"class_name": np.full(len(self), "person")},
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, index: Any) -> "Detections":
        rows = np.atleast_1d(np.arange(len(self))[index])
        track_ids = None if self.track_ids is None else self.track_ids[rows]
        return replace(self, xyxy=self.xyxy[rows], scores=self.scores[rows], track_ids=track_ids)


def check_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise UsageError(f"the threshold must lie between 0 and 1, not {threshold}")
    return threshold
