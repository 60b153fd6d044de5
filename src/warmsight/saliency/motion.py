"""Motion saliency: where a frame differs from its camera's background, the median of other frames."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from warmsight.boxes import area
from warmsight.frames.blank import is_blank
from warmsight.saliency.alignment import NEIGHBOURS, Alignment, Reference, quantile, shrink, sparse

SAMPLES = 15  # frames in the running background
SAMPLE_PERIOD = 1.0  # seconds between them, once there are enough
MIN_SAMPLE_PERIOD = 0.25  # at the start
CHANGED = 0.5  # in a map, a pixel from here up has changed
# A pixel may differ from the background by the sum of these.
MIN_CHANGE = 3  # grey levels
NOISE_MARGIN = 4.0  # times the frame's median difference
SLIP = 0.25  # of the range of levels around it, for an edge that has slipped by half a pixel
CLIPPED = 250


class Sample(NamedTuple):
    """Another frame, from `shrink`, and how it turns into the present one."""

    image: np.ndarray
    alignment: Alignment


class Background:
    """The scene without what passes through it, at the place and gain of `image`."""

    def __init__(self, samples: Sequence[Sample], image: np.ndarray) -> None:
        self.reference = Reference(_median([each.alignment.apply(each.image, image) for each in samples]))
        # Around a lamp that is clipped, levels do not follow the gain.
        nothing = np.zeros_like(image)
        times_clipped = np.zeros_like(image)
        for each in samples:
            times_clipped += each.alignment.shifted((each.image >= CLIPPED).view(np.uint8), nothing)
        self._clipped = _near(times_clipped, (len(samples) + 1) // 2)

    def change(self, image: np.ndarray, alignment: Alignment) -> np.ndarray:
        """The float32 map, from 0 to 1, of an image from `shrink`."""
        expected = alignment.apply(self.reference.image, image)
        nothing = np.zeros_like(image)
        warmer = cv2.subtract(cv2.subtract(image, expected), alignment.shifted(self._clipped, nothing))
        colder = cv2.subtract(cv2.subtract(expected, image), _near(image, CLIPPED))
        difference = cv2.max(warmer, colder)
        noise = quantile(sparse(difference), 0.5)
        relief = alignment.shifted(self.reference.relief, nothing)
        flat_tolerance = MIN_CHANGE + NOISE_MARGIN * noise
        tolerance = cv2.convertScaleAbs(relief, None, SLIP * alignment.gain, flat_tolerance)
        return np.clip(cv2.divide(difference, tolerance, dtype=cv2.CV_32F) - (1 - CHANGED), 0, 1)


def change_map(grey: np.ndarray, others: Iterable[np.ndarray]) -> np.ndarray | None:
    """Where a prepared frame differs from `others` of the same camera, earlier or later and in any order.

    The map is (H, W) float32 from 0 to 1, and a pixel from `CHANGED` up has changed. It is None if the camera
    moved, so that fewer than half of `others` can be laid over the frame.
    """
    image = shrink(grey)
    images = [shrink(other) for other in others]
    alignments = [Reference(other).align(image) for other in images]
    samples = [Sample(other, found) for other, found in zip(images, alignments, strict=True) if found]
    if not samples or len(samples) < len(images) / 2:
        return None
    return cv2.resize(Background(samples, image).change(image, Alignment()), grey.shape[::-1])


def changed_share(change: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(N,) for (N, 4) boxes in the map's pixels: how much of each has changed, from 0 to 1."""
    height, width = change.shape
    corners = np.clip(boxes.round(), 0, [width, height, width, height]).astype(int)
    left, top, right, bottom = corners.T
    sums = cv2.integral((change >= CHANGED).view(np.uint8))
    changed = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return changed / np.maximum(area(corners), 1)


class RunningBackground:
    """The background of one camera, from past frames only."""

    def __init__(self) -> None:
        self._samples: deque[Sample] = deque(maxlen=SAMPLES)
        self._background: Background | None = None
        self._sampled = -np.inf

    def change(self, image: np.ndarray) -> np.ndarray | None:
        """The map of an image from `shrink`, at its size; None where the background does not fit."""
        if self._background and (alignment := self._background.reference.align(image)):
            return self._background.change(image, alignment)
        return None

    def learn(self, image: np.ndarray, time: float) -> None:
        """Take every frame in order, after its `change`. `time` is in seconds."""
        # Early samples come quickly, so that those who were in the first frame soon fade from the median.
        period = max(SAMPLE_PERIOD * len(self._samples) / SAMPLES, MIN_SAMPLE_PERIOD)
        if 0 <= time - self._sampled < period:
            return
        self._sampled = time
        if is_blank(image):  # the scene will be back when the shutter opens
            return
        alignment = self._background and self._background.reference.align(image)
        kept = []
        if alignment:
            kept = [Sample(each.image, each.alignment.then(alignment)) for each in self._samples]
        self._samples = deque([*kept, Sample(image, Alignment())], maxlen=SAMPLES)
        self._background = Background(self._samples, image)


def _near(image: np.ndarray, lowest: int) -> np.ndarray:
    """255 within three pixels of a value from `lowest` up, and 0 elsewhere."""
    return cv2.dilate(cv2.threshold(image, lowest - 1, 255, cv2.THRESH_BINARY)[1], NEIGHBOURS, iterations=3)


def _median(images: list[np.ndarray]) -> np.ndarray:
    """Of an even number, the darker middle one, as people are mostly warm. `np.median` is 30 times slower."""
    for turn in range(len(images)):  # odd-even transposition sort
        for low in range(turn % 2, len(images) - 1, 2):
            pair = images[low : low + 2]
            images[low : low + 2] = cv2.min(*pair), cv2.max(*pair)
    return images[(len(images) - 1) // 2]
