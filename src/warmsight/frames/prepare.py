"""The one way from a file or an array to what a network sees."""

import logging
import os
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from warmsight.errors import InputError
from warmsight.frames.blank import is_blank
from warmsight.frames.gain import Gain, linear_gain
from warmsight.frames.limits import check_size
from warmsight.frames.options import AUTOMATIC, FrameOptions
from warmsight.frames.palettes import erase_captions, get_palette, is_grey, recognise
from warmsight.frames.polarity import DOUBT, PolarityGuess
from warmsight.frames.stills import read_pages

log = logging.getLogger(__name__)

PALETTE_DOUBT = 2.0  # palettes are seldom reversed
MIRRORED_PALETTES = ("jet", "hue")  # swapping red and blue reverses these


def prepare_frame(frame: str | Path | np.ndarray, options: FrameOptions = AUTOMATIC) -> np.ndarray:
    """An image file, or an array of any depth, grey, BGR or RGB, as (H, W) uint8, white-hot."""
    if not isinstance(frame, str | os.PathLike):
        return Preparer(options)(frame)[0]
    first, *more = islice(read_pages(frame, options.size), 2)
    if more:
        raise InputError("this file holds several frames; read it with Detector.stream", frame)
    return Preparer(options, str(frame))(first)[0]


class Preparer:
    """Prepares the frames of one sequence in order, keeping gain and polarity steady.

    `source` names the file or stream. Without one, and for .npy files, colours may be BGR or RGB.
    """

    def __init__(self, options: FrameOptions = AUTOMATIC, source: str | None = None) -> None:
        self._options, self._source = options, source
        self._either_order = source is None or source.lower().endswith(".npy")
        self._gain, self._polarity = Gain(), PolarityGuess()
        self._palette: tuple[str | None, bool] | None = None  # as `recognise` gives it
        self._disagreements = 0

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prepared frame, and an 8-bit grey or BGR picture of the same size to draw on."""
        pixels = _as_8_bit_if_picture(self._checked(pixels), keep_grey=self._options.gain is not None)
        if pixels.dtype != np.uint8 or (self._options.gain and pixels.ndim == 2):
            grey = self._from_counts(pixels)
            return grey, grey
        picture = np.ascontiguousarray(pixels)
        if picture.ndim == 2:
            grey, doubt = picture, DOUBT
        elif self._options.palette == "none" or is_grey(picture):
            grey, doubt = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), DOUBT
        else:
            grey, picture, doubt = self._from_colour(picture)
        polarity = self._options.polarity
        if polarity == "black-hot" or (polarity == "auto" and self._polarity.is_inverted(grey, doubt)):
            grey = cv2.bitwise_not(grey)
        return grey, picture

    def _checked(self, frame: Any) -> np.ndarray:
        """The frame as (H, W) or (H, W, 3)."""
        indirect = isinstance(frame, Image.Image) and frame.mode in ("P", "PA", "CMYK", "YCbCr")
        pixels = np.asarray(frame.convert("RGB") if indirect else frame)
        if pixels.dtype.kind not in "uif":
            kind = pixels.dtype if isinstance(frame, np.ndarray) else type(frame).__name__
            raise InputError(f"a frame must be a path or an array of numbers, not {kind}", self._source)
        if pixels.ndim == 3 and pixels.shape[2] > 4 and len(pixels) in (1, 3):
            pixels = np.moveaxis(pixels, 0, 2)
        if pixels.ndim == 3 and 1 <= pixels.shape[2] <= 4:
            pixels = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0]
        elif pixels.ndim != 2:
            raise InputError(f"a frame must be (H, W) or (H, W, channels), not {pixels.shape}", self._source)
        check_size(pixels.shape[1], pixels.shape[0], self._source)
        return pixels

    def _from_counts(self, pixels: np.ndarray) -> np.ndarray:
        counts = pixels.astype(np.float32, order="C")
        black_hot = self._options.polarity == "black-hot"
        if self._options.gain:
            grey = linear_gain(counts, *self._options.gain)
            return cv2.bitwise_not(grey) if black_hot else grey
        return self._gain(-counts if black_hot else counts)

    def _from_colour(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        name, swapped = self._steady_palette(picture)
        if swapped:
            picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        if name is None or name == "none":
            return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), picture, PALETTE_DOUBT
        doubt = 0 if self._either_order and name in MIRRORED_PALETTES else PALETTE_DOUBT
        grey = get_palette(name).to_grey(picture)
        erase_captions(grey, picture)
        return grey, picture, doubt

    def _steady_palette(self, picture: np.ndarray) -> tuple[str | None, bool]:
        """The sequence's palette, which changes only when many frames in a row show another."""
        if self._options.palette != "auto":
            return self._options.palette, self._either_order and recognise(picture, True)[1]
        seen = recognise(picture, self._either_order)
        if seen != self._palette and is_blank(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)):
            return self._palette or seen  # a shutter's one colour fits many palettes
        self._disagreements = 0 if seen == self._palette else self._disagreements + 1
        if self._palette is None or self._disagreements > 15:
            self._palette, self._disagreements = seen, 0
            if seen[0] is None:
                log.warning(
                    "%s: this does not look thermal: its colours fit no palette, so people may be missed; "
                    "if it is thermal, name its palette",
                    self._source or "frame",
                )
        return self._palette


def _as_8_bit_if_picture(pixels: np.ndarray, keep_grey: bool) -> np.ndarray:
    """Colour becomes uint8, and so does an 8-bit picture held in a wider type. Raw values become (H, W)."""
    if pixels.dtype == np.uint8:
        return pixels
    sample = np.nan_to_num(pixels[::7, ::7].astype(np.float32))
    if sample.ndim == 3 and (sample == sample[..., :1]).all():
        pixels, sample = pixels[..., 0], sample[..., 0]
    if pixels.ndim == 3:
        return linear_gain(pixels, 0, next((top for top in (1, 255) if sample.max() <= top), 65535))
    if not keep_grey and sample.min() >= 0 and np.ptp(sample) > 0:
        for white in (1, 255, 65535):
            if white / 4 < sample.max() <= white:
                levels = sample * (255 / white)
                if np.abs(levels - levels.round()).max() < 1e-3:
                    return linear_gain(pixels, 0, white)
    return pixels
