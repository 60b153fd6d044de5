"""Short digests of frames, by which a model knows those that it trained on."""

import base64
import hashlib
from collections.abc import Iterable

import numpy as np

from warmsight.datasets.dataset import Sample
from warmsight.datasets.pixels import read_samples

LENGTH = 8  # characters, which hold 48 bits


def fingerprint(grey: np.ndarray) -> str:
    """The same for a prepared frame under any name, in either polarity, and cut out of its video."""
    folded = np.minimum(grey[::2, ::2], ~grey[::2, ::2])
    return base64.b64encode(hashlib.sha256(folded.tobytes()).digest()).decode()[:LENGTH]


def joined_fingerprints(samples: Iterable[Sample]) -> str:
    return "".join(sorted({fingerprint(grey) for _, grey in read_samples(samples)}))


def split_fingerprints(joined: str) -> set[str]:
    return {joined[start : start + LENGTH] for start in range(0, len(joined), LENGTH)}
