"""What the bootstrap resamples. Neighbouring frames show the same people, so they are drawn together."""

from collections.abc import Sequence

import numpy as np

from warmsight.datasets.dataset import Sample

LONGEST = 256  # frames of the sequence: about as long as someone takes to cross the view
FEWEST = 10  # draws from fewer stretches would all be much alike


def stretches(samples: Sequence[Sample]) -> np.ndarray:
    """Each sample's stretch, numbered from 0. A frame that is in no sequence is one by itself."""
    length = LONGEST
    while True:
        numbers: dict[object, int] = {}
        keys = [
            (sample.sequence, sample.place // length) if sample.sequence else position
            for position, sample in enumerate(samples)
        ]
        numbered = [numbers.setdefault(key, len(numbers)) for key in keys]
        if len(numbers) >= FEWEST or length == 1:
            return np.array(numbered, int)
        length //= 2
