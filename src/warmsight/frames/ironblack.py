"""Levels from the `ironblack` palette: white fades to black, and then colours brighten to white.

Within each half, brightness tells the level, and compression keeps it sharp. Colour only chooses the half.
"""

import cv2
import numpy as np

from warmsight.frames.colour_space import levels_by_brightness

MIDDLE = 128
HOT_COLOUR_SHARE = 0.25  # of the hot half's colour at that brightness; compression drains small areas
MIN_COLOUR = 4  # levels of chroma; less is noise
NEAR_WHITE = 215
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Ironblack:
    def __init__(self, colours: np.ndarray) -> None:
        """`colours` is the (256, 3) BGR palette."""
        brightness, colour = (plane[0] for plane in _brightness_and_colour(colours[None]))
        self._cold_levels = levels_by_brightness(np.arange(MIDDLE, -1, -1), brightness)
        self._hot_levels = levels_by_brightness(np.arange(MIDDLE, 256), brightness)
        self._least_colour = np.maximum(HOT_COLOUR_SHARE * colour[self._hot_levels], MIN_COLOUR).astype(
            np.uint8
        )

    def to_grey(self, picture: np.ndarray) -> np.ndarray:
        """(H, W) uint8 levels from an (H, W, 3) BGR picture."""
        brightness, colour = _brightness_and_colour(picture)
        is_hot = colour > cv2.LUT(brightness, self._least_colour)
        is_hot |= _surrounded((brightness > NEAR_WHITE) & ~is_hot, is_hot)
        return np.where(is_hot, cv2.LUT(brightness, self._hot_levels), cv2.LUT(brightness, self._cold_levels))


def _brightness_and_colour(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    luma, *chromas = cv2.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb))
    red, blue = (cv2.absdiff(chroma, np.full_like(chroma, 128)) for chroma in chromas)
    return luma, cv2.add(red, blue)


def _surrounded(is_white: np.ndarray, is_hot: np.ndarray) -> np.ndarray:
    """The white areas that border mostly on hot pixels."""
    count, areas = cv2.connectedComponents(is_white.view(np.uint8), connectivity=4)
    beside: np.ndarray = cv2.dilate(areas.astype(np.float32), NEIGHBOURS)
    border: np.ndarray = (beside > 0) & ~is_white
    votes = np.bincount(beside[border].astype(np.intp), np.where(is_hot[border], 1, -1), count)
    return np.take(votes > 0, areas.astype(np.intp))
