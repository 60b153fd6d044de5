"""Choosing how to read a colour picture: by the palette that fits it and leaves it smooth."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from warmsight.frames.colour_space import ColourSample, squared_distances
from warmsight.frames.palette_recovery import SAMPLE_SIZE, recover_palette
from warmsight.frames.palettes import PALETTES, Palette, get_palette

CLOSE, PALE, LOOSE, FAR = 4.5, 7.5, 9.0, 14.0  # misfits, as distances in colour space
OVERLAY = 30.0  # an overlay's colours are this far off at most
TEAR_COST = 100.0  # misfit for a picture that is torn everywhere
VIVID = 0.6  # palettes are more saturated than this, and most photos less
MOSTLY_GREY = 0.15  # of the pixels have colour, at most
MAX_TINT = 8  # levels between the channels of a pixel that still counts as grey
LISTED_MARGIN = 3.5  # of misfit, by which a listed palette may trail one that is recovered
MAX_DIMMING = 12  # levels; a palette that falls back by less is read by its brightness
RGB_HANDICAP = 0.5  # of misfit; jet looks the same both ways, but for its direction
SHORTLIST = 4  # palettes that are tested for tears
IRONBLACK_HOT_START = (128, 192)  # the levels that follow its grey half
MIN_HOT_START_SHARE = 0.15  # of the colours
UNLISTED, BRIGHTNESS, PHOTO = "unlisted", "none", "photo"


class Reading(NamedTuple):
    name: str  # of a listed palette, or UNLISTED, BRIGHTNESS or PHOTO
    palette: Palette | None = None
    is_rgb: bool = False
    is_confident: bool = True


def coloured_share(picture: np.ndarray) -> float:
    """How much of an (H, W, 3) uint8 picture has more than a slight tint."""
    blue, green, red = cv2.split(cv2.resize(picture, (64, 48), interpolation=cv2.INTER_NEAREST))
    colourful = cv2.max(cv2.absdiff(blue, green), cv2.absdiff(red, green)) > MAX_TINT
    return np.count_nonzero(colourful) / colourful.size


def has_listed_palette(picture: np.ndarray) -> bool:
    return coloured_share(picture) >= MOSTLY_GREY and _best_listed(picture, either_order=True)[0] < LOOSE


def choose_reading(picture: np.ndarray, either_order: bool = False) -> Reading:
    """How to read a BGR picture, which with `either_order` may be RGB."""
    if coloured_share(picture) < MOSTLY_GREY:
        return _mostly_grey_reading(picture, either_order)
    listed_misfit, listed, sample = _best_listed(picture, either_order)
    if listed_misfit < CLOSE:
        return listed
    saturation = np.ptp(sample.colours, axis=1) / (sample.colours.max(axis=1) + 1.0)
    is_vivid = saturation @ sample.weights > VIVID
    if either_order and listed_misfit > LOOSE:  # nothing tells the order
        listed, sample = listed._replace(is_rgb=False), ColourSample(picture)
    recovered = recover_palette(_as_bgr(picture, listed))
    recovered_misfit = np.inf if recovered is None else misfit(recovered, sample)
    # A curve drawn through the picture's own colours always fits them a little better.
    to_beat = max(recovered_misfit + LISTED_MARGIN, 2 * recovered_misfit)
    if listed_misfit < min(FAR if is_vivid else PALE, to_beat):
        return listed._replace(is_confident=listed_misfit < LOOSE)
    if recovered is not None and recovered_misfit < (LOOSE if is_vivid else PALE):
        if recovered.dimming < MAX_DIMMING:
            return Reading(BRIGHTNESS, None, listed.is_rgb)
        return Reading(UNLISTED, recovered, listed.is_rgb, is_confident=False)
    if is_vivid and _follows_brightness(sample):
        return Reading(BRIGHTNESS, None, listed.is_rgb)
    return Reading(PHOTO, is_confident=False)


def misfit(palette: Palette, sample: ColourSample) -> float:
    """The colours' mean distance from the palette, plus a cost for each place where it tears the picture.

    A tear is a pair of neighbours with much the same colour, whose levels lie far apart along the palette.
    """
    squared = squared_distances(sample.points, palette.points[::2])
    distance = np.sqrt(squared.min(axis=1).clip(0, OVERLAY**2)) @ sample.weights
    place = palette.lengths[::2][squared.argmin(axis=1)]
    first, second = sample.neighbours[:, sample.neighbours[0] != sample.neighbours[1]]
    direct = np.linalg.norm(sample.points[first] - sample.points[second], axis=1)
    tears = np.count_nonzero(np.abs(place[first] - place[second]) > 3 * direct + 30)
    return float(distance + TEAR_COST * tears / max(len(first), 1))


def _as_bgr(picture: np.ndarray, reading: Reading) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if reading.is_rgb else picture


def _best_listed(picture: np.ndarray, either_order: bool) -> tuple[float, Reading, ColourSample]:
    candidates = []
    sample = ColourSample(picture)
    for is_rgb, each in enumerate([sample, sample.swapped()] if either_order else [sample]):
        squared = squared_distances(_all_points(), each.points).reshape(len(PALETTES), -1, len(each.points))
        distances = np.sqrt(squared.min(axis=1).clip(0, OVERLAY**2)) @ each.weights
        handicap = RGB_HANDICAP * is_rgb
        candidates += [
            (distance + handicap, name, is_rgb, each)
            for distance, name in zip(distances, PALETTES, strict=True)
        ]
    best = np.inf, Reading(PHOTO), sample
    for distance, name, is_rgb, each in sorted(candidates, key=lambda candidate: candidate[0])[:SHORTLIST]:
        if name == "ironblack" and not _shows_ironblack(each):  # its grey half fits any pale picture
            continue
        if distance >= best[0]:
            break
        cost = misfit(get_palette(name), each) + RGB_HANDICAP * is_rgb
        if cost < best[0]:
            best = cost, Reading(name, get_palette(name), bool(is_rgb)), each
    return best


def _mostly_grey_reading(picture: np.ndarray, either_order: bool) -> Reading:
    sample = ColourSample(picture, SAMPLE_SIZE)
    for is_rgb, each in enumerate([sample, sample.swapped()] if either_order else [sample]):
        if _shows_ironblack(each):
            return Reading("ironblack", get_palette("ironblack"), bool(is_rgb))
    return Reading(BRIGHTNESS)


def _shows_ironblack(sample: ColourSample) -> bool:
    """Whether the colours beside the grey are the hot half of `ironblack`, and no logo or box."""
    is_coloured = np.ptp(sample.colours, axis=1) > 40
    if np.count_nonzero(is_coloured) < 6:
        return False
    squared = squared_distances(sample.points[is_coloured], get_palette("ironblack").points)
    levels = squared.argmin(axis=1)
    # Heat rises through black and violet before it reaches the later colours.
    is_neutral = np.ptp(sample.colours, axis=1) < 10
    has_grey_half = np.count_nonzero(is_neutral) >= 5 and sample.colours.max(axis=1).min() < 50
    first, end = IRONBLACK_HOT_START
    starts_hot_half = np.mean((levels >= first) & (levels < end)) > MIN_HOT_START_SHARE  # unlike a tint
    return bool(has_grey_half and np.median(squared.min(axis=1)) < FAR**2 and starts_hot_half)


def _follows_brightness(sample: ColourSample) -> bool:
    """Whether brightness fixes the colour, as in most palettes that are not listed, and in few photos."""
    points, weights = sample.points, sample.weights
    alike = np.exp(-(((points[:, :1] - points[:, 0]) / 6) ** 2)) * weights
    expected = alike @ points[:, 1:] / alike.sum(axis=1, keepdims=True)
    scatter = np.linalg.norm(points[:, 1:] - expected, axis=1) @ weights
    return bool(scatter < 0.3 * (np.linalg.norm(points[:, 1:], axis=1) @ weights))


@cache
def _all_points() -> np.ndarray:
    return np.concatenate([get_palette(name).points[1::3] for name in PALETTES])
