"""The one type that every label format is read into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, SupportsIndex, overload

import numpy as np

from warmsight.frames.options import AUTOMATIC, FrameOptions

NO_OCCLUSION, PARTIAL_OCCLUSION, HEAVY_OCCLUSION = 0, 1, 2


@dataclass(frozen=True)
class Video:
    """A file that holds the frames of many samples."""

    path: Path
    places: frozenset[int] | None = field(default=None, repr=False)  # the labelled frames; None for all


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """One labelled frame. Boxes are float64 x1, y1, x2, y2 in its pixels, as labelled (not clipped).

    Attributes:
        name: Unique within its split: the file's stem, after its folders where those are needed.
        image: None for a frame of a video, and when the labels come without pictures.
        size: Width and height.
        boxes: (N, 4) people.
        occlusion: (N,) integers: 0 none, 1 partial, 2 heavy.
        ignore: (M, 4) regions in which a detection is neither a hit nor a false alarm.
        split: `train`, `val`, `test` or None.
        conditions: Such as `day` or `night`.
        image_id: The label file's own id for the frame, where it has one.
        read_mask: Gives the (H, W) bool person mask, and can be pickled. None if there is no mask.
        mask_is_model_labelled: Whether a model made the mask.
        mask_file: None too where the mask is drawn from outlines.
        label_file: The file that the boxes were read from.
        options: What is stated about the picture, in place of a guess.
        boxes_are_model_labelled: Whether a model made the boxes.
        sequence: The recording that the frame is from, where the labels tell.
        place: The frame's number in its sequence, from 0.
        video: The file that holds the frame, if it is no image of its own.
    """

    name: str
    image: Path | None
    size: tuple[int, int]
    boxes: np.ndarray
    occlusion: np.ndarray
    ignore: np.ndarray
    split: str | None = None
    conditions: tuple[str, ...] = ()
    image_id: int | str | None = None
    read_mask: Callable[[], np.ndarray] | None = None
    mask_is_model_labelled: bool = False
    mask_file: Path | None = None
    label_file: Path | None = None
    options: FrameOptions = AUTOMATIC
    boxes_are_model_labelled: bool = False
    sequence: str | None = None
    place: int = 0
    video: Video | None = None

    @property
    def picture_file(self) -> Path | None:
        """The image or the video. `warmsight.datasets.read_frame` gives the pixels of either."""
        return self.video.path if self.video else self.image


@dataclass(frozen=True)
class Dataset:
    """Labelled frames in their format's own order. Images and masks are read only when asked for.

    An index gives a `Sample`. A slice, a list of indices or an (N,) bool array gives a smaller `Dataset`.

    Attributes:
        path: The folder or label file that it was loaded from.
        format: The label format, such as `coco`, `yolo` or `voc`.
        samples: The frames.
        split: The split or subset that was loaded; None for every frame.
        other_classes: The classes that the files label, and that are left out.
        category_id: The label files' own number for the person class.
        default_protocol: The protocol that `evaluate` takes unless it is given one.

    Examples:
        >>> boxes, no_regions = np.array([[10.0, 20, 30, 80]]), np.zeros((0, 4))
        >>> samples = [Sample(name, None, (640, 512), boxes, np.array([0]), no_regions) for name in "abc"]
        >>> dataset = Dataset(Path("yard"), "coco", samples)
        >>> len(dataset), dataset[0].name, dataset[0].boxes.shape
        (3, 'a', (1, 4))
        >>> [sample.name for sample in dataset[::2]]
        ['a', 'c']
    """

    path: Path
    format: str
    samples: Sequence[Sample] = field(repr=False)
    split: str | None = None
    other_classes: tuple[str, ...] = ()
    category_id: int | None = None
    default_protocol: str = "all"

    @property
    def is_benchmark(self) -> bool:
        """Whether it comes with a protocol, and with names and numbers for its frames, of its own."""
        return self.default_protocol != "all"

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Dataset": ...  # type: ignore[overload-overlap]

    @overload
    def __getitem__(self, index: SupportsIndex) -> Sample: ...

    def __getitem__(self, index: Any) -> "Sample | Dataset":
        if isinstance(index, slice):
            return replace(self, samples=self.samples[index])
        if np.ndim(index) == 0:
            return self.samples[index]
        positions = np.arange(len(self))[list(index)]
        return replace(self, samples=[self.samples[position] for position in positions])
