"""Opening a data set: a folder or a label file, as its makers ship it."""

import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path

from warmsight.datasets.assembly import make_samples, read_conditions
from warmsight.datasets.classes import is_ignore_class, person_classes
from warmsight.datasets.dataset import Dataset
from warmsight.datasets.folder import SPLITS, Folder, fold, split_named
from warmsight.datasets.formats.kaist import Kaist, find_kaist
from warmsight.datasets.kaist_subsets import SUBSETS, select_kaist
from warmsight.datasets.labels import UNNAMED, LabelledFrame, noting
from warmsight.datasets.parsing import read_yaml
from warmsight.datasets.recognition import data_root, find_labels, find_settings
from warmsight.datasets.subsets import listed_subset, mask_subset
from warmsight.errors import InputError, UsageError
from warmsight.frames import frame_size

log = logging.getLogger(__name__)


def load_dataset(
    path: str | Path,
    split: str | None = None,
    person: str | None = None,
    *,
    images: str | Path | None = None,
    faults: list[InputError] | None = None,
) -> Dataset:
    """Read the labels in a folder or file of any known format. Images and masks are read only when used.

    `split` is train, val or test; a condition (`night`, `test-night`); a mask subset (`train-masks`); a text
    file of frame names; or None for every frame. `person` names the classes that are people, where their
    names do not show it. `images` is the frames' folder, if it lies elsewhere. With a list as `faults`,
    files that cannot be read are added to it and left out, instead of stopping the job.
    """
    source = _open(path, person, images, faults)
    return _unless_empty(source, split, faults)


def load_evaluation_split(
    path: str | Path, split: str | None = None, person: str | None = None, *, images: str | Path | None = None
) -> Dataset:
    """`split` if given, else test, else val, else every frame. The result's `split` says which."""
    source = _open(path, person, images, None)
    if split is None and (dataset := source.select("test") or source.select("val")):
        return dataset
    return _unless_empty(source, split, None)


def _unless_empty(
    source: "_Source | _KaistSource", split: str | None, faults: list[InputError] | None
) -> Dataset:
    dataset = source.select(split)
    if len(dataset) or faults:
        return dataset
    if split is None:
        raise InputError("these labels name no frame", dataset.path)
    raise UsageError(f"{dataset.path} has no frames in {split!r}; {source.describe()}")


def _open(
    path: str | Path, person: str | None, images: str | Path | None, faults: list[InputError] | None
) -> "_Source | _KaistSource":
    for place in filter(None, (path, images)):
        if not Path(place).exists():
            raise UsageError(f"there is no file or folder {place}")
    place = Path(os.path.abspath(path))  # noqa: PTH100 (resolving links would part images from their labels)
    image_root = Path(images).absolute() if images else None
    if kaist := find_kaist(place, image_root):
        return _KaistSource(Path(path), kaist, person, faults)
    if image_root is None and place.is_dir() and fold(place.name) == "images":
        image_root = place  # the root is its parent, which may hold other frames too
    return _Source(Path(path), place, Folder(data_root(place), image_root), person, faults)


@dataclass
class _KaistSource:
    given: Path
    kaist: Kaist
    person: str | None
    faults: list[InputError] | None

    def describe(self) -> str:
        train, test = (len(self.kaist.names(split)) for split in ("train", "test"))
        return (
            f"{self.kaist.source.name} labels {train:,} training and {test:,} test frames, "
            f"and KAIST's subsets are {SUBSETS}"
        )

    def select(self, subset: str | None) -> Dataset:
        samples = select_kaist(self.kaist, subset, self.person, self.faults)
        return Dataset(self.given, "kaist", samples, subset, default_protocol="reasonable")


