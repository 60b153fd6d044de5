"""Constant-velocity Kalman filters for many boxes at once.

Time is in seconds, so dropped frames do not upset them. A measurement is a box's centre x and y, log width
and log height. Its `confidence` is its score over the tracker's threshold, and at most 1.
"""

import numpy as np

# Standard deviations of the four coordinates. The first two are in the person's own height.
MEASUREMENT_NOISE = np.array([0.03, 0.03, 0.12, 0.05])
POSITION_NOISE = np.array([0.03, 0.03, 0.15, 0.05])  # in one second
ACCELERATION_NOISE = np.array([0.2, 0.1, 0, 0.02])
INITIAL_VELOCITY_NOISE = np.array([1, 0.4, 0, 0.1])
DEGREES_OF_FREEDOM = 4.0  # of Student's t: a half-hidden person's box is often far off
LOW_CONFIDENCE_POWER = 0.9  # the measurement noise is divided by the confidence to this power
STOPPING_COST = 2.5  # of supposing that someone unseen has not walked on

# A record for each person, with a filter of its own for each of the four coordinates.
FIELDS = ("position", "velocity", "position_variance", "covariance", "velocity_variance", "last_position")
STATE = np.dtype([(name, float, 4) for name in FIELDS])


def to_measurements(boxes: np.ndarray) -> np.ndarray:
    """(N, 4) measurements from (N, 4) x1, y1, x2, y2."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    sizes = boxes[:, 2:] - boxes[:, :2]
    return np.hstack([centres, np.log(sizes)], dtype=float)


def initiate(measurements: np.ndarray) -> np.ndarray:
    state = np.zeros(len(measurements), STATE)
    state["position"] = state["last_position"] = measurements
    state["position_variance"] = MEASUREMENT_NOISE**2
    state["velocity_variance"] = INITIAL_VELOCITY_NOISE**2
    return state


def predict(state: np.ndarray, seconds: float, camera_shift: np.ndarray) -> None:
    """Move each state on, in place. `camera_shift` is x and y in pixels."""
    state["position"] += state["velocity"] * _units(state) * seconds
    state["position"][:, :2] += camera_shift
    state["last_position"][:, :2] += camera_shift

    velocity_variance = state["velocity_variance"]
    added = ACCELERATION_NOISE**2 * seconds
    growth = 2 * state["covariance"] + (velocity_variance + added / 3) * seconds + POSITION_NOISE**2
    state["position_variance"] += growth * seconds
    state["covariance"] += (velocity_variance + added / 2) * seconds
    velocity_variance += added


def correct(state: np.ndarray, measurements: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """A copy of each state, updated with its row of `measurements`."""
    state, units = state.copy(), _units(state)
    innovation = (measurements - state["position"]) / units
    noise = _measurement_variance(confidence)
    # Under Student's t, an outlier counts as a noisier measurement.
    squared_mahalanobis = innovation**2 / (state["position_variance"] + noise)
    noise *= np.maximum((DEGREES_OF_FREEDOM + squared_mahalanobis) / (DEGREES_OF_FREEDOM + 1), 1)

    innovation_variance = state["position_variance"] + noise
    position_gain = state["position_variance"] / innovation_variance
    velocity_gain = state["covariance"] / innovation_variance
    state["position"] += position_gain * innovation * units
    state["velocity"] += velocity_gain * innovation
    state["velocity_variance"] -= velocity_gain * state["covariance"]
    state["covariance"] *= 1 - position_gain
    state["position_variance"] *= 1 - position_gain
    state["last_position"] = state["position"]
    return state


def negative_log_likelihood(
    state: np.ndarray, measurements: np.ndarray, confidence: np.ndarray
) -> np.ndarray:
    """(N,) of each state's row of `measurements`, whether the person walked on or stopped; 0 at best."""
    variance = state["position_variance"] + _measurement_variance(confidence)
    precision = 1 / (DEGREES_OF_FREEDOM * variance * _units(state) ** 2)

    def cost_from(expected: np.ndarray) -> np.ndarray:
        terms = 1 + (measurements - expected) ** 2 * precision
        return (DEGREES_OF_FREEDOM + 1) / 2 * np.log(terms.prod(axis=1))

    walked_on = cost_from(state["position"])
    stopped = cost_from(state["last_position"]) + STOPPING_COST
    normaliser = np.log((variance / MEASUREMENT_NOISE**2).prod(axis=1)) / 2
    return np.minimum(walked_on, stopped) + normaliser


def gating_radius(state: np.ndarray, max_cost: float) -> np.ndarray:
    """(N,) pixels in x or y from each predicted centre, beyond which a confident box costs more than this."""
    variance = (state["position_variance"] + MEASUREMENT_NOISE**2) * _units(state) ** 2
    deviation = np.sqrt(variance)[:, :2].max(axis=1)
    walked = np.abs(state["position"] - state["last_position"])[:, :2].max(axis=1)
    max_mahalanobis = np.sqrt(DEGREES_OF_FREEDOM) * np.exp(max_cost / (DEGREES_OF_FREEDOM + 1))
    return max_mahalanobis * deviation + walked


def _units(state: np.ndarray) -> np.ndarray:
    """(N, 4): the person's height for x and y, and 1 for the logarithms."""
    return np.exp(state["last_position"][:, 3:] * (1, 1, 0, 0))


def _measurement_variance(confidence: np.ndarray) -> np.ndarray:
    return MEASUREMENT_NOISE**2 * confidence[:, None] ** (-2 * LOW_CONFIDENCE_POWER)
