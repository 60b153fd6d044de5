"""Palettes, and the way from false colour back to the grey levels that it was painted from."""

from functools import cache, cached_property

import cv2
import numpy as np

from warmsight.frames.colour_space import (
    colours_to_points,
    levels_by_brightness,
    luma_chroma_to_points,
    squared_distances,
)
from warmsight.frames.ironblack import Ironblack
from warmsight.frames.lookup import look_up
from warmsight.frames.restoring import clue_table, gather_clues, restore

# One of OpenCV's colour maps, or RGB colours at even steps from cold to hot.
PALETTES: dict[str, int | str] = {
    "ironbow": "000014 0b025d 3e008f 6a00a4 8f02a8 ae1099 ca2281 df3863 ef5241 fb6d23 ff890b ffa400 ffbf00 "
    "ffd617 ffec46 fcfa95 ffffff",
    "dji-iron": "000014 20005a 550077 910092 b8088c d82053 f03820 fe5800 fe7900 fc9f04 ffc41c ffea60 ffffff",
    "ironblack": "ffffff dfdfdf bfbfbf 9f9f9f 7e7e7e 5e5e5e 3e3e3e 1e1e1e 000009 240078 790188 bd0a89 e03931 "
    "ef700c f8af0e ffe327 ffffff",
    "inferno": cv2.COLORMAP_INFERNO,
    "magma": cv2.COLORMAP_MAGMA,
    "plasma": cv2.COLORMAP_PLASMA,
    "viridis": cv2.COLORMAP_VIRIDIS,
    "hot": cv2.COLORMAP_HOT,
    "glowbow": "160e0e 50161c 8e1e28 c4272e d43b23 e14f1a ea6915 f18b16 f4af1a f5c936 f8e060 fcf0b0 ffffff",
    "arctic": "0f0f96 0505eb 1e96ff 46e6f0 5f6e6e 9b6432 f06905 ffbe0a fff5b9",
    "lava": "000000 12286e 0a5a96 087c82 6e3c78 a5235a dc1e28 f55a0a ff9600 ffd232 ffffff",
    "rainbow": "000348 000f5d 003791 0051be 006edf 0788c1 33a54e 86c30c c8d501 e9d206 fcb712 ff891f fb2d37 "
    "f8194e f9616e ffa795 ffe6cd",
    "rainbow-hc": "000000 d200d2 0000b4 00dcdc 006400 e6e600 c80000 ffffff",
    "rainbow-white": "000000 0000ff 00ffff 00ff00 ffff00 ff0000 ffffff",
    "dji-rainbow": "0030e0 015bc1 007a87 12ac35 68ec0c f2f704 fda200 fc1803 fd008b fe0ee1 ffffff",
    "spectra": "000000 000052 0021a0 0052ff 007280 009200 80c800 ffff00 ff8000 ff0000 ff8080 ffffff",
    "jet": cv2.COLORMAP_JET,
    "turbo": cv2.COLORMAP_TURBO,
    "hue": "0000ff 00ffff 00ff00 ffff00 ff0000",
    "matplotlib-rainbow": "8000ff 4062fa 00b4ec 40ecd4 80ffb4 c0ec8e ffb462 ff6232 ff0000",
    "opencv-rainbow": cv2.COLORMAP_RAINBOW,
}
IRONBLACK = "ironblack"  # needs care of its own, as its colder half is grey
PIXEL_WEIGHTS = np.array([1, 0.6, 0.6], np.float32)  # in a single pixel, brightness is more reliable still
SPECK = 40  # levels
MAX_RESTORED = 512 * 384  # pixels; in larger frames people are wider than the blur, and restoring is slow
LENGTH_STEP = 5  # levels; rounding would lengthen steps of one
MAX_MONOTONIC_DIMMING = 5  # levels
EXACT_TOLERANCE, MAX_INEXACT_SHARE = 8, 0.005  # levels off the palette, and the share of values beyond that
NEAR_WHITE = 40  # in colour space; a palette that comes no nearer has no white
CELLS_AT_ONCE = 4096

# Captions in false colour.
CAPTION_BAND_DIVISOR = 8  # they lie in the top or bottom eighth
CAPTION_WHITE, CAPTION_CONTRAST = 160, 100  # levels: in each channel, and above the ground
WIDER_THAN_STROKE, STROKE_FRINGE = np.ones((7, 7), np.uint8), np.ones((5, 5), np.uint8)


