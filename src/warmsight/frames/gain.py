"""From raw counts or temperatures to 8 bits, without letting faults or fires wash the people out."""

import cv2
import numpy as np

from warmsight.frames.lookup import look_up

# Distances are in spreads: the width of the narrowest band of values that holds the bulk of the scene.
BULK, MAJORITY = 2 / 3, 0.52
WARM, WIDEST = 0.4, 4.0  # a spread is at most WIDEST times that of the warmest part of the scene
COLD_KNEE = 0.5  # beyond a knee the curve flattens; people are seldom on the cold side
HOT_KNEES = np.array([0.5, 1, 2, 4, 6])
HOT_VARIANCE = 1.5  # the hot knee is lowered until hot things add no more than this to the frame's variance
COLDEST, FIRE = 8.0, 30.0  # nothing further from the bulk than these has a say in the gain
APART = 6.0  # a large area this far above most of the frame is no part of the scene's bulk
PLATEAU = 0.01  # a share of the frame with its lowest or highest value is masked or saturated
MIN_SCENE_SHARE = 0.15  # of the frame; with less between the plateaus, they are the scene
MIN_HOT_SHARE = 0.1  # of the frame; a smaller hot area does not disturb the bulk
MIN_RANGE_IN_NOISE = 40  # beside a fire, white stays this many times the noise above the centre
SAMPLE_PIXELS = 12_000
FULL_14_BITS = 16383
TELEMETRY_ROWS = 4
LEVELS = 4096
SMOOTHING = 0.1  # a new frame's share in the gain of a sequence
STEPS = np.array([-1, 0, 1])  # to a pixel's neighbours


class Gain:
    """Automatic gain that is steady over the frames of one sequence."""

    def __init__(self) -> None:
        self._window: np.ndarray | None = None  # low, centre, high, spread, hot knee

    def __call__(self, counts: np.ndarray) -> np.ndarray:
        """(H, W) uint8 from (H, W) uint16 or float32 counts, which it overwrites."""
        sample = _sorted_sample(counts)
        if not len(sample):
            return np.zeros(counts.shape, np.uint8)
        measured = _without_plateaus(sample)
        centre, spread = _scene(_without_hot_area(measured, counts))
        if len(measured) < len(sample):
            _blank_plateaus(counts, sample, measured, centre, spread)
        window = _window(counts, _mend(counts, centre, spread), centre, spread)
        # A shutter or a cut can move the whole scene at once; following slowly would blind the detector.
        if self._window is not None and _alike(window, self._window):
            window = self._window + SMOOTHING * (window - self._window)
        self._window = window
        return _tone(counts, *window)


def linear_gain(counts: np.ndarray, low: float, high: float) -> np.ndarray:
    """(H, W) uint8 in which `low` is black and `high` is white."""
    return (np.nan_to_num((counts - float(low)) * (255 / (high - low))).clip(0, 255) + 0.5).astype(np.uint8)


def _sorted_sample(counts: np.ndarray) -> np.ndarray:
    step = max(int((counts.size / SAMPLE_PIXELS) ** 0.5), 1)
    inner = counts[TELEMETRY_ROWS:-TELEMETRY_ROWS] if len(counts) > 4 * TELEMETRY_ROWS else counts
    sample = inner[::step, ::step].astype(np.float32)
    return np.sort(sample[np.isfinite(sample)])


def _without_plateaus(sample: np.ndarray) -> np.ndarray:
    """A sorted sample without its masked and saturated areas, unless they are nearly all there is."""
    first, end = np.searchsorted(sample, sample[0], "right"), np.searchsorted(sample, sample[-1])
    inner = sample[first:end]
    if len(inner) < MIN_SCENE_SHARE * len(sample):
        return sample
    # One that the scene's values run up to is only the end of the camera's range.
    tail = len(inner) // 20
    low, high = float(inner[tail]), float(inner[-1 - tail])
    is_masked = first > PLATEAU * len(sample) and low - float(sample[0]) > high - low
    is_saturated = end < (1 - PLATEAU) * len(sample) and float(sample[-1]) - high > high - low
    return sample[first if is_masked else 0 : end if is_saturated else None]


def _blank_plateaus(
    counts: np.ndarray, sample: np.ndarray, measured: np.ndarray, centre: float, spread: float
) -> None:
    """Give areas without data the scene's level. A person who passes the end of a narrow range stays."""
    lowest, highest = float(sample[0]), float(sample[-1])
    if lowest < min(measured[0], centre - 2 * COLDEST * spread):
        counts[counts <= _as_count(lowest, counts)] = centre
    is_saturated = highest == FULL_14_BITS or highest > max(FULL_14_BITS, centre + 2 * FIRE * spread)
    # Without its core, the glow around a fire would be a ring, which looks more like a person than the fire.
    glowing = np.count_nonzero(measured > (centre + highest) / 2)
    if is_saturated and np.count_nonzero(sample > measured[-1]) > 10 * glowing:
        counts[counts >= _as_count(highest, counts)] = centre


