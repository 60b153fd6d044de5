"""Parts of the frame that count, and parts that do not. A person is where their feet are."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from warmsight.detection.detections import Detections
from warmsight.errors import InputError, UsageError

MAX_CORNERS = 500
MAX_COORDINATE = 1_000_000


@dataclass(frozen=True, eq=False)
class Zone:
    name: str
    corners: np.ndarray  # (N, 2) float32, in the source's pixels

    def holds(self, x: float, y: float) -> bool:
        """The outline counts as inside."""
        return cv2.pointPolygonTest(self.corners, (x, y), measureDist=False) >= 0

    def reaches_into(self, width: int, height: int) -> bool:
        frame = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
        return cv2.intersectConvexConvex(cv2.convexHull(self.corners), frame)[0] > 0


@dataclass(frozen=True)
class Zones:
    """A person counts if they stand in none of `ignored`, and in one of `watched`, if there are any."""

    watched: Sequence[Zone] = ()
    ignored: Sequence[Zone] = ()

    @classmethod
    def parse(cls, zones: Iterable[str], ignored: Iterable[str]) -> Self:
        """From the values of `--zone [NAME=]X,Y,...` and `--ignore X,Y,...`."""
        return cls(
            [_parse_zone(text, "--zone", f"zone-{number}") for number, text in enumerate(zones, 1)],
            [_parse_zone(text, "--ignore", "") for text in ignored],
        )

    def __bool__(self) -> bool:
        return bool(self.watched or self.ignored)

    def keep(self, people: Detections, shape: tuple[int, ...]) -> Detections:
        """The people who count, in a frame of this height and width."""
        if not self:
            return people
        return people[np.array([self._counts(*_feet(box, shape)) for box in people.xyxy], bool)]

    def names_at(self, box: np.ndarray, shape: tuple[int, ...]) -> list[str]:
        return [zone.name for zone in self.watched if zone.holds(*_feet(box, shape))]

    def check_fit(self, shape: tuple[int, ...], source: str) -> None:
        """A zone that was drawn on a larger picture could otherwise stay silent for ever."""
        height, width = shape[:2]
        for zone in self.watched:
            if not zone.reaches_into(width, height):
                raise InputError(f"zone {zone.name} lies outside its {width}×{height} pixels", source)

    def outlines(self) -> list[list]:
        """All that sets these zones apart from others, as JSON holds it."""
        return [[zone.name, zone.corners.tolist()] for zone in (*self.watched, *self.ignored)]

    def _counts(self, x: float, y: float) -> bool:
        if any(zone.holds(x, y) for zone in self.ignored):
            return False
        return not self.watched or any(zone.holds(x, y) for zone in self.watched)


EVERYWHERE = Zones()


def parse_polygon(text: str) -> np.ndarray:
    """(N, 2) corners from `X,Y,X,Y,...`, with any spaces, semicolons and brackets, or a `ValueError`."""
    numbers = [_coordinate(word) for word in re.findall(r"[^\s,;()\[\]]+", text)]
    if len(numbers) % 2 or not 3 <= len(numbers) // 2 <= MAX_CORNERS:
        raise ValueError(f"a polygon takes X,Y for 3 to {MAX_CORNERS} corners, not {len(numbers)} numbers")
    corners = np.array(numbers, np.float32).reshape(-1, 2)
    if corners.max() <= 1:
        raise ValueError("give the corners in pixels, not as fractions of the frame")
    if _crosses_itself(corners):
        raise ValueError("its sides cross; give the corners in their order round the polygon")
    if not cv2.contourArea(corners):
        raise ValueError("its corners lie on one line")
    return corners


def _parse_zone(text: str, option: str, default_name: str) -> Zone:
    name, _, polygon = text.rpartition("=")
    try:
        return Zone(name.strip() or default_name, parse_polygon(polygon))
    except ValueError as problem:
        raise UsageError(f"{option} {text[:80]}: {problem}") from None


def _coordinate(word: str) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not abs(value) <= MAX_COORDINATE:
        raise ValueError(f"{word[:20]} is not a number of pixels")
    return value


def _crosses_itself(corners: np.ndarray) -> bool:
    starts = corners.astype(float)
    sides = np.roll(starts, -1, axis=0) - starts
    offsets = starts[None] - starts[:, None]
    # turns[i, j]: on which hand of side i corner j lies.
    turns = np.sign(sides[:, None, 0] * offsets[..., 1] - sides[:, None, 1] * offsets[..., 0])
    straddles = turns * np.roll(turns, -1, axis=1) < 0
    return bool((straddles & straddles.T).any())


def _feet(box: np.ndarray, shape: tuple[int, ...]) -> tuple[float, float]:
    """On the last row at most, so that a zone drawn down to that row holds people cut off by the frame."""
    return float(box[0] + box[2]) / 2, min(float(box[3]), shape[0] - 1)
