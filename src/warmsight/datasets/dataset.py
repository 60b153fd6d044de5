"""The one type that every label format is read into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from warmsight.frames.options import AUTOMATIC, FrameOptions


@dataclass(frozen=True)
class Video:
    """A file that holds the frames of many samples."""

    path: Path
    places: frozenset[int] | None = field(default=None, repr=False)  # the labelled frames; None for all


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """One labelled frame. Boxes are float64 x1, y1, x2, y2 in its pixels, as labelled (not clipped)."""

    name: str  # unique within its split: a file stem, or KAIST's set06/V000/I00019
    image: Path | None  # None for a frame of a video, and when the labels come without pictures
    size: tuple[int, int]  # width, height
    boxes: np.ndarray  # (N, 4) people
    occlusion: np.ndarray  # (N,) 0 none, 1 partial, 2 heavy
    ignore: np.ndarray  # (M, 4) regions that neither reward nor punish a detection
    split: str | None = None  # train, val or test
    conditions: tuple[str, ...] = ()  # such as day or night
    image_id: int | str | None = None  # the label file's own id for the frame, where it has one
    read_mask: Callable[[], np.ndarray] | None = None  # gives the (H, W) bool person mask; can be pickled
    mask_is_model_labelled: bool = False
    mask_file: Path | None = None  # None too where the mask is drawn from outlines
    label_file: Path | None = None
    options: FrameOptions = AUTOMATIC  # what is stated about the picture, in place of a guess
    boxes_are_model_labelled: bool = False
    sequence: str | None = None  # the recording that the frame is from, where the labels tell
    place: int = 0  # the frame's number in its sequence, from 0
    video: Video | None = None

    @property
    def picture_file(self) -> Path | None:
        """The image or the video. `warmsight.datasets.read_frame` gives the pixels of either."""
        return self.video.path if self.video else self.image


@dataclass(frozen=True)
class Dataset:
    """Labelled frames in their format's own order. Images and masks are read only when asked for."""

    path: Path
    format: str  # kaist, coco, yolo, voc, ...
    samples: Sequence[Sample] = field(repr=False)
    split: str | None = None  # the split or subset that was loaded; None for every frame
    other_classes: tuple[str, ...] = ()  # labelled in the files, and left out
    category_id: int | None = None  # the label files' own number for the person class

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)