class _Source:
    """The label files of any format but KAIST's."""

    def __init__(
        self, given: Path, place: Path, folder: Folder, person: str | None, faults: list[InputError] | None
    ) -> None:
        self.given, self.folder, self.faults = given, folder, faults
        settings_file = find_settings(place, folder)
        settings = read_yaml(settings_file) if settings_file else {}
        self.conditions = read_conditions(settings, settings_file)
        stated = settings.get("person")
        self.person = person if person is not None or not isinstance(stated, str | int) else str(stated)
        self.labels = find_labels(place, folder, settings, settings_file)
        # The path may name one split's folder, such as images/test.
        self.only = split_named(place.name) if place.is_dir() and place != folder.root else None
        if faults is not None:
            faults += self.labels.strays
        elif strays := self.labels.strays:
            more = f" (and {len(strays) - 1} more; see warmsight dataset check)" if strays[1:] else ""
            log.warning("warning: %s%s", strays[0], more)
        if videos := self.labels.left_out:
            log.warning(
                "note: videos with no label file are left out: %d, such as %s", len(videos), videos[0]
            )

    def describe(self) -> str:
        frames = self._frames(None)
        splits = [split for split in SPLITS if any(frame.split == split for frame in frames)]
        conditions = sorted({*self.conditions, *(name for frame in frames for name in frame.conditions)})
        return f"it has {', '.join(splits + conditions) or 'no splits'}"

    def select(self, subset: str | None) -> Dataset:
        if subset is None:
            return self._dataset(None)
        if subset.lower().endswith(".txt"):
            dataset = self._dataset(None)
            return replace(dataset, samples=listed_subset(dataset.samples, Path(subset)), split=subset)
        first, _, rest = fold(subset).partition("-")
        split = split_named(first) if first.isalpha() else None
        narrowing = rest if split else fold(subset)
        dataset = self._dataset(split)
        if narrowing == "masks":
            dataset = mask_subset(dataset)
        elif narrowing not in ("", "all"):
            dataset = replace(dataset, samples=[s for s in dataset if narrowing in map(fold, s.conditions)])
        return replace(dataset, split=subset if narrowing else split)

    def _dataset(self, split: str | None) -> Dataset:
        frames = self._frames(split)
        if not frames:
            return Dataset(self.given, self.labels.format, [])
        try:
            names, people = self._classes(frames)
        except UsageError:  # this split may just have no people
            names, people = self._classes(self._frames(None))
        others = tuple(sorted(name for name in names - people if not is_ignore_class(name)))
        if UNNAMED in others:
            log.warning("warning: %s has shapes with no class, which are left out", self.given)
        samples = make_samples(frames, people, self.folder, self.conditions)
        if (found := [each.boxes.max() for each in samples if len(each.boxes)]) and 0 < max(found) < 1.5:
            raise InputError("its boxes are fractions of the frame, and this format needs pixels", self.given)
        numbers = [
            int(key) for key, name in self.labels.classes.items() if name in people and key.isdecimal()
        ]
        return Dataset(self.given, self.labels.format, samples, None, others, min(numbers, default=None))

    def _classes(self, frames: list[LabelledFrame]) -> tuple[set[str], set[str]]:
        names = {*self.labels.classes.values(), *(shape.label for frame in frames for shape in frame.shapes)}
        return names, person_classes(names, self.labels.classes, self.person, self.given)

    def _frames(self, split: str | None) -> list[LabelledFrame]:
        if self.only and split not in (None, self.only):
            return []
        split = split or self.only
        frames: dict[tuple[str | None, Path], LabelledFrame] = {}
        in_no_split = []
        for part in self.labels.parts:
            found = []
            with noting(self.faults):
                found = part.frames if split is None or part.split in (None, split) else []
            for frame in found:
                if frame.split is None and (picture := frame.video.path if frame.video else frame.image):
                    frame.split = self.folder.split_of(picture.parent)
                if split and frame.split is None:
                    in_no_split.append(frame.image or frame.file_name)
                if split in (None, frame.split):
                    key = (frame.split, frame.image or part.path.parent / frame.file_name)
                    with noting(self.faults):
                        _refuse_rival(frames.get(key), frame)
                        frame.size = frame.size or _measure(frame)
                        frames[key] = frame
        if frames and in_no_split and not self.only:
            log.warning(
                "note: frames that are in no split are not in %s: %d, such as %s",
                split,
                len(in_no_split),
                in_no_split[0],
            )
        return list(frames.values())


def _refuse_rival(earlier: LabelledFrame | None, frame: LabelledFrame) -> None:
    """A frame may be described twice only with the same boxes, and in the same file."""
    if earlier and earlier.label_file != frame.label_file:
        raise InputError(
            f"{earlier.label_file} labels {frame.file_name} too; give the file to use, not the folder, "
            "or remove the other",
            frame.label_file,
        )
    if earlier and [shape.box for shape in earlier.shapes] != [shape.box for shape in frame.shapes]:
        raise InputError(f"{frame.file_name} is listed twice, with different labels", frame.label_file)


def _measure(frame: LabelledFrame) -> tuple[int, int]:
    if frame.image is None:
        problem = f"the image {frame.file_name!r} is missing; give its folder with --images"
        raise InputError(problem, frame.label_file)
    return frame_size(frame.image)
