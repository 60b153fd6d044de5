"""Choosing how to read a colour picture: by the palette that fits it and leaves it smooth."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from warmsight.frames.colour_space import ColourSample, squared_distances
from warmsight.frames.palette_recovery import SAMPLE_SIZE, recover_palette
from warmsight.frames.palettes import IRONBLACK, PALETTES, Palette, get_palette

UNLISTED, BRIGHTNESS, PHOTO = "unlisted", "none", "photo"

MOSTLY_GREY = 0.15  # of the pixels have colour, at most
MAX_TINT = 8  # levels between the channels of a pixel that still counts as grey
VIVID = 0.6  # palettes are more saturated than this, and most photos less
THUMBNAIL = (64, 48)

# Misfits, as distances in colour space.
CLOSE = 4.5  # a listed palette is taken at once
PALE = 7.5  # the most for a picture that is not vivid, and so may be a photo
LOOSE = 9.0  # the most for a recovered palette, and for a listed one without a warning
FAR = 14.0  # the most for a listed palette
OVERLAY = 30.0  # no colour counts for more, so that overlays do not decide
LISTED_MARGIN, LISTED_FACTOR = 3.5, 2  # by either, a listed palette may trail one that is recovered
RGB_HANDICAP = 0.5  # jet looks the same both ways, but for its direction
JUMP_COST = 100.0  # for a picture whose levels jump everywhere
JUMP_FACTOR, JUMP_MARGIN = 3, 30  # in a jump, the way along the palette is this much longer than the direct
SHORTLIST = 4  # palettes that are tested for jumps

# Reading by brightness alone.
MAX_DIMMING = 12  # levels; a palette that falls back by less is read so
BRIGHTNESS_BANDWIDTH = 6  # levels, within which colours are compared
MAX_CHROMA_SCATTER = 0.3  # of the chroma, that brightness may leave unexplained

# Telling ironblack from a grey picture with a logo or a tint.
MAX_GREY_CHROMA, MIN_COLOUR_CHROMA = 10, 40  # levels between a colour's channels
MIN_GREYS, MIN_COLOURS = 5, 6  # distinct ones
BLACK = 50  # levels
IRONBLACK_HOT_START = (128, 192)  # the levels that follow its grey half
MIN_HOT_START_SHARE = 0.15  # of the colours


class Reading(NamedTuple):
    """The way from a colour picture to levels: by a palette or, without one, by brightness."""

    name: str  # of a listed palette, or UNLISTED, BRIGHTNESS or PHOTO
    palette: Palette | None = None
    is_rgb: bool = False
    is_confident: bool = True


def coloured_share(picture: np.ndarray) -> float:
    """How much of an (H, W, 3) uint8 picture has more than a slight tint."""
    blue, green, red = cv2.split(cv2.resize(picture, THUMBNAIL, interpolation=cv2.INTER_NEAREST))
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
    to_beat = max(recovered_misfit + LISTED_MARGIN, LISTED_FACTOR * recovered_misfit)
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
    """The colours' mean distance from the palette, plus a cost for each jump that it makes in the picture.

    A jump is a pair of neighbours with much the same colour, whose levels lie far apart along the palette.
    """
    squared = squared_distances(sample.points, palette.points[::2])
    place = palette.lengths[::2][squared.argmin(axis=1)]
    first, second = sample.neighbours[:, sample.neighbours[0] != sample.neighbours[1]]
    direct = np.linalg.norm(sample.points[first] - sample.points[second], axis=1)
    along_palette = np.abs(place[first] - place[second])
    jumps = np.count_nonzero(along_palette > JUMP_FACTOR * direct + JUMP_MARGIN)
    return float(_mean_distance(squared, sample) + JUMP_COST * jumps / max(len(first), 1))


def _mean_distance(squared: np.ndarray, sample: ColourSample) -> np.ndarray:
    """From each of the sample's colours to the nearest level. Levels are the second axis of `squared`."""
    return np.sqrt(squared.min(axis=1).clip(0, OVERLAY**2)) @ sample.weights


