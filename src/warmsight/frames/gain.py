"""From raw counts or temperatures to 8 bits, without letting faults or fires wash the people out."""

from typing import NamedTuple

import cv2
import numpy as np

from warmsight.frames.counts import inner_rows
from warmsight.frames.lookup import look_up
from warmsight.frames.sensor_faults import as_count, repair

# Distances are in spreads: the width of the narrowest band of values that holds the bulk of the scene.
BULK = 2 / 3  # of the frame
WARM, WIDEST = 0.4, 4.0  # a spread is at most WIDEST times that of the warmest part of the scene
COLDEST, FIRE = 8.0, 30.0  # nothing further from the bulk than these has a say in the gain
SAMPLE_PIXELS = 12_000

# The tone curve.
COLD_KNEE = 0.5  # beyond a knee the curve flattens; people are seldom on the cold side
HOT_KNEES = np.array([0.5, 1, 2, 4, 6])
HOT_VARIANCE = 1.5  # the hot knee is lowered until hot things add no more than this to the frame's variance
ONE_BLACK_IN = 1000  # pixels; the coldest are clipped
GLOW_DIVISOR = 12  # a fire's glow is taken to span a twelfth of the frame's height
MIN_RANGE, MIN_RANGE_IN_NOISE = 2, 40  # beside a fire, white stays this far above the centre, by both
LEVELS = 4096

# Masked and saturated areas.
PLATEAU = 0.01  # a share of the frame with its lowest or highest value is masked or saturated
MIN_SCENE_SHARE = 0.15  # of the frame; with less between the plateaus, they are the scene
ONE_OUTLIER_IN = 20  # pixels, at each end of the scene's range
NO_DATA_BELOW, NO_DATA_ABOVE = 2 * COLDEST, 2 * FIRE  # a plateau this far off is no measurement
MIN_CORE_TO_GLOW = 10  # in area; without its core, a fire's glow is a ring that looks like a person
FULL_14_BITS = 16383

# Hot walls and flames.
MAJORITY = 0.52  # in place of BULK, as the hot area may fill nearly half of the frame
APART = 6.0  # a large area this far above most of the frame is no part of the scene's bulk
MIN_HOT_SHARE = 0.1  # of the frame; a smaller hot area does not disturb the bulk
SAMPLE_ROWS = 48
NOISE_AND_DETAIL = (0.5, 0.97)  # quantiles of the steps between neighbours
MAX_WALL_DETAIL = 2  # times that of the cooler part; with more, the hot area is the scene
MIN_GROUND_SHARE = 0.7  # of the frame's lowest sixth; a hot area that fills it is the ground
MIN_SPREAD_IN_NOISE = 3  # a cooler part with less is an empty sky

# A sequence.
SMOOTHING = 0.1  # a new frame's share in the gain
MAX_CHANGE = 2  # a factor in the spread or the hot range, beyond which the gain jumps


class ToneCurve(NamedTuple):
    """In counts, but for the knee."""

    low: float  # black
    centre: float
    high: float  # white
    spread: float
    hot_knee: float


class Gain:
    """Automatic gain that is steady over the frames of one sequence."""

    def __init__(self) -> None:
        self._curve: ToneCurve | None = None

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """(H, W) uint8 from (H, W) uint16 or float32 counts, which it overwrites."""
        sample = _sorted_sample(counts)
        if not len(sample):
            return np.zeros(counts.shape, np.uint8)
        measured = _without_plateaus(sample)
        centre, spread = _scene(_without_hot_area(measured, counts))
        if len(measured) < len(sample):
            _blank_plateaus(counts, sample, measured, centre, spread)
        smooth = repair(counts, centre, spread, extreme=FIRE * spread)
        curve = _fit_curve(counts, smooth, centre, spread)
        # A shutter or a cut can move the whole scene at once; following slowly would blind the detector.
        if self._curve is not None and _alike(curve, self._curve):
            before = np.array(self._curve)
            curve = ToneCurve(*(before + SMOOTHING * (np.array(curve) - before)))
        self._curve = curve
        return _apply_curve(counts, *curve)


