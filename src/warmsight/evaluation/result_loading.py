"""From a result file to each frame's people. Where a file can be read in several ways, the labels tell."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from warmsight.boxes import xywh_to_xyxy, xyxy_to_xywh
from warmsight.datasets.classes import PERSON_NAMES
from warmsight.datasets.dataset import Dataset
from warmsight.datasets.formats.yolo_lines import LARGEST_FRACTION
from warmsight.datasets.frame_names import OtherFrames
from warmsight.detection.detections import Detections
from warmsight.errors import UsageError
from warmsight.evaluation import result_checks
from warmsight.evaluation.matching import FrameBoxes
from warmsight.results.formats import read_results
from warmsight.results.frame_lookup import FrameAssignment, frame_assignments
from warmsight.results.result_file import ResultFile, class_name

BETTER_CLASS = 2  # another class that fits this many times the labels is likelier to be people
GOOD_FIT = 0.5  # of the best boxes must overlap a label, before their numbers are read another way
MOST_CLASSES_LISTED = 20


def _from_centres(boxes: np.ndarray) -> np.ndarray:
    return boxes - np.tile((boxes[:, 2:] - boxes[:, :2]) / 2, 2)


# What a file's four numbers may really be, and the way there from how they were read.
OTHER_LAYOUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "two corners": xyxy_to_xywh,
    "a corner and a size": xywh_to_xyxy,
    "a centre and a size": _from_centres,
}


@dataclass(frozen=True)
class _ResultRows:
    boxes: FrameBoxes
    scores: np.ndarray
    classes: np.ndarray  # of text; empty where a row has none

    def __getitem__(self, chosen: np.ndarray) -> "_ResultRows":
        return _ResultRows(self.boxes[chosen], self.scores[chosen], self.classes[chosen])

    def of_class(self, name: str) -> "_ResultRows":
        return self[np.isin(self.classes, [name, ""])]

    def with_boxes(self, xyxy: np.ndarray) -> "_ResultRows":
        return replace(self, boxes=FrameBoxes(xyxy, self.boxes.frames))


def load_results(
    path: Path,
    dataset: Dataset,
    others: OtherFrames = lambda _: (),
    category: str | None = None,
    *,
    shared: bool = False,
) -> tuple[list[Detections], list[str]]:
    """Read any detector's result file or folder.

    Args:
        path: The file or folder.
        dataset: The frames that it is for.
        others: Gives the data set's frames outside `dataset`, whose results are passed over.
        category: The person class, where the file has several.
        shared: Whether `category` was given for other files too.

    Returns:
        One `Detections` for each sample, and notes on anything doubtful.
    """
    loader = _ResultLoader(read_results(path), dataset)
    assignment, rows = loader.assign_frames(others)
    rows = loader.people(rows, category, shared)
    rows = loader.best_layout(loader.without_repeats(rows))

    rows = rows[np.lexsort((-rows.scores, rows.boxes.frames))]
    cuts = np.searchsorted(rows.boxes.frames, np.arange(1, len(dataset)))
    found = list(map(Detections, np.split(rows.boxes.xyxy, cuts), np.split(rows.scores, cuts)))
    notes = [*assignment.notes, *loader.notes, *result_checks.empty_conditions(dataset.samples, found)]
    notes += result_checks.few_frames(dataset.samples, found)
    if assignment.order:
        notes += result_checks.misnumbering(dataset.samples, found, assignment.order)
    if loader.file.is_thresholded_by_default:
        notes += result_checks.high_threshold(found)
    return found, notes


class _ResultLoader:
    def __init__(self, file: ResultFile, dataset: Dataset) -> None:
        self.file, self.notes = file, list(file.notes)
        self._dataset = dataset
        self._labels = result_checks.all_labels(dataset.samples)

    def _fit(self, rows: _ResultRows) -> result_checks.Fit:
        return result_checks.fit(rows.boxes, rows.scores, self._labels)

    def assign_frames(self, others: OtherFrames) -> tuple[FrameAssignment, _ResultRows]:
        """The rows that lie in the chosen frames, in pixels."""
        values = np.array(self.file.rows).reshape(-1, 5)
        classes = np.array(self.file.classes, str)
        farthest = np.abs(values[:, :4]).max(initial=0)
        in_fractions = self.file.in_fractions or 0 < farthest <= LARGEST_FRACTION
        if in_fractions and not self.file.in_fractions:
            self.notes.append("its boxes are read as fractions of the frame")
        sizes = np.array([sample.size * 2 for sample in self._dataset])
        ways = []
        for assignment in frame_assignments(self.file, self._dataset, others):
            rows = _ResultRows(FrameBoxes(values[:, :4], assignment.frames), values[:, 4], classes)
            rows = rows[assignment.frames < len(self._dataset)]
            if in_fractions:
                rows = rows.with_boxes(rows.boxes.xyxy * sizes[rows.boxes.frames])
            ways.append((assignment, rows))
        return max(ways, key=lambda way: self._fit(way[1]).hits) if ways[1:] else ways[0]

    def people(self, rows: _ResultRows, category: str | None, shared: bool) -> _ResultRows:
        """The rows of the person class."""
        present = sorted(set(self.file.classes) - {""})
        if not present:
            return rows
        hits = {name: self._fit(rows.of_class(name)).hits for name in present} if present[1:] else {}
        chosen = self._person_class(present, category, hits)
        best = max(hits, key=hits.__getitem__, default=None)
        listing = f"{self.file.path} has the classes {', '.join(present[:MOST_CLASSES_LISTED])}"
        if chosen is None:
            hint = f" ({best} fits the labels best)" if best and hits[best] else ""
            raise UsageError(f"{listing}; say which is a person with --category{hint}, once for each file")
        if best and hits[best] > BETTER_CLASS * hits[chosen]:
            contrast = f"class {best} fits {hits[best]} labels, and {chosen} only {hits[chosen]}"
            if shared or category is None:
                raise UsageError(
                    f"{listing}, and {contrast}; give --category once for each file, in their order"
                )
            self.notes.append(f"its {contrast}; check --category")
        if best and category is None:
            self.notes.append(f"its class {chosen} is taken for people, and the others are left out")
        return rows.of_class(chosen)

    def _person_class(self, present: list[str], category: str | None, hits: dict[str, int]) -> str | None:
        named = [name for name in present if name in PERSON_NAMES]
        if category is not None and class_name(category) in present:
            return class_name(category)
        if len(named) == 1 and (category is None or category.isdecimal()):
            return named[0]
        if category is not None or not all(name.isdecimal() for name in present):
            return None
        # YOLO's published models have people first; one that was trained on these labels has their number.
        usual = [name for name in ("0", str(self._dataset.category_id)) if name in present]
        if present[1:]:
            return max(usual, key=hits.__getitem__, default=None) if self.file.format == "yolo" else None
        return present[0]

    def without_repeats(self, rows: _ResultRows) -> _ResultRows:
        """No detector gives one box twice with one score; a file that was written twice does."""
        whole = np.c_[rows.boxes.frames, rows.boxes.xyxy, rows.scores]
        firsts = np.unique(whole, axis=0, return_index=True)[1]
        if repeats := len(whole) - len(firsts):
            self.notes.append(f"{repeats:,} of its {len(whole):,} rows repeat another, and are left out")
        return rows[np.sort(firsts)]

    def best_layout(self, rows: _ResultRows) -> _ResultRows:
        """Boxes are read otherwise only if they fit hardly any label as they are, and most labels then."""
        if not (own := self._fit(rows)).is_poor:
            return rows
        for layout, change in OTHER_LAYOUTS.items():
            other = rows.with_boxes(change(rows.boxes.xyxy))
            is_sound = (other.boxes.xyxy[:, 2:] >= other.boxes.xyxy[:, :2]).all()
            if is_sound and (hits := self._fit(other).hits) >= max(GOOD_FIT * own.possible, 2):
                self.notes.append(
                    f"its boxes are read as {layout}: so they fit {hits} labels, and else {own.hits}"
                )
                return other
        return rows