def _in_each_order(sample: ColourSample, either_order: bool) -> list[tuple[bool, ColourSample]]:
    """The sample as BGR and, with `either_order`, as RGB; each after whether it is RGB."""
    return [(False, sample), (True, sample.swapped())] if either_order else [(False, sample)]


def _as_bgr(picture: np.ndarray, reading: Reading) -> np.ndarray:
    return cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if reading.is_rgb else picture


def _best_listed(picture: np.ndarray, either_order: bool) -> tuple[float, Reading, ColourSample]:
    """The least misfit, its reading, and the picture's colours in that reading's channel order."""
    candidates = []
    sample = ColourSample(picture)
    for is_rgb, each in _in_each_order(sample, either_order):
        squared = squared_distances(_all_points(), each.points).reshape(len(PALETTES), -1, len(each.points))
        distances = _mean_distance(squared, each)
        handicap = RGB_HANDICAP * is_rgb
        candidates += [
            (distance + handicap, name, is_rgb, each)
            for distance, name in zip(distances, PALETTES, strict=True)
        ]
    best = np.inf, Reading(PHOTO), sample
    for distance, name, is_rgb, each in sorted(candidates, key=lambda candidate: candidate[0])[:SHORTLIST]:
        if name == IRONBLACK and not _shows_ironblack(each):  # its grey half fits any pale picture
            continue
        if distance >= best[0]:
            break
        cost = misfit(get_palette(name), each) + RGB_HANDICAP * is_rgb
        if cost < best[0]:
            best = cost, Reading(name, get_palette(name), is_rgb), each
    return best


def _mostly_grey_reading(picture: np.ndarray, either_order: bool) -> Reading:
    sample = ColourSample(picture, SAMPLE_SIZE)
    for is_rgb, each in _in_each_order(sample, either_order):
        if _shows_ironblack(each):
            return Reading(IRONBLACK, get_palette(IRONBLACK), is_rgb)
    return Reading(BRIGHTNESS)


def _shows_ironblack(sample: ColourSample) -> bool:
    """Whether the colours beside the grey are the hot half of `ironblack`, and no logo or box."""
    chroma = np.ptp(sample.colours, axis=1)
    is_coloured = chroma > MIN_COLOUR_CHROMA
    if np.count_nonzero(is_coloured) < MIN_COLOURS:
        return False
    squared = squared_distances(sample.points[is_coloured], get_palette(IRONBLACK).points)
    distances = np.sqrt(squared.min(axis=1).clip(0))
    # The median passes over overlays, and the weighted mean over the colours that bled at edges.
    fits = min(np.median(distances), np.average(distances, weights=sample.weights[is_coloured])) < FAR
    # Heat rises through grey, black and violet before it reaches the later colours.
    has_greys = np.count_nonzero(chroma < MAX_GREY_CHROMA) >= MIN_GREYS
    has_black = sample.colours.max(axis=1).min() < BLACK
    levels = squared.argmin(axis=1)
    first, end = IRONBLACK_HOT_START
    has_violet = np.mean((levels >= first) & (levels < end)) > MIN_HOT_START_SHARE
    return bool(fits and has_greys and has_black and has_violet)


def _follows_brightness(sample: ColourSample) -> bool:
    """Whether brightness fixes the colour, as in most palettes that are not listed, and in few photos."""
    luma, chroma, weights = sample.points[:, 0], sample.points[:, 1:], sample.weights
    kernel = np.exp(-(((luma[:, None] - luma) / BRIGHTNESS_BANDWIDTH) ** 2)) * weights
    expected = kernel @ chroma / kernel.sum(axis=1, keepdims=True)
    scatter = np.linalg.norm(chroma - expected, axis=1) @ weights
    mean_chroma = np.linalg.norm(chroma, axis=1) @ weights
    return bool(scatter < MAX_CHROMA_SCATTER * mean_chroma)


@cache
def _all_points() -> np.ndarray:
    return np.concatenate([get_palette(name).points[1::3] for name in PALETTES])