class Palette:
    """The way from one palette's colours to levels."""

    def __init__(self, colours: np.ndarray, can_restore: bool = False) -> None:
        self.colours = colours  # (256, 3) BGR
        self.points = colours_to_points(colours)
        self.lengths = _arc_lengths(self.points)
        self._can_restore = can_restore
        brightness = self.points[:, 0]
        # Each cell of colour space's level plus one, or 0 until a picture needs it.
        self._table = np.zeros(1 << 20, np.int16)
        self.dimming = float((np.maximum.accumulate(brightness) - brightness).max())  # from cold to hot
        self.brightens = self.dimming < MAX_MONOTONIC_DIMMING

    def to_grey(self, picture: np.ndarray) -> np.ndarray:
        """(H, W) uint8 levels from an (H, W, 3) BGR picture."""
        if self.brightens:
            # Brightness alone tells the level. JPEG keeps it sharp, and makers' variants agree on it.
            table = levels_by_brightness(np.arange(256), self.points[:, 0])
            return cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), table)
        luma_chroma = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)
        grey = self.nearest_levels(luma_chroma)
        if self._is_exact(grey, picture):
            return grey
        if grey.size > MAX_RESTORED or not self._can_restore:
            return _despeckled(grey)
        return restore(gather_clues(grey, luma_chroma, self.clues))

    @cached_property
    def clues(self) -> np.ndarray:
        return clue_table(self.points[:, 0])

    def nearest_levels(self, luma_chroma: np.ndarray) -> np.ndarray:
        """(H, W) uint8 from a picture as Y, Cr, Cb."""
        luma, red, blue = cv2.split(luma_chroma)
        cells = luma.astype(np.int32)
        for chroma in (red, blue):  # in place, as fresh memory costs more than the arithmetic
            cells <<= 6
            cells |= np.right_shift(chroma, 2)
        levels = look_up(self._table, cells) - 1
        if levels.min() < 0:
            self._fill(np.unique(cells[levels < 0]))
            levels = look_up(self._table, cells) - 1
        return cv2.convertScaleAbs(levels)  # white, in a palette that has none, becomes the hottest

    def _is_exact(self, grey: np.ndarray, picture: np.ndarray) -> bool:
        """Whether the picture has only the palette's own colours, as one that was never compressed does."""
        misfit = cv2.absdiff(self.colours[grey[::7, ::7]], picture[::7, ::7])
        return bool(np.count_nonzero(misfit > EXACT_TOLERANCE) < MAX_INEXACT_SHARE * misfit.size)

    def _fill(self, cells: np.ndarray) -> None:
        white = luma_chroma_to_points(np.array([[255, 128, 128]]))
        has_white = squared_distances(white, self.points).min() < NEAR_WHITE**2
        known = self.points if has_white else np.concatenate([self.points, white])
        for part in np.array_split(cells, len(cells) // CELLS_AT_ONCE + 1):
            points = luma_chroma_to_points(_cell_centres(part))
            distances = squared_distances(points * PIXEL_WEIGHTS, known * PIXEL_WEIGHTS)
            self._table[part] = 1 + distances.argmin(axis=1)


class _IronblackPalette(Palette):
    """It is white at both ends, so the nearest colour would make the hottest parts the coldest."""

    def to_grey(self, picture: np.ndarray) -> np.ndarray:
        return self._halves.to_grey(picture)

    @cached_property
    def _halves(self) -> Ironblack:
        return Ironblack(self.colours)


@cache
def get_palette(name: str) -> Palette:
    colours = _colours(PALETTES[name])
    return _IronblackPalette(colours) if name == IRONBLACK else Palette(colours, can_restore=True)


def many_hued_palettes() -> list[Palette]:
    """Those in which brightness alone does not tell the level."""
    return [palette for palette in map(get_palette, PALETTES) if not palette.brightens]


def erase_captions(grey: np.ndarray, picture: np.ndarray) -> None:
    """Paint over thin white text along the top and bottom of false colour, where it would pass for heat."""
    rows = max(len(grey) // CAPTION_BAND_DIVISOR, 1)
    for band in (np.s_[:rows], np.s_[-rows:]):
        white = cv2.inRange(picture[band], (CAPTION_WHITE,) * 3, (255,) * 3)
        if cv2.countNonZero(white):
            ground = cv2.morphologyEx(grey[band], cv2.MORPH_OPEN, WIDER_THAN_STROKE)
            stands_out = cv2.subtract(grey[band], ground) > CAPTION_CONTRAST
            text = cv2.dilate(white * stands_out, STROKE_FRINGE)
            np.copyto(grey[band], ground, where=text > 0)


def interpolate_colours(stops: np.ndarray, places: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The (M, 3) uint8 colours at M `wanted` places, from (N, 3) `stops` at N `places`."""
    channels = [np.interp(wanted, places, channel) for channel in stops.T]
    return np.stack(channels, axis=1).round().astype(np.uint8)


def _arc_lengths(points: np.ndarray) -> np.ndarray:
    """How far along the palette each level lies."""
    steps = np.linalg.norm(np.diff(points[::LENGTH_STEP], axis=0), axis=1)
    return np.interp(np.arange(256), np.arange(0, 256, LENGTH_STEP), np.cumsum([0, *steps.tolist()]))


def _cell_centres(cells: np.ndarray) -> np.ndarray:
    """(N, 3) Y, Cr, Cb. A cell's number holds 8 bits of luma and the top 6 of each chroma."""
    luma, red, blue = cells >> 12, cells >> 6 & 63, cells & 63
    return np.stack([luma, red * 4 + 1.5, blue * 4 + 1.5], axis=1)


def _despeckled(grey: np.ndarray) -> np.ndarray:
    """At edges, colours bleed into ones that stand for a quite different level."""
    smooth = cv2.medianBlur(grey, 3)
    np.copyto(grey, smooth, where=cv2.absdiff(grey, smooth) > SPECK)
    return grey


def _colours(definition: int | str) -> np.ndarray:
    if isinstance(definition, int):
        return cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], definition)[0]
    stops = np.frombuffer(bytes.fromhex(definition), np.uint8).reshape(-1, 3)[:, ::-1]
    return interpolate_colours(stops, np.linspace(0, 255, len(stops)), np.arange(256))
