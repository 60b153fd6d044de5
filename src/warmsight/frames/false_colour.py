"""From the colour frames of one sequence to grey levels, by a palette that is steady over time."""

import logging

import cv2
import numpy as np

from warmsight.frames.blank import is_blank
from warmsight.frames.palette_choice import (
    BRIGHTNESS,
    MOSTLY_GREY,
    PHOTO,
    UNLISTED,
    Reading,
    choose_reading,
    coloured_share,
)
from warmsight.frames.palettes import IRONBLACK, erase_captions, get_palette
from warmsight.frames.polarity import MIN_LOG_ODDS

log = logging.getLogger(__name__)

PALETTE_MIN_LOG_ODDS = 2.0  # palettes are seldom reversed
MIRRORED_PALETTES = ("jet", "hue")  # swapping red and blue reverses these
CHECK_EVERY = 8  # frames
MAX_DISAGREEMENTS = 2  # checks in a row
MIN_GROWTH = 1.05  # of a recovered palette's length, for it to replace the one before
WARNINGS = {
    PHOTO: "this does not look thermal: its colours fit no palette, so people may be missed; "
    "if it is thermal, name its palette",
    UNLISTED: "its palette is not a listed one, and was recovered from the picture; "
    "if people are missed, record in grey or ironbow",
}
LOOSE_FIT = "its palette is not a listed one; it is read as {}, which fits loosely, so people may be missed"


class FalseColour:
    """`palette` is as in `FrameOptions`. With `either_order`, pictures may be BGR or RGB."""

    def __init__(self, palette: str, either_order: bool, source: str | None) -> None:
        self._stated, self._either_order, self._source = palette, either_order, source
        self._reading: Reading | None = None
        self._frames = self._disagreements = 0
        self._was_mostly_grey = False
        self._warned: set[str] = set()

    def reading(self, picture: np.ndarray) -> Reading:
        """How to read the sequence's next picture."""
        share = coloured_share(picture)
        is_mostly_grey = share < MOSTLY_GREY
        previous = self._reading.name if self._reading else None
        if self._stated == "none" or (not share and IRONBLACK not in (previous, self._stated)):
            return Reading(BRIGHTNESS)
        if self._stated != "auto":
            if is_mostly_grey and self._stated != IRONBLACK:
                return Reading(BRIGHTNESS)
            is_rgb = self._either_order and self._steady(picture).is_rgb
            return Reading(self._stated, get_palette(self._stated), is_rgb)
        was_read_as_grey = previous == BRIGHTNESS and self._was_mostly_grey
        if is_mostly_grey != was_read_as_grey and previous != IRONBLACK:  # the camera has been switched over
            self._reading = None
        self._was_mostly_grey = is_mostly_grey
        return self._steady(picture)

    def min_log_odds(self, reading: Reading, picture: np.ndarray) -> float:
        """The evidence that it takes to turn the levels over."""
        if self._either_order and reading.name in MIRRORED_PALETTES:
            return 0
        if reading.name == BRIGHTNESS and coloured_share(picture) < MOSTLY_GREY:
            return MIN_LOG_ODDS
        return PALETTE_MIN_LOG_ODDS

    def _steady(self, picture: np.ndarray) -> Reading:
        """The sequence's reading, which changes only when several checks in a row show another."""
        self._frames += 1
        if self._reading is not None and self._frames % CHECK_EVERY:
            return self._reading
        seen = choose_reading(picture, self._either_order)
        if self._reading is not None and _agree(self._reading, seen):
            self._reading, self._disagreements = _wider(self._reading, seen), 0
            return self._reading
        if is_blank(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)):
            return self._reading or seen  # a shutter's one colour fits many palettes
        self._disagreements += 1
        if self._reading is None or self._disagreements >= MAX_DISAGREEMENTS:
            self._reading, self._disagreements = seen, 0
            self._warn(seen)
        return self._reading

    def _warn(self, reading: Reading) -> None:
        if not reading.is_confident and self._stated == "auto" and reading.name not in self._warned:
            self._warned.add(reading.name)
            problem = WARNINGS.get(reading.name, LOOSE_FIT.format(reading.name))
            log.warning("%s: %s", self._source or "frame", problem)


def to_levels(picture: np.ndarray, reading: Reading) -> np.ndarray:
    """(H, W) uint8 from a BGR picture."""
    if reading.palette is None:
        return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    grey = reading.palette.to_grey(picture)
    erase_captions(grey, picture)
    return grey


def _agree(one: Reading, other: Reading) -> bool:
    return (one.name, one.is_rgb) == (other.name, other.is_rgb)


def _wider(kept: Reading, seen: Reading) -> Reading:
    """A recovered palette holds only the colours that were in view, so a longer one replaces it."""
    if kept.palette and seen.palette and seen.palette.lengths[-1] > MIN_GROWTH * kept.palette.lengths[-1]:
        return seen
    return kept