def _without_hot_area(sample: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A sorted sample without a hot wall or flames. A scene under a sky or in a window is neither."""
    centre, spread = _bulk(sample, MAJORITY)
    limit = centre + APART * spread
    cool, hot = np.split(sample, [np.searchsorted(sample, limit)])
    if len(hot) < MIN_HOT_SHARE * len(sample):
        return sample
    rows = counts[:: len(counts) // 48 + 1].astype(np.float32)
    is_hot, is_cool = rows > limit, (rows >= sample[0]) & (rows <= limit)
    cool_noise, cool_detail = _steps(rows, is_cool)
    is_wall = _steps(rows, is_hot)[1] < 2 * cool_detail
    is_ground = is_hot[-len(rows) // 6 :].mean() > 0.7
    is_fire = hot[len(hot) // 10] > centre + FIRE / 2 * spread and spread > 3 * cool_noise and not is_ground
    return cool if is_wall or is_fire else sample


def _steps(rows: np.ndarray, area: np.ndarray) -> np.ndarray:
    """The usual and the strongest steps between neighbours in an area, but for faults and its outline."""
    steps = np.abs(np.diff(rows))[area[:, 1:] & area[:, :-1]]
    return np.quantile(steps, (0.5, 0.97)) if len(steps) else np.zeros(2)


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
    return float(sample[0]), max(abs(float(sample[0])) * 1e-3, 1e-3)


def _mend(counts: np.ndarray, centre: float, spread: float) -> np.ndarray:
    """Replace NaN, telemetry rows, and dead or hot pixels, in place. Gives the frame's 3×3 median."""
    if counts.dtype != np.uint16:
        np.copyto(counts, centre, where=~np.isfinite(counts))
    if len(counts) > 4 * TELEMETRY_ROWS:
        _replace_telemetry(counts, spread)
        _replace_telemetry(counts[::-1], spread)
    smooth = cv2.medianBlur(counts, 3)
    # Real detail, such as a small head, stands beside other contrast; a faulty pixel stands alone.
    departure = cv2.absdiff(counts, smooth)
    rows, columns = np.divmod(np.flatnonzero(departure > _as_count(2 * spread, counts)), counts.shape[1])
    around = np.ravel_multi_index(
        (rows + STEPS[:, None, None], columns + STEPS[:, None]), counts.shape, "clip"
    )
    faulty = departure[rows, columns] > 2 * spread + np.ptp(smooth.take(around), axis=(0, 1))
    places = rows[faulty], columns[faulty]
    counts[places] = smooth[places]
    return smooth


def _replace_telemetry(counts: np.ndarray, spread: float) -> None:
    """Overwrite the first rows, up to one that is unlike the next as rows of a picture never are."""
    steps = np.sort(np.abs(np.diff(counts[: 2 * TELEMETRY_ROWS + 1].astype(np.float32), axis=0)))
    medians, highest = steps[:, counts.shape[1] // 2], steps[:, counts.shape[1] * 49 // 50]
    usual = medians[TELEMETRY_ROWS:].max() + 0.01 * spread
    is_break = medians > min(2 * spread, 10 * usual)
    is_break |= highest > FIRE * spread + highest[TELEMETRY_ROWS:].max()
    if len(breaks := np.flatnonzero(is_break[:TELEMETRY_ROWS])):
        counts[: breaks[-1] + 1] = counts[breaks[-1] + 1]


def _as_count(value: float, counts: np.ndarray) -> float:
    """A whole number for whole counts, so that comparing with it does not convert the frame."""
    return int(np.clip(value, 0, 65535)) if counts.dtype == np.uint16 else float(value)


def _window(counts: np.ndarray, smooth: np.ndarray, centre: float, spread: float) -> np.ndarray:
    sample = _sorted_sample(smooth)
    low, high = max(float(sample[len(sample) // 1000]), centre - COLDEST * spread), float(smooth.max())
    if high > centre + FIRE * spread:
        # The hottest thing away from the fire and its glow sets the top, which stays well above the noise.
        glow = np.ones((len(smooth) // 12 + 1,) * 2, np.uint8)
        elsewhere = cv2.erode((smooth <= _as_count(centre + FIRE * spread, smooth)).view(np.uint8), glow)
        noise = cv2.mean(cv2.absdiff(counts, smooth), elsewhere)[0]
        hottest = cv2.minMaxLoc(smooth, elsewhere)[1] if elsewhere.any() else high
        high = max(hottest, centre + 2 * spread, centre + MIN_RANGE_IN_NOISE * noise)
    heat = (sample[::8].clip(centre, max(high, centre)) - centre) / spread
    variances = np.square(_bend(heat, HOT_KNEES[:, None])).mean(axis=1)
    hot_knee = np.interp(HOT_VARIANCE, variances, HOT_KNEES)
    return np.array([low, centre, max(high, low + spread), spread, hot_knee])


def _bend(distance: np.ndarray, knee: np.ndarray) -> np.ndarray:
    return knee * np.arcsinh(distance / knee)


def _alike(window: np.ndarray, before: np.ndarray) -> bool:
    (_, centre, high, spread), (_, old_centre, old_high, old_spread) = window[:4], before[:4]
    much_hotter = high - centre > 2 * (old_high - old_centre)
    return abs(centre - old_centre) < old_spread and 0.5 < spread / old_spread < 2 and not much_hotter


def _tone(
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
