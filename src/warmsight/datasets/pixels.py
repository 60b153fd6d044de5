"""The one way to a sample's pixels, whether they are an image file or a frame of a video."""

import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from warmsight.datasets.dataset import Sample, Video
from warmsight.errors import InputError
from warmsight.frames import FrameOptions, prepare_frame
from warmsight.frames.reading import Frame, read_frames
from warmsight.frames.sources import find_sources


def has_picture(sample: Sample) -> bool:
    """Whether its image or video is on the disk."""
    return sample.picture_file is not None and sample.picture_file.is_file()


def require_picture(sample: Sample) -> Path:
    """A frame's image or video, or an error that says that it is missing."""
    if sample.picture_file is None:
        problem = (
            f"the image of {sample.name} is missing; if it lies elsewhere, name its folder with --images"
        )
        raise InputError(problem, sample.label_file)
    if not sample.picture_file.is_file():
        raise InputError("the image is missing", sample.picture_file)
    return sample.picture_file


def read_frame(sample: Sample) -> np.ndarray:
    """A sample's (H, W) uint8 white-hot frame, in any order. For one pass over many, use `read_samples`.

    The first call on a video decodes its labelled frames into a temporary file, which serves later calls.

    Args:
        sample: A frame of a `Dataset`.

    Returns:
        The frame as a network sees it.

    Raises:
        InputError: Its image or video is missing or damaged.
    """
    picture = require_picture(sample)
    if sample.video is None:
        return prepare_frame(picture, sample.options)
    return _DECODED.read(sample, sample.video)


def read_samples(samples: Iterable[Sample]) -> Iterator[tuple[Sample, np.ndarray]]:
    """Each sample and its frame, a sequence at a time. Each video is decoded once, and nothing is kept.

    Args:
        samples: A `Dataset`, or some of its frames.

    Yields:
        A sample and its (H, W) uint8 white-hot frame.
    """
    for sequence in sequences(samples):
        yield from ((sample, frame.grey) for frame, sample in read_sequence(sequence) if sample)


def sequences(samples: Iterable[Sample]) -> list[list[Sample]]:
    """The samples of each sequence, by place. A sample that is in none stands alone."""
    groups: dict[object, list[Sample]] = {}
    for sample in dict.fromkeys(samples):
        key = sample.video or sample.sequence
        groups.setdefault((key, sample.options) if key else sample, []).append(sample)
    return [sorted(group, key=lambda sample: sample.place) for group in groups.values()]


def read_sequence(sequence: Sequence[Sample]) -> Iterator[tuple[Frame, Sample | None]]:
    """One of `sequences` in order of time. A video also gives the frames between the samples, with None."""
    first = sequence[0]
    if first.video is None:
        for sample in sequence:
            grey = read_frame(sample)
            yield Frame(sample.sequence or sample.name, sample.place, grey, grey), sample
        return
    waiting = list(reversed(sequence))
    for frame in _video_frames(require_picture(first), first.options):
        if frame.index < waiting[-1].place:
            yield frame, None
        while waiting and waiting[-1].place == frame.index:
            yield frame, waiting.pop()
        if not waiting:
            return
    raise _ends_early(waiting[-1])


def _video_frames(video: Path, options: FrameOptions) -> Iterator[Frame]:
    return read_frames(find_sources([video], options)[0], options)


def _ends_early(sample: Sample) -> InputError:
    return InputError(f"the video ends before the labelled frame {sample.name}", sample.picture_file)


class _FrameCache:
    """Frames in a temporary file, which a forked process can go on reading."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (it lasts as long as the process)
        self._size = 0

    def add(self, grey: np.ndarray) -> "_CachedFrame":
        offset = self._size
        self._size += self._file.write(grey.tobytes())
        self._file.flush()
        return self, offset, grey.shape

    def read(self, offset: int, shape: tuple[int, ...]) -> np.ndarray:
        return np.array(np.memmap(self._file, np.uint8, "r", offset, shape))


_CachedFrame = tuple[_FrameCache, int, tuple[int, ...]]


@cache
def _cache_of(process: int) -> _FrameCache:
    return _FrameCache()


class _DecodedVideos:
    """Seeking would not do: a frame's gain and polarity follow from the frames before it."""

    def __init__(self) -> None:
        self._videos: dict[object, dict[int, _CachedFrame]] = {}
        self._lock = threading.Lock()

    def read(self, sample: Sample, video: Video) -> np.ndarray:
        key = (video, sample.options, video.path.stat().st_mtime_ns)
        with self._lock:
            if key not in self._videos:
                self._videos[key] = dict(self._decode(video, sample.options))
        if sample.place not in self._videos[key]:
            raise _ends_early(sample)
        frame_cache, offset, shape = self._videos[key][sample.place]
        return frame_cache.read(offset, shape)

    @staticmethod
    def _decode(video: Video, options: FrameOptions) -> Iterator[tuple[int, _CachedFrame]]:
        frame_cache, last = _cache_of(os.getpid()), max(video.places or [-1])
        for frame in _video_frames(video.path, options):
            if video.places is None or frame.index in video.places:
                yield frame.index, frame_cache.add(frame.grey)
            if frame.index == last:
                return


_DECODED = _DecodedVideos()
