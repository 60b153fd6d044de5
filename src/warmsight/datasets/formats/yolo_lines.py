"""A line of a YOLO file: a box, a polygon or a pose, in fractions of the frame's size."""

from typing import NamedTuple

import numpy as np

from warmsight.datasets.parsing import number

LARGEST_FRACTION = 2  # a box may overhang the frame
_FEWEST_KEY_POINTS = 3
_ENOUGH_FOR_PATTERN = 8  # key points, from which their scores show as every third value
_REACH = 0.55  # of the box's size: how far from its centre a labelled key point may lie
_FILLING = 0.6  # of the box's size: key points that span this much fill it
_PAIRS_ROUGHNESS = 2  # times as rough in pairs as in threes, for every third value to be a score
_APART = 3  # times the points' own span; a polygon's first two vertices lie nearer to each other


class Line(NamedTuple):
    label: str  # the class number
    points: np.ndarray  # (N, 2): a box's centre and size, a turned box's four corners, or a polygon
    score: float | None

    def box(self, size: tuple[int, int] = (1, 1)) -> np.ndarray:
        """x1, y1, x2, y2 in a frame of this size."""
        points = self.points * size
        if len(points) > 2:
            return np.concatenate([points.min(axis=0), points.max(axis=0)])
        centre, extent = points
        return np.concatenate([centre - extent / 2, centre + extent / 2])


def read_line(fields: list[str], is_pose: bool = False) -> Line:
    """`is_pose` is for lines that are known to have key points; otherwise their form tells."""
    if len(fields) < 5:
        raise ValueError(
            f"expected class, centre x, centre y, width and height, and found {len(fields)} values"
        )
    label, *values = map(number, fields)
    box, rest = values[:4], np.array(values[4:])
    if is_pose or _has_key_points(box, rest, 3):
        values = [*box, *_after_points(rest, 3)]
    elif _has_key_points(box, rest, 2):
        values = [*box, *_after_points(rest, 2)]
    points = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
    if np.abs(points).max() > LARGEST_FRACTION:
        raise ValueError(f"{np.abs(points).max():g} is not a fraction of the frame's size, as YOLO needs")
    return Line(f"{label:g}", points, float(values[-1]) if len(values) % 2 else None)


def _after_points(values: np.ndarray, width: int) -> np.ndarray:
    """The score that follows whole points of `width` numbers each, if there is one."""
    return values[len(values) // width * width :][:1]


def _has_key_points(box: list[float], rest: np.ndarray, width: int) -> bool:
    """Whether the values after a box are points of `width` numbers each, and perhaps a score."""
    count, spare = divmod(len(rest), width)
    if count < _FEWEST_KEY_POINTS or spare > 1:
        return False
    rows = rest[: count * width].reshape(count, width)
    if width == 3 and np.isin(rows[:, 2], (0, 1, 2)).all():  # each point's visibility
        return True
    points = rows[rows[:, :2].any(axis=1), :2]  # one that was not labelled is 0, 0
    if not len(points):
        return True
    if width == 3 and len(points) >= _ENOUGH_FOR_PATTERN:
        # A model's points may lie outside its box. Taken in pairs, they would leap to their scores and back.
        as_pairs = np.abs(rest[2:] - rest[:-2]).mean()
        if _PAIRS_ROUGHNESS * np.abs(np.diff(points, axis=0)).mean() < as_pairs:
            return True
    centre, extent, spread = np.array(box[:2]), np.array(box[2:]), np.ptp(points, axis=0)
    if (np.abs(points - centre) > _REACH * extent).any():
        return False
    # In a polygon, `centre` would be a vertex on the rim, and `extent` the next one, near the others.
    fills_the_box = (spread > _FILLING * extent).all()
    is_far_from_the_rest = np.hypot(*(extent - centre)) > _APART * np.hypot(*spread)
    return bool(fills_the_box or is_far_from_the_rest)


def label_text(boxes: np.ndarray, size: tuple[int, int]) -> str:
    """A label file for (N, 4) boxes of class 0."""
    rows = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]) / (size * 2)
    return "".join("0 " + " ".join(f"{value:.6f}" for value in row) + "\n" for row in rows)
