"""Recognising false colour, and turning it back into the grey levels that it was painted from."""

from functools import cache, cached_property

import cv2
import numpy as np

from warmsight.frames.restoring import clue_table, gather_clues, restore

# One of OpenCV's colour maps, or RGB colours at even steps from cold to hot.
PALETTES: dict[str, int | str] = {
    "ironbow": "000014 0b025d 3e008f 6a00a4 8f02a8 ae1099 ca2281 df3863 ef5241 fb6d23 ff890b ffa400 ffbf00 "
    "ffd617 ffec46 fcfa95 ffffff",
    "inferno": cv2.COLORMAP_INFERNO,
    "magma": cv2.COLORMAP_MAGMA,
    "plasma": cv2.COLORMAP_PLASMA,
    "viridis": cv2.COLORMAP_VIRIDIS,
    "hot": cv2.COLORMAP_HOT,
    "glowbow": "000000 5a0005 b40a0a fa5500 ffc30a ffffff",
    "arctic": "0f0f96 0505eb 1e96ff 46e6f0 5f6e6e 9b6432 f06905 ffbe0a fff5b9",
    "lava": "000000 12286e 0a5a96 087c82 6e3c78 a5235a dc1e28 f55a0a ff9600 ffd232 ffffff",
    "rainbow": "000348 000f5d 003791 0051be 006edf 0788c1 33a54e 86c30c c8d501 e9d206 fcb712 ff891f fb2d37 "
    "f8194e f9616e ffa795 ffe6cd",
    "rainbow-hc": "000000 d200d2 0000b4 00dcdc 006400 e6e600 c80000 ffffff",
    "rainbow-white": "000000 0000ff 00ffff 00ff00 ffff00 ff0000 ffffff",
    "spectra": "000000 000052 0021a0 0052ff 007280 009200 80c800 ffff00 ff8000 ff0000 ff8080 ffffff",
    "jet": cv2.COLORMAP_JET,
    "turbo": cv2.COLORMAP_TURBO,
    "hue": "0000ff 00ffff 00ff00 ffff00 ff0000",
    "matplotlib-rainbow": "8000ff 4062fa 00b4ec 40ecd4 80ffb4 c0ec8e ffb462 ff6232 ff0000",
    "opencv-rainbow": cv2.COLORMAP_RAINBOW,
}
WEIGHTS = np.array([1, 0.5, 0.5], np.float32)  # Y, Cr, Cb: compression keeps brightness best
SHARP = np.array([1, 0.6, 0.6], np.float32)  # and more so from one pixel to the next
SPECK = 40  # levels
MOST_RESTORED = 512 * 384  # pixels; in larger frames people are wider than the blur, and restoring is slow
CLOSE, LOOSE, FAR = 9.0, 13.0, 18.0  # mean distances from a palette
VIVID = 0.6  # palettes are more saturated than this, and most photos less
SAMPLE_SIZE = (96, 72)


