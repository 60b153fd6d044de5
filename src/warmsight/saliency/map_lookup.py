"""Finding the stored map of a frame that a detector is shown."""

import hashlib
from collections.abc import Callable, Iterable

import numpy as np

from warmsight.datasets.dataset import Sample
from warmsight.datasets.pixels import read_frame, read_samples
from warmsight.frames.borders import unpadded_region
from warmsight.saliency.supplied_maps import MapFunction

MapReader = Callable[[Sample], np.ndarray]  # gives a sample's (H, W) uint8 map


def map_lookup(samples: Iterable[Sample], read_map: MapReader) -> MapFunction:
    """A function that knows these samples by their pixels, as `Detector` passes nothing else on."""
    by_digest = {_digest(_without_border(grey, grey)): sample for sample, grey in read_samples(samples)}

    def look_up(grey: np.ndarray) -> np.ndarray:
        sample = by_digest[_digest(grey)]
        return _without_border(read_map(sample), read_frame(sample))

    return look_up


def _without_border(picture: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """The part of `picture` that lies where `Detector` searches the frame."""
    while region := unpadded_region(grey):
        picture, grey = picture[region], np.ascontiguousarray(grey[region])
    return picture


def _digest(grey: np.ndarray) -> bytes:
    return hashlib.sha256(repr(grey.shape).encode() + grey.tobytes()).digest()
