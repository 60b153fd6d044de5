"""What a label file says, before the person class is chosen. Every format is read into these."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from warmsight.datasets.dataset import NO_OCCLUSION, Sample, Video
from warmsight.datasets.outlines import Outline, Polygon
from warmsight.errors import InputError, WarmsightError

UNNAMED = "unnamed"  # the class of a shape that has none


@dataclass(slots=True)
class Shape:
    """One labelled object of any class."""

    label: str
    box: tuple[float, ...]  # x1, y1, x2, y2
    outlines: tuple[Outline, ...] = ()
    occlusion: int = 0
    ignore: bool = False

    @classmethod
    def around(cls, label: str, points: np.ndarray, *, filled: bool = True) -> "Shape":
        """The shape that (N, 2) points span. If `filled`, they are its outline, not just its corners."""
        if not np.isfinite(points).all():
            raise ValueError("a point is not a number")
        box = (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())
        return cls(label, box, (Polygon(points),) if filled and len(points) > 2 else ())


@dataclass(slots=True)
class LabelledFrame:
    """One frame as its label file describes it."""

    file_name: str  # as the labels give it
    image: Path | None
    size: tuple[int, int] | None  # None: read it from the image
    shapes: list[Shape]
    split: str | None = None
    conditions: tuple[str, ...] = ()
    image_id: int | str | None = None
    mask_by_model: bool = False
    boxes_by_model: bool = False
    prefer_outlines: bool = False  # they are newer than any mask file
    label_file: Path | None = None
    sequence: Path | None = None  # its folder, or its video without the suffix
    place: int = 0
    video: Video | None = None
    named_by_sequence: bool = False  # `file_name` is a number in the folder `sequence`

    @property
    def picture_file(self) -> Path | None:
        return self.video.path if self.video else self.image


@dataclass
class LabelFile:
    """A label file, read only if its split is wanted. A split of None leaves it to each frame."""

    path: Path
    split: str | None
    read: Callable[[], Iterable[LabelledFrame]]

    @cached_property
    def frames(self) -> list[LabelledFrame]:
        with reading(self.path):
            frames = list(self.read())
        for frame in frames:
            frame.split, frame.label_file = self.split or frame.split, self.path
        return frames


@dataclass
class Labels:
    """A data set's label files, before they are read."""

    format: str
    files: list[LabelFile] = field(default_factory=list)
    classes: dict[str, str] = field(default_factory=dict)  # declared names by number; reading may add more
    problems: list[InputError] = field(default_factory=list)  # such as files that belong to no frame
    unlabelled_videos: list[Path] = field(default_factory=list)


def merge_shapes(pieces: list[Shape]) -> Shape:
    """One person who was drawn in several pieces. A rectangle among them only widens the box."""
    boxes = np.array([piece.box for piece in pieces])
    return Shape(
        pieces[0].label,
        (*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist()),
        tuple(outline for piece in pieces for outline in piece.outlines),
        max(piece.occlusion for piece in pieces),
        any(piece.ignore for piece in pieces),
    )


def labelled_boxes(sample: Sample) -> Iterator[tuple[str, list[float], int]]:
    """Class, corners and occlusion, for a tool that has no ignore regions: those get a class of their own."""
    for box, occlusion in zip(sample.boxes.round(3).tolist(), sample.occlusion.tolist(), strict=True):
        yield "person", box, occlusion
    for box in sample.ignore.round(3).tolist():
        yield "ignore", box, NO_OCCLUSION


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blame a label file for whatever its structure breaks."""
    try:
        yield
    except WarmsightError:
        raise
    except KeyError as error:
        raise InputError(f"an entry lacks {error}", path) from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise InputError(f"an entry is malformed ({error})", path) from None


@contextmanager
def collecting_errors(faults: list[InputError] | None) -> Iterator[None]:
    """Add a bad file's error to `faults` and go on; with no list, let it stop the job."""
    try:
        yield
    except (WarmsightError, OSError) as error:
        if faults is None:
            raise
        faults.append(error if isinstance(error, InputError) else InputError(str(error)))
