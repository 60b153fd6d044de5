"""Reading one split or subset from the label files that `recognition` finds."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from warmsight.datasets.classes import is_ignore_class, person_classes
from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.folder import SPLITS, Folder, fold, split_named
from warmsight.datasets.labels import UNNAMED, LabelledFrame, collecting_errors
from warmsight.datasets.parsing import read_yaml
from warmsight.datasets.recognition import data_root, find_labels, find_settings
from warmsight.datasets.sample_building import make_samples, read_conditions
from warmsight.datasets.subsets import listed_subset, mask_subset
from warmsight.errors import InputError, UsageError
from warmsight.frames import frame_size

log = logging.getLogger(__name__)

SMALLEST_IN_PIXELS = 1.5  # if no box reaches this far into the frame, they are fractions of it


class LabelReader:
    """The label files at `path`, which the user spelled as `given`. A file is read when its split is."""

    def __init__(
        self,
        given: Path,
        path: Path,
        image_root: Path | None,
        person: str | None,
        faults: list[InputError] | None,
    ) -> None:
        self._given, self._faults = given, faults
        if image_root is None and path.is_dir() and fold(path.name) == "images":
            image_root = path  # the root is its parent, which may hold other frames too
        self._folder = Folder(data_root(path), image_root)
        settings_file = find_settings(path, self._folder)
        settings = read_yaml(settings_file) if settings_file else {}
        self._conditions = read_conditions(settings, settings_file)
        if person is None and isinstance(settings.get("person"), str | int):
            person = str(settings["person"])
        self._person = person
        self._labels = find_labels(path, self._folder, settings, settings_file)
        # The path may name one split's folder, such as images/test.
        is_inner_folder = path.is_dir() and path != self._folder.root
        self._only_split = split_named(path.name) if is_inner_folder else None
        self._report_problems()

    def describe(self) -> str:
        """In words, what there is to select."""
        frames = self._frames(None)
        splits = [split for split in SPLITS if any(frame.split == split for frame in frames)]
        conditions = sorted({*self._conditions, *(name for frame in frames for name in frame.conditions)})
        return f"it has {', '.join(splits + conditions) or 'no splits'}"

    def select(self, subset: str | None) -> Dataset:
        """The frames of a `split` as `load_dataset` takes it; there may be none."""
        if subset is None:
            return self._dataset(None)
        if subset.lower().endswith(".txt"):
            dataset = self._dataset(None)
            return replace(dataset, samples=listed_subset(dataset.samples, Path(subset)), split=subset)
        first, _, rest = fold(subset).partition("-")
        split = split_named(first) if first.isalpha() else None
        condition = rest if split else fold(subset)
        dataset = self._dataset(split)
        if condition == "masks":
            dataset = mask_subset(dataset)
        elif condition not in ("", "all"):
            dataset = dataset[[condition in map(fold, sample.conditions) for sample in dataset]]
        return replace(dataset, split=subset if condition else split)

    def _report_problems(self) -> None:
        problems = self._labels.problems
        if self._faults is not None:
            self._faults += problems
        elif problems:
            more = f" (and {len(problems) - 1} more; see warmsight dataset check)" if problems[1:] else ""
            log.warning("warning: %s%s", problems[0], more)
        if videos := self._labels.unlabelled_videos:
            log.warning(
                "note: videos with no label file are left out: %d, such as %s", len(videos), videos[0]
            )

    def _dataset(self, split: str | None) -> Dataset:
        frames = self._frames(split)
        if not frames:
            return Dataset(self._given, self._labels.format, [])
        try:
            names, people = self._classes(frames)
        except UsageError:  # this split may just have no people
            names, people = self._classes(self._frames(None))
        others = tuple(sorted(name for name in names - people if not is_ignore_class(name)))
        if UNNAMED in others:
            log.warning("warning: %s has shapes with no class, which are left out", self._given)
        samples = make_samples(frames, people, self._folder, self._conditions)
        self._refuse_fractions(samples)
        numbers = [
            int(key) for key, name in self._labels.classes.items() if name in people and key.isdecimal()
        ]
        category_id = min(numbers, default=None)
        return Dataset(
            self._given, self._labels.format, samples, other_classes=others, category_id=category_id
        )

    def _refuse_fractions(self, samples: list[Sample]) -> None:
        farthest = max((sample.boxes.max() for sample in samples if len(sample.boxes)), default=0)
        if 0 < farthest < SMALLEST_IN_PIXELS:
            raise InputError(
                "its boxes are fractions of the frame, and this format needs pixels", self._given
            )

    def _classes(self, frames: list[LabelledFrame]) -> tuple[set[str], set[str]]:
        """All class names, and those that are people."""
        names = {*self._labels.classes.values(), *(shape.label for frame in frames for shape in frame.shapes)}
        return names, person_classes(names, self._labels.classes, self._person, self._given)

    def _frames(self, split: str | None) -> list[LabelledFrame]:
        if self._only_split and split not in (None, self._only_split):
            return []
        split = split or self._only_split
        frames: dict[tuple[str | None, Path], LabelledFrame] = {}
        in_no_split = []
        for label_folder, frame in self._candidates(split):
            if split in (None, frame.split):
                key = (frame.split, frame.image or label_folder / frame.file_name)
                with collecting_errors(self._faults):
                    _refuse_conflict(frames.get(key), frame)
                    frame.size = frame.size or _image_size(frame)
                    frames[key] = frame
            elif frame.split is None:
                in_no_split.append(frame.image or frame.file_name)
        if frames and in_no_split and not self._only_split:
            count, example = len(in_no_split), in_no_split[0]
            log.warning(
                "note: frames that are in no split are not in %s: %d, such as %s", split, count, example
            )
        return list(frames.values())

    def _candidates(self, split: str | None) -> Iterator[tuple[Path, LabelledFrame]]:
        """The frames of the files that may hold `split`, each with its split set, after its file's folder."""
        for file in self._labels.files:
            frames = []
            if split is None or file.split in (None, split):
                with collecting_errors(self._faults):
                    frames = file.frames
            for frame in frames:
                if frame.split is None and frame.picture_file:
                    frame.split = self._folder.split_of(frame.picture_file.parent)
                yield file.path.parent, frame


def _refuse_conflict(earlier: LabelledFrame | None, frame: LabelledFrame) -> None:
    """A frame may be described twice only with the same boxes, and in the same file."""
    if earlier and earlier.label_file != frame.label_file:
        raise InputError(
            f"{earlier.label_file} labels {frame.file_name} too; give the file to use, not the folder, "
            "or remove the other",
            frame.label_file,
        )
    if earlier and [shape.box for shape in earlier.shapes] != [shape.box for shape in frame.shapes]:
        raise InputError(f"{frame.file_name} is listed twice, with different labels", frame.label_file)


def _image_size(frame: LabelledFrame) -> tuple[int, int]:
    if frame.image is None:
        problem = f"the image {frame.file_name!r} is missing; give its folder with --images"
        raise InputError(problem, frame.label_file)
    return frame_size(frame.image)