class Palette:
    """The way from one palette's colours to levels."""

    def __init__(self, name: str) -> None:
        self.colours = _colours(PALETTES[name])  # (256, 3) BGR
        self.points = _to_points(_luma_chroma(self.colours))
        brightness = self.points[:, 0]
        self._brightest_yet = np.maximum.accumulate(brightness)
        # Each cell of colour space's level plus one, or 0 until a picture needs it.
        self._table = np.zeros(1 << 20, np.int16)
        self.brightens = bool((self._brightest_yet - brightness).max() < 5)

    def to_grey(self, picture: np.ndarray) -> np.ndarray:
        """(H, W) uint8 levels from an (H, W, 3) BGR picture."""
        if self.brightens:
            # Brightness alone tells the level. JPEG keeps it sharp, and makers' variants agree on it.
            table = np.interp(np.arange(256), self._brightest_yet + np.arange(256) * 1e-3, np.arange(256))
            return cv2.LUT(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), table.round().astype(np.uint8))
        luma_chroma = cv2.cvtColor(picture, cv2.COLOR_BGR2YCrCb)
        grey = self.nearest_levels(luma_chroma)
        if self._is_exact(grey, picture):
            return grey
        if grey.size > MOST_RESTORED:
            return _despeckled(grey)
        return restore(gather_clues(grey, luma_chroma, self.clues))

    @cached_property
    def clues(self) -> np.ndarray:
        return clue_table(self.points[:, 0])

    def nearest_levels(self, luma_chroma: np.ndarray) -> np.ndarray:
        """(H, W) uint8 from a picture as Y, Cr, Cb."""
        luma, red, blue = cv2.split(luma_chroma)
        cells = luma.astype(np.intp)
        for chroma in (red, blue):  # in place, as fresh memory costs more than the arithmetic
            cells <<= 6
            cells |= np.right_shift(chroma, 2)
        levels = self._table.take(cells) - 1
        if levels.min() < 0:
            self._fill(np.unique(cells[levels < 0]))
            levels = self._table.take(cells) - 1
        return cv2.convertScaleAbs(levels)  # white, in a palette that has none, becomes the hottest

    def _is_exact(self, grey: np.ndarray, picture: np.ndarray) -> bool:
        """Whether the picture has only the palette's own colours, as one that was never compressed does."""
        misfit = cv2.absdiff(self.colours[grey[::7, ::7]], picture[::7, ::7])
        return bool(np.count_nonzero(misfit > 8) < 0.005 * misfit.size)

    def _fill(self, cells: np.ndarray) -> None:
        white = _to_points(np.array([[255, 128, 128]]))
        has_white = _squared_distances(white, self.points).min() < 40**2
        known = self.points if has_white else np.concatenate([self.points, white])
        for part in np.array_split(cells, len(cells) // 4096 + 1):
            colours = np.stack([part >> 12, (part >> 6 & 63) * 4 + 1.5, (part & 63) * 4 + 1.5], axis=1)
            self._table[part] = 1 + _squared_distances(_to_points(colours) * SHARP, known * SHARP).argmin(
                axis=1
            )


@cache
def get_palette(name: str) -> Palette:
    return Palette(name)


def many_hued_palettes() -> list[Palette]:
    """Those in which brightness alone does not tell the level."""
    return [palette for palette in map(get_palette, PALETTES) if not palette.brightens]


def is_grey(picture: np.ndarray) -> bool:
    """Whether an (H, W, 3) uint8 picture is grey, but for a logo or a slight tint."""
    blue, green, red = cv2.split(cv2.resize(picture, (40, 32), interpolation=cv2.INTER_NEAREST))
    colourful = cv2.max(cv2.absdiff(blue, green), cv2.absdiff(red, green)) > 8
    return bool(np.count_nonzero(colourful) < 0.15 * colourful.size)


def recognise(picture: np.ndarray, either_order: bool = False) -> tuple[str | None, bool]:
    """The palette of a BGR picture, and whether the picture turned out to be RGB, if it may be.

    The name is `none` for an unlisted palette that brightness can undo, and None for a photo.
    """
    colours, weights = _sample_colours(picture)
    orders = [colours, colours[:, ::-1]] if either_order else [colours]
    distances = np.array([_palette_distances(order, weights) for order in orders])
    distances[1:] += 0.5  # jet looks the same both ways, but for its direction
    swapped, best = divmod(int(distances.argmin()), len(PALETTES))
    distance = distances.min()
    vivid = np.ptp(colours, axis=1) / (colours.max(axis=1) + 1.0) @ weights > VIVID
    if vivid and distance > LOOSE and _follows_brightness(orders[swapped], weights):
        return "none", bool(swapped)
    if distance < (FAR if vivid else CLOSE):
        return list(PALETTES)[best], bool(swapped)
    return None, False


def erase_captions(grey: np.ndarray, picture: np.ndarray) -> None:
    """Paint over thin white text along the top and bottom of false colour, where it would pass for heat."""
    rows = max(len(grey) // 8, 1)
    for band in (np.s_[:rows], np.s_[-rows:]):
        white = cv2.inRange(picture[band], (200, 200, 200), (255, 255, 255))
        if cv2.countNonZero(white):
            ground = cv2.morphologyEx(grey[band], cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
            text = cv2.dilate(white * (cv2.subtract(grey[band], ground) > 100), np.ones((5, 5), np.uint8))
            np.copyto(grey[band], ground, where=text > 0)


def _despeckled(grey: np.ndarray) -> np.ndarray:
    """At edges, colours bleed into ones that stand for a quite different level."""
    smooth = cv2.medianBlur(grey, 3)
    np.copyto(grey, smooth, where=cv2.absdiff(grey, smooth) > SPECK)
    return grey


def _sample_colours(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A picture's distinct colours, (N, 3), and weights under which a few hot pixels still count."""
    pixels: np.ndarray = cv2.resize(picture, SAMPLE_SIZE, interpolation=cv2.INTER_NEAREST).reshape(-1, 3)
    cells = (pixels >> 4).astype(np.int16) @ np.array([256, 16, 1], np.int16)
    _, first, counts = np.unique(cells, return_index=True, return_counts=True)
    weights = np.sqrt(counts)
    return pixels[first], weights / weights.sum()


def _palette_distances(colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean distance of BGR colours from each of `PALETTES`; an overlay's colours add only so much."""
    squared = _squared_distances(_all_points(), _to_points(_luma_chroma(colours)))
    nearest = squared.reshape(len(PALETTES), -1, len(colours)).min(axis=1)
    return np.sqrt(nearest.clip(0, 30**2)) @ weights


def _follows_brightness(colours: np.ndarray, weights: np.ndarray) -> bool:
    """Whether brightness fixes the colour, as in most palettes that are not listed, and in few photos."""
    points = _to_points(_luma_chroma(colours))
    alike = np.exp(-(((points[:, :1] - points[:, 0]) / 6) ** 2)) * weights
    expected = alike @ points[:, 1:] / alike.sum(axis=1, keepdims=True)
    scatter = np.linalg.norm(points[:, 1:] - expected, axis=1) @ weights
    return bool(scatter < 0.3 * (np.linalg.norm(points[:, 1:], axis=1) @ weights))


@cache
def _all_points() -> np.ndarray:
    return np.concatenate([get_palette(name).points[1::3] for name in PALETTES])


def _colours(definition: int | str) -> np.ndarray:
    if isinstance(definition, int):
        return cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], definition)[0]
    stops = np.frombuffer(bytes.fromhex(definition), np.uint8).reshape(-1, 3)[:, ::-1]
    channels = [np.interp(np.arange(256), np.linspace(0, 255, len(stops)), channel) for channel in stops.T]
    return np.stack(channels, axis=1).round().astype(np.uint8)


def _luma_chroma(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(np.ascontiguousarray(colours)[None], cv2.COLOR_BGR2YCrCb)[0]


def _to_points(luma_chroma: np.ndarray) -> np.ndarray:
    return (luma_chroma.astype(np.float32) - np.array([0, 128, 128], np.float32)) * WEIGHTS


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    # OpenCV's product, as NumPy's would wake threads that then spin beside the network's.
    distances = cv2.gemm(first, second, -2, np.empty(0), 0, flags=cv2.GEMM_2_T)
    distances += np.square(first).sum(axis=1)[:, None]
    distances += np.square(second).sum(axis=1)
    return distances
