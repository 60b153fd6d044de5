"""Miss rate and average precision from two running counts, taken at each hit, best score first.

`found` is the people found so far, that hit included; `false_alarms` is the false alarms before it.
"""

import numpy as np

REFERENCE_RATES = np.logspace(-2, 0, 9)  # false alarms per frame
COCO_RECALLS = np.linspace(0, 1, 101)


def found_at(found: np.ndarray, false_alarms: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """People found before the false alarms pass each of `allowed`; nothing is interpolated."""
    return np.append(0, found)[np.searchsorted(false_alarms, allowed + 1e-9, side="right")]


def log_average_miss_rate(found: np.ndarray, false_alarms: np.ndarray, people: int, frames: int) -> float:
    """The geometric mean of the miss rates at nine rates of false alarms, from 0.01 to 1 per frame."""
    miss_rates = 1 - found_at(found, false_alarms, REFERENCE_RATES * frames) / people
    return float(np.exp(np.log(np.maximum(miss_rates, 1e-10)).mean()))


def precision_envelope(found: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    """The best precision at each hit's recall or beyond."""
    return np.maximum.accumulate((found / np.maximum(found + false_alarms, 1))[::-1])[::-1]


def average_precision(found: np.ndarray, false_alarms: np.ndarray, people: int) -> float:
    """The area under the whole precision envelope."""
    return float((np.diff(found, prepend=0) * precision_envelope(found, false_alarms)).sum() / people)


def coco_average_precision(found: np.ndarray, false_alarms: np.ndarray, people: int) -> float:
    """The mean of the precision envelope at 101 recalls."""
    envelope = np.append(precision_envelope(found, false_alarms), 0)
    return float(envelope[np.searchsorted(found / people, COCO_RECALLS)].mean())