def linear_gain(counts: np.ndarray, low: float, high: float) -> np.ndarray:
    """(H, W) uint8 in which `low` is black and `high` is white."""
    levels = np.nan_to_num((counts - float(low)) * (255 / (high - low)))
    return (levels.clip(0, 255) + 0.5).astype(np.uint8)


def _sorted_sample(counts: np.ndarray) -> np.ndarray:
    step = max(int((counts.size / SAMPLE_PIXELS) ** 0.5), 1)
    sample = inner_rows(counts)[::step, ::step].astype(np.float32)
    return np.sort(sample[np.isfinite(sample)])


def _without_plateaus(sample: np.ndarray) -> np.ndarray:
    """A sorted sample without its masked and saturated areas, unless they are nearly all there is."""
    first, end = np.searchsorted(sample, sample[0], "right"), np.searchsorted(sample, sample[-1])
    inner = sample[first:end]
    if len(inner) < MIN_SCENE_SHARE * len(sample):
        return sample
    # One that the scene's values run up to is only the end of the camera's range.
    tail = len(inner) // ONE_OUTLIER_IN
    low, high = float(inner[tail]), float(inner[-1 - tail])
    is_masked = first > PLATEAU * len(sample) and low - float(sample[0]) > high - low
    is_saturated = end < (1 - PLATEAU) * len(sample) and float(sample[-1]) - high > high - low
    return sample[first if is_masked else 0 : end if is_saturated else None]


def _blank_plateaus(
    counts: np.ndarray, sample: np.ndarray, measured: np.ndarray, centre: float, spread: float
) -> None:
    """Give areas without data the scene's level. A person who passes the end of a narrow range stays."""
    lowest, highest = float(sample[0]), float(sample[-1])
    if lowest < min(measured[0], centre - NO_DATA_BELOW * spread):
        counts[counts <= as_count(lowest, counts)] = centre
    is_saturated = highest == FULL_14_BITS or highest > max(FULL_14_BITS, centre + NO_DATA_ABOVE * spread)
    core = np.count_nonzero(sample > measured[-1])
    glow = np.count_nonzero(measured > (centre + highest) / 2)
    if is_saturated and core > MIN_CORE_TO_GLOW * glow:
        counts[counts >= as_count(highest, counts)] = centre


