"""Kalman filters for many boxes at once. Time is in seconds, so dropped frames do not upset them."""

import numpy as np

# Deviations of a box's x, y, log width and log height. The first two are in the person's own height.
JITTER = np.array([0.03, 0.03, 0.12, 0.05])  # of a measurement
WANDER = np.array([0.03, 0.03, 0.15, 0.05])  # in one second
ACCELERATION = np.array([0.2, 0.1, 0, 0.02])
UNKNOWN_SPEED = np.array([1, 0.4, 0, 0.1])
TAILS = 4.0  # degrees of freedom of Student's t: a half-hidden person's box is often far off
DOUBT = 0.9  # how much more a box with a low score jitters
STOPPED = 2.5  # the cost of supposing that someone unseen has not walked on

# A record for each person, with a filter of its own for each of the four coordinates.
MOTION = np.dtype(
    [
        (name, float, 4)
        for name in ("place", "speed", "place_variance", "covariance", "speed_variance", "last")
    ]
)


def to_places(boxes: np.ndarray) -> np.ndarray:
    """(N, 4) x1, y1, x2, y2 as the centre's x and y, log width and log height."""
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, np.log(boxes[:, 2:] - boxes[:, :2])], dtype=float)


def start(places: np.ndarray) -> np.ndarray:
    motion = np.zeros(len(places), MOTION)
    motion["place"] = motion["last"] = places
    motion["place_variance"], motion["speed_variance"] = JITTER**2, UNKNOWN_SPEED**2
    return motion


def advance(motion: np.ndarray, seconds: float, camera_shift: np.ndarray) -> None:
    speed_variance, push = motion["speed_variance"], ACCELERATION**2 * seconds
    motion["place"] += motion["speed"] * _units(motion) * seconds
    motion["place"][:, :2] += camera_shift
    motion["last"][:, :2] += camera_shift
    spreading = 2 * motion["covariance"] + (speed_variance + push / 3) * seconds + WANDER**2
    motion["place_variance"] += spreading * seconds
    motion["covariance"] += (speed_variance + push / 2) * seconds
    speed_variance += push


def surprise(motion: np.ndarray, places: np.ndarray, sureness: np.ndarray) -> np.ndarray:
    """For each person, the negative log-likelihood of their row of `places`; 0 for a perfect prediction."""
    variance = motion["place_variance"] + _jitter(sureness)
    scale = 1 / (TAILS * variance * _units(motion) ** 2)
    walked, stood = (
        (TAILS + 1) / 2 * np.log((1 + (places - motion[origin]) ** 2 * scale).prod(axis=1))
        for origin in ("place", "last")
    )
    return np.minimum(walked, stood + STOPPED) + np.log((variance / JITTER**2).prod(axis=1)) / 2


def reach(motion: np.ndarray, most_surprise: float) -> np.ndarray:
    """Pixels in x or y from each person's predicted centre, beyond which a sure box surprises more."""
    deviation = np.sqrt((motion["place_variance"] + JITTER**2) * _units(motion) ** 2)[:, :2].max(axis=1)
    walked = np.abs(motion["place"] - motion["last"])[:, :2].max(axis=1)
    return np.sqrt(TAILS) * np.exp(most_surprise / (TAILS + 1)) * deviation + walked


def corrected(motion: np.ndarray, places: np.ndarray, sureness: np.ndarray) -> np.ndarray:
    """Each person's motion, once measured at their row of `places`."""
    motion, units = motion.copy(), _units(motion)
    error, jitter = (places - motion["place"]) / units, _jitter(sureness)
    jitter *= np.maximum((TAILS + error**2 / (motion["place_variance"] + jitter)) / (TAILS + 1), 1)
    variance = motion["place_variance"] + jitter
    place_gain, speed_gain = motion["place_variance"] / variance, motion["covariance"] / variance
    motion["place"] += place_gain * error * units
    motion["speed"] += speed_gain * error
    motion["speed_variance"] -= speed_gain * motion["covariance"]
    motion["covariance"] *= 1 - place_gain
    motion["place_variance"] *= 1 - place_gain
    motion["last"] = motion["place"]
    return motion


def _units(motion: np.ndarray) -> np.ndarray:
    return np.exp(motion["last"][:, 3:] * (1, 1, 0, 0))


def _jitter(sureness: np.ndarray) -> np.ndarray:
    return JITTER**2 * sureness[:, None] ** (-2 * DOUBT)
