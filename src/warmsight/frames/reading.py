"""The prepared frames of any source."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePath
from typing import Any

import numpy as np

from warmsight.errors import InputError
from warmsight.frames.capture import Capture, read_capture
from warmsight.frames.options import AUTOMATIC, FrameOptions
from warmsight.frames.prepare import Preparer
from warmsight.frames.sources import Source
from warmsight.frames.stills import read_stills

ASSUMED_RATE = 20  # frames a second, for frames that carry no time


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a source, as `Detector.stream` and `Stream.push` give it.

    Attributes:
        source: The file's path, or the stream's address without its password.
        index: The frame's number within its source, from 0. A live stream's dropped frames leave gaps.
        grey: (H, W) uint8, white-hot: what the network sees.
        picture: (H, W) grey or (H, W, 3) BGR, uint8: the frame as the camera showed it, to draw on.
        time: Seconds since the first frame, for video.
        dropped: How many frames of a live stream have been passed over so far.
        clock: When a live frame arrived, in this machine's time zone.
        capture: The `time` and `position` at which a still was taken, where its EXIF data has them.
        guessed_black_hot: Whether `grey` was inverted on a guess, and not because an option said so.
    """

    source: str
    index: int
    grey: np.ndarray = field(repr=False)
    picture: np.ndarray = field(repr=False)
    time: float | None = None
    dropped: int | None = None
    clock: datetime | None = None
    capture: Capture = field(default_factory=Capture)
    guessed_black_hot: bool = False

    def follows(self, before: "Frame | None") -> bool:
        """Frames of one source are a sequence, and so are the single images of one folder."""
        if before is None or self.grey.shape != before.grey.shape:
            return False
        if self.source == before.source:
            return True
        single_images = all(each.time is None and each.index == 0 for each in (self, before))
        return single_images and PurePath(self.source).parent == PurePath(before.source).parent


def read_frames(
    source: Source, options: FrameOptions = AUTOMATIC, stop: threading.Event | None = None
) -> Iterator[Frame]:
    """A source's frames, or an `InputError` after those that could be read. `stop` ends a live source."""
    prepare = Preparer(options, source.name)

    def frame(index: int, pixels: Any, **stamps: Any) -> Frame:
        grey, picture = prepare(pixels)
        return Frame(source.name, index, grey, picture, guessed_black_hot=prepare.guessed_black_hot, **stamps)

    if source.kind == "stills":
        if source.name != source.location:
            raise InputError("no such file", source.name)
        for index, pixels in enumerate(read_stills(source.location, options.size)):
            capture = Capture() if index else read_capture(source.location)
            yield frame(index, pixels, capture=capture)
    elif source.kind == "live":
        from warmsight.frames.live import read_live  # PyAV is slow to load, and stills do without it

        arrivals = read_live(source, options, stop or threading.Event())
        for taken, (pixels, index, time, clock) in enumerate(arrivals):
            yield frame(index, pixels, time=time, dropped=index - taken, clock=clock)
    else:
        from warmsight.frames.video import download_video, read_video

        video = read_video(source.location, source.name) if source.is_file else download_video(source)
        for index, (pixels, time) in enumerate(video):
            yield frame(index, pixels, time=time)