def _without_hot_area(sample: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A sorted sample without a hot wall or flames. A scene under a sky or in a window is neither."""
    centre, spread = _bulk(sample, MAJORITY)
    limit = centre + APART * spread
    cool, hot = np.split(sample, [np.searchsorted(sample, limit)])
    if len(hot) < MIN_HOT_SHARE * len(sample):
        return sample
    rows = counts[:: len(counts) // SAMPLE_ROWS + 1].astype(np.float32)
    is_hot = rows > limit
    is_cool = (rows >= sample[0]) & (rows <= limit)
    cool_noise, cool_detail = _noise_and_detail(rows, is_cool)
    _, hot_detail = _noise_and_detail(rows, is_hot)
    is_wall = hot_detail < MAX_WALL_DETAIL * cool_detail
    is_ground = is_hot[-len(rows) // 6 :].mean() > MIN_GROUND_SHARE
    is_very_hot = hot[len(hot) // 10] > centre + FIRE / 2 * spread  # nine tenths of it
    is_fire = is_very_hot and spread > MIN_SPREAD_IN_NOISE * cool_noise and not is_ground
    return cool if is_wall or is_fire else sample


def _noise_and_detail(rows: np.ndarray, area: np.ndarray) -> np.ndarray:
    """The usual and the strongest steps between neighbours in an area, but for faults and its outline."""
    steps = np.abs(np.diff(rows))[area[:, 1:] & area[:, :-1]]
    return np.quantile(steps, NOISE_AND_DETAIL) if len(steps) else np.zeros(2)


def _scene(sample: np.ndarray) -> tuple[float, float]:
    """The bulk, drawn towards its warm part if it straddles that and a wide sky."""
    centre, spread = _bulk(sample)
    warm_centre, warm_spread = _bulk(sample[-int(WARM * len(sample)) :])
    spread = min(spread, WIDEST * warm_spread)
    return max(centre, warm_centre - spread / 2), spread


def _bulk(sample: np.ndarray, most: float = BULK) -> tuple[float, float]:
    """The centre and the width of the narrowest band that holds most of a sorted sample."""
    for share in (most, 0.9, 0.99, 1):  # more, if most of the frame has one value
        count = int(share * (len(sample) - 1))
        widths = sample[count:].astype(float) - sample[: len(sample) - count]
        start = int(widths.argmin())
        if widths[start] > 0:
            return float(sample[start + count // 2]), float(widths[start])
    return float(sample[0]), max(abs(float(sample[0])) * 1e-3, 1e-3)  # a flat frame


def _fit_curve(counts: np.ndarray, smooth: np.ndarray, centre: float, spread: float) -> ToneCurve:
    sample = _sorted_sample(smooth)
    low = max(float(sample[len(sample) // ONE_BLACK_IN]), centre - COLDEST * spread)
    high = _white_point(counts, smooth, centre, spread)
    heat = (sample[::8].clip(centre, max(high, centre)) - centre) / spread
    variances = np.square(_bend(heat, HOT_KNEES[:, None])).mean(axis=1)
    hot_knee = np.interp(HOT_VARIANCE, variances, HOT_KNEES)
    return ToneCurve(*np.array([low, centre, max(high, low + spread), spread, hot_knee]))


def _white_point(counts: np.ndarray, smooth: np.ndarray, centre: float, spread: float) -> float:
    """The hottest count away from any fire and its glow."""
    hottest, fire = float(smooth.max()), centre + FIRE * spread
    if hottest <= fire:
        return hottest
    glow = np.ones((len(smooth) // GLOW_DIVISOR + 1,) * 2, np.uint8)
    elsewhere = cv2.erode((smooth <= as_count(fire, smooth)).view(np.uint8), glow)
    if elsewhere.any():
        hottest = cv2.minMaxLoc(smooth, elsewhere)[1]
    noise = cv2.mean(cv2.absdiff(counts, smooth), elsewhere)[0]
    return max(hottest, centre + MIN_RANGE * spread, centre + MIN_RANGE_IN_NOISE * noise)


def _bend(distance: np.ndarray, knee: np.ndarray) -> np.ndarray:
    return knee * np.arcsinh(distance / knee)


def _alike(now: ToneCurve, before: ToneCurve) -> bool:
    has_same_level = abs(now.centre - before.centre) < before.spread
    has_same_spread = 1 / MAX_CHANGE < now.spread / before.spread < MAX_CHANGE
    is_much_hotter = now.high - now.centre > MAX_CHANGE * (before.high - before.centre)
    return has_same_level and has_same_spread and not is_much_hotter


def _apply_curve(
    counts: np.ndarray, low: float, centre: float, high: float, spread: float, hot_knee: float
) -> np.ndarray:
    """Straight through the bulk and logarithmic in both tails, by look-up table."""
    distance = (np.linspace(low, high, LEVELS) - centre) / spread
    curve = _bend(distance, np.where(distance < 0, COLD_KNEE, hot_knee))
    table = linear_gain(curve, curve[0], curve[-1])
    if counts.dtype != np.uint16:
        np.clip(counts, float(low), float(high), out=counts)
        counts -= float(low)
        low, high = 0, high - low
    scale = (LEVELS - 1) / (high - low)
    steps = cv2.addWeighted(counts, scale, counts, 0, -low * scale, dtype=cv2.CV_16U)
    return look_up(table, steps)
