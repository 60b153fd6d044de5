"""The one way from a file or an array to what a network sees."""

import os
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from warmsight.errors import InputError
from warmsight.frames.borders import Region, find_picture, padded
from warmsight.frames.counts import in_right_byte_order, without_rollover
from warmsight.frames.false_colour import FalseColour, to_levels
from warmsight.frames.formats.radiometric import Radiometric
from warmsight.frames.gain import Gain, linear_gain
from warmsight.frames.halves import ONLY_PICTURE_HALF, picture_half
from warmsight.frames.interlacing import deinterlaced
from warmsight.frames.layouts import as_frames
from warmsight.frames.limits import check_size
from warmsight.frames.notices import Notices
from warmsight.frames.options import AUTOMATIC, FrameOptions
from warmsight.frames.overlays import without_overlays
from warmsight.frames.palette_choice import BRIGHTNESS, MOSTLY_GREY, coloured_share
from warmsight.frames.palettes import PALETTES
from warmsight.frames.polarity import MIN_LOG_ODDS, PolarityGuess
from warmsight.frames.registration import find_view, warp
from warmsight.frames.stills import read_stills

WHITE_POINTS = (1, 255, 65535)  # of pictures held as floats, as bytes and as 16 bits
MIN_BRIGHTEST = 0.25  # of white; darker whole numbers are more likely counts
LEVEL_TOLERANCE = 1e-3  # float32's rounding


def prepare_frame(frame: str | Path | np.ndarray, options: FrameOptions = AUTOMATIC) -> np.ndarray:
    """Make one image into what the network sees.

    Args:
        frame: An image file, or an (H, W) grey or (H, W, 3) BGR or RGB array of uint8, uint16 or float.
        options: Overrides what is otherwise guessed about it.

    Returns:
        (H, W) uint8, white-hot.
    """
    if not isinstance(frame, str | os.PathLike):
        return Preparer(options)(frame)[0]
    first, *more = islice(read_stills(frame, options.size), 2)
    if more:
        raise InputError("this file holds several frames; read it with Detector.stream", frame)
    return Preparer(options, str(frame), quiet=True)(first)[0]


