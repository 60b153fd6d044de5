"""The people found in one frame."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from warmsight.errors import UsageError

if TYPE_CHECKING:
    import supervision


@dataclass(frozen=True, eq=False, init=False)
class Detections:
    """The people in one frame. It can be empty, and is indexed like an array.

    Args:
        xyxy: (N, 4) boxes as x1, y1, x2, y2 in the frame's own pixels, as an array or as lists.
        scores: (N,) confidence scores. A `Detector` gives them from 0 to 1, best first.
        track_ids: (N,) whole numbers, when the people are tracked.
        make_saliency: Makes the `saliency` map when it is first asked for.

    Raises:
        UsageError: The shapes do not fit, a number is not finite, or a box is not x1, y1, x2, y2.

    Examples:
        >>> people = Detections([[10, 20, 40, 90], [200, 30, 220, 80]], [0.9, 0.4])
        >>> people[people.scores > 0.5].xyxy.tolist()
        [[10.0, 20.0, 40.0, 90.0]]
        >>> len(Detections([], []))
        0
    """

    xyxy: np.ndarray
    scores: np.ndarray
    track_ids: np.ndarray | None
    make_saliency: Callable[[], np.ndarray] | None = field(repr=False)

    def __init__(
        self,
        xyxy: ArrayLike,
        scores: ArrayLike,
        track_ids: ArrayLike | None = None,
        make_saliency: Callable[[], np.ndarray] | None = None,
    ) -> None:
        xyxy, scores = _as_floats(xyxy, "boxes"), _as_floats(scores, "scores")
        if xyxy.shape == (0,):
            xyxy = xyxy.reshape(0, 4)
        _check_boxes(xyxy, scores)
        if track_ids is not None:
            track_ids = _as_track_ids(track_ids, len(scores))
        # The class is frozen, so plain assignment is refused.
        vars(self).update(xyxy=xyxy, scores=scores, track_ids=track_ids, make_saliency=make_saliency)

    @classmethod
    def empty(cls) -> "Detections":
        """A frame with nobody in it."""
        return cls([], [])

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


def _as_floats(values: ArrayLike, name: str) -> np.ndarray:
    """Floats keep their precision, and whole numbers become float32."""
    try:
        array = np.asarray(values)
        return array if array.dtype.kind == "f" and array.size else array.astype(np.float32)
    except (TypeError, ValueError):
        raise UsageError(f"{name} must be numbers, in rows of equal length") from None


def _check_boxes(xyxy: np.ndarray, scores: np.ndarray) -> None:
    if scores.ndim != 1 or xyxy.shape != (len(scores), 4):
        raise UsageError(f"need (N, 4) boxes and (N,) scores, got {xyxy.shape} and {scores.shape}")
    if not (np.isfinite(xyxy).all() and (xyxy[:, 2:] >= xyxy[:, :2]).all()):
        raise UsageError("boxes must be finite x1, y1, x2, y2, with x1 <= x2 and y1 <= y2; not x, y, w, h")
    if not np.isfinite(scores).all():
        raise UsageError("scores must be finite numbers")


def _as_track_ids(values: ArrayLike, count: int) -> np.ndarray:
    ids = np.asarray(values)
    if ids.shape != (count,):
        raise UsageError(f"need {count} track ids, got {ids.shape}")
    if ids.dtype.kind not in "iuf" or (ids % 1).any():
        raise UsageError("track ids must be whole numbers")
    return ids.astype(int, copy=False)


def check_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise UsageError(f"the threshold must lie between 0 and 1, not {threshold}")
    return threshold