class Preparer:
    """Prepares the frames of one sequence in order, keeping gain, palette and polarity steady.

    `source` names the file or stream. Without one, and for NumPy files, colours may be BGR or RGB.
    Unless `quiet`, it logs once how a source that is not plain grey was read.
    """

    def __init__(
        self, options: FrameOptions = AUTOMATIC, source: str | None = None, quiet: bool = False
    ) -> None:
        self._options, self._source = options, source
        self._is_array = source is None or source.lower().endswith((".npy", ".npz"))
        self._colour = FalseColour(options.palette, self._is_array, source)
        self._gain, self._polarity = Gain(), PolarityGuess()
        self._notices = Notices(None if quiet else source)
        self._notes: list[str] = []
        self.guessed_black_hot = False  # of the last frame

    def __call__(self, frame: np.ndarray | Radiometric) -> tuple[np.ndarray, np.ndarray]:
        """The prepared frame, and an 8-bit grey or BGR picture of the same size to draw on."""
        self._notes, self.guessed_black_hot = [], False
        prepared = self._radiometric(frame) if isinstance(frame, Radiometric) else self._plain(frame)
        self._notices.say(self._notes)
        return prepared

    def _radiometric(self, frame: Radiometric) -> tuple[np.ndarray, np.ndarray]:
        if self._options.describe_a_picture:
            return self._plain(frame.picture)
        picture, grey = np.ascontiguousarray(frame.picture), self._from_counts(frame.counts)
        if (view := find_view(grey, picture)) is None:
            self._notes.append("its raw counts do not match its picture, so the picture is read")
            return self._plain(picture)
        self._notes.append("read from the raw counts that it holds")
        return warp(grey, view, picture.shape[1::-1]), picture

    def _plain(self, frame: Any) -> tuple[np.ndarray, np.ndarray]:
        pixels = self._mended(self._checked(frame))
        pixels = _as_8_bit_if_picture(pixels, keep_grey=self._options.gain is not None)
        region = self._picture_region(pixels)
        inside = pixels if region is None else pixels[region]
        if pixels.dtype != np.uint8 or (self._options.gain and pixels.ndim == 2):
            self._notes.append("read as raw counts or temperatures")
            grey, picture = self._from_counts(inside), None
        else:
            grey, is_rgb = self._from_picture(np.ascontiguousarray(inside))
            picture = np.ascontiguousarray(pixels[..., ::-1] if is_rgb else pixels)
        if region is not None:
            grey = padded(grey, region, pixels.shape[:2])
        return grey, grey if picture is None else picture

    def _checked(self, frame: Any) -> np.ndarray:
        """The frame as (H, W) or (H, W, 3)."""
        indirect = isinstance(frame, Image.Image) and frame.mode in ("P", "PA", "CMYK", "YCbCr")
        pixels = np.asarray(frame.convert("RGB") if indirect else frame)
        if pixels.dtype.kind not in "uif":
            kind = pixels.dtype if isinstance(frame, np.ndarray) else type(frame).__name__
            raise InputError(f"a frame must be a path or an array of numbers, not {kind}", self._source)
        if self._is_array:
            pixels = _only_frame(pixels, self._source)
        if pixels.ndim == 3:
            pixels = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0]
        check_size(pixels.shape[1], pixels.shape[0], self._source)
        return pixels

    def _mended(self, pixels: np.ndarray) -> np.ndarray:
        """16-bit counts as the camera meant them."""
        if pixels.ndim != 2 or pixels.itemsize != 2 or pixels.dtype.kind == "f":
            return pixels
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        if rows := picture_half(pixels):
            self._notes.append(ONLY_PICTURE_HALF)
            return padded(pixels[rows].astype(np.uint8), (rows, slice(None)), pixels.shape)
        ordered = in_right_byte_order(pixels)
        unwrapped = without_rollover(ordered)
        if ordered is not pixels:
            self._notes.append("its bytes were in the wrong order")
        if unwrapped is not ordered:
            self._notes.append("its values rolled over, and were unwrapped")
        return unwrapped

    def _picture_region(self, pixels: np.ndarray) -> Region | None:
        if rows := picture_half(pixels):
            self._notes.append(ONLY_PICTURE_HALF)
            return rows, slice(None)
        if region := find_picture(pixels):
            self._notes.append("its border is left out")
        return region

    def _from_counts(self, pixels: np.ndarray) -> np.ndarray:
        black_hot = self._options.polarity == "black-hot"
        if self._options.gain:
            grey = linear_gain(pixels.astype(np.float32), *self._options.gain)
            return cv2.bitwise_not(grey) if black_hot else grey
        counts: np.ndarray = pixels.astype(np.uint16 if pixels.dtype == np.uint16 else np.float32, order="C")
        if black_hot:
            counts = ~counts if counts.dtype == np.uint16 else -counts
        return self._gain(counts)

    def _from_picture(self, picture: np.ndarray) -> tuple[np.ndarray, bool]:
        """White-hot levels, and whether the picture turned out to be RGB."""
        if picture.ndim == 2:
            grey, whiteness, min_log_odds, is_rgb = picture, picture, MIN_LOG_ODDS, False
        else:
            reading = self._colour.reading(picture)
            is_rgb, min_log_odds = reading.is_rgb, self._colour.min_log_odds(reading, picture)
            picture = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if is_rgb else picture
            grey = to_levels(picture, reading)
            whiteness = reduce(cv2.min, cv2.split(picture))
            if reading.name in PALETTES:
                self._notes.append(f"read as the {reading.name} palette")
            elif reading.name == BRIGHTNESS and coloured_share(picture) >= MOSTLY_GREY:
                self._notes.append("its colours are read by their brightness")
        return self._white_hot(self._cleaned(grey, whiteness), min_log_odds), is_rgb

    def _cleaned(self, grey: np.ndarray, whiteness: np.ndarray) -> np.ndarray:
        if (mended := without_overlays(grey, whiteness)) is not None:
            self._notes.append("white lines or text are painted over")
            grey = mended
        if (mended := deinterlaced(grey)) is not None:
            self._notes.append("deinterlaced")
            grey = mended
        return grey

    def _white_hot(self, grey: np.ndarray, min_log_odds: float) -> np.ndarray:
        polarity = self._options.polarity
        if polarity == "auto" and self._polarity.is_inverted(grey, min_log_odds):
            self._notes.append("inverted, as it looks black-hot (if it is not, give --polarity white-hot)")
            polarity, self.guessed_black_hot = "black-hot", True
        return cv2.bitwise_not(grey) if polarity == "black-hot" else grey


def _only_frame(array: np.ndarray, source: str | None) -> np.ndarray:
    frames = as_frames(array, source)
    # Planes that are all the same are the channels of a grey picture, and any of them will do.
    is_grey_channels = len(frames) in (3, 4) and (frames[:3] == frames[0]).all()
    if len(frames) > 1 and not is_grey_channels:
        raise InputError(
            f"an array of shape {array.shape} holds {len(frames)} frames; read it with Detector.stream, "
            "or, if it is one frame, make it (H, W) or (H, W, channels)",
            source,
        )
    return frames[0]


def _as_8_bit_if_picture(pixels: np.ndarray, keep_grey: bool) -> np.ndarray:
    """Colour becomes uint8, and so does an 8-bit picture held in a wider type. Raw values become (H, W)."""
    if pixels.dtype == np.uint8:
        return pixels
    sample = np.nan_to_num(pixels[::7, ::7].astype(np.float32))
    if sample.ndim == 3 and (sample == sample[..., :1]).all():
        pixels, sample = pixels[..., 0], sample[..., 0]
    if pixels.ndim == 3:
        white = next((white for white in WHITE_POINTS if sample.max() <= white), WHITE_POINTS[-1])
        return linear_gain(pixels, 0, white)
    if not keep_grey and sample.min() >= 0 and np.ptp(sample) > 0:
        for white in WHITE_POINTS:
            if _are_8_bit_levels(sample, white):
                return linear_gain(pixels, 0, white)
    return pixels


def _are_8_bit_levels(values: np.ndarray, white: int) -> bool:
    if not MIN_BRIGHTEST * white < values.max() <= white:
        return False
    levels = values * (255 / white)
    return bool(np.abs(levels - levels.round()).max() < LEVEL_TOLERANCE)
