"""From a data set and some result files or models to their scores."""

import logging
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from warmsight.datasets import Dataset
from warmsight.datasets.frame_names import open_dataset
from warmsight.datasets.stats import model_labelled_share
from warmsight.detection.detections import Detections
from warmsight.errors import InputError, UsageError, WarmsightError
from warmsight.evaluation import result_checks
from warmsight.evaluation.comparison import Comparison, compare
from warmsight.evaluation.protocols import Protocol, choose_protocol
from warmsight.evaluation.result_loading import load_results
from warmsight.results.formats import SCORING_THRESHOLD, read_results

if TYPE_CHECKING:
    from warmsight.detection.detector import Detector

log = logging.getLogger(__name__)

Results = str | Path | Sequence[Detections]
Model: TypeAlias = "str | Path | Detector"


def evaluate(
    dataset: str | Path | Dataset,
    results: str | Path | Sequence[str | Path] | Mapping[str, Results] = (),
    *,
    model: "Model | Sequence[Model] | Mapping[str, Model]" = (),
    split: str | None = None,
    protocol: str | Protocol | None = None,
    min_height: float | None = None,
    false_alarms: float = 0.1,
    intervals: bool | None = None,
    person: str | None = None,
    images: str | Path | None = None,
    category: str | int | Sequence[str | int] | None = None,
    threshold: float = SCORING_THRESHOLD,
    motion: bool = True,
    threads: int | None = None,
    device: str = "cpu",
) -> Comparison:
    """Score result files, and then models, on a data set; with neither, the default model.

    Args:
        dataset: A folder or label file, or a `Dataset` that is already loaded.
        results: A result file or folder, or several. A mapping gives them names; its values may also be
            lists with one `Detections` for each frame.
        model: A model to run on the frames, or several. A mapping gives them names.
        split: The frames to score. By default `test`, else `val`, else every frame.
        protocol: Which labelled people count. By default the data set's `default_protocol`.
            `Comparison.under` gives further protocols.
        min_height: Replaces the protocol's lowest height, in pixels.
        false_alarms: The rate per frame to give a threshold for.
        intervals: Whether to compute 95% bootstrap intervals. By default, if there are several results.
        person: The labels' person class, where its name does not show it.
        images: The frames' folder, if it lies apart from the labels.
        category: The person class in the result files: one for all of them, or one for each.
        threshold: The lowest score that a model keeps.
        motion: If False, a model judges each frame of a video alone.
        threads: CPU threads for a model; all cores by default.
        device: Where a model runs: `cpu`, `cuda` or `cuda:1`.

    Returns:
        Each result's scores, as fractions, over all frames and in each condition.

    Raises:
        UsageError: The call is wrong.
        InputError: A label or result file cannot be used; the message names it.

    Examples:
        Two people are labelled, and the detector finds one:

        >>> import numpy as np
        >>> from warmsight.datasets import Sample
        >>> people = np.array([[10.0, 20, 30, 80], [100, 20, 120, 80]])
        >>> sample = Sample("gate", None, (640, 512), people, np.array([0, 0]), np.zeros((0, 4)))
        >>> dataset = Dataset(Path("yard"), "coco", [sample])
        >>> found = Detections(people[:1], np.array([0.9]))
        >>> scores = evaluate(dataset, {"mine": [found]}).results[0]["all"]
        >>> round(scores.lamr, 2), scores.ap50
        (0.5, 0.5)
    """
    if protocol is not None:
        choose_protocol(protocol, min_height)  # a wrong call should not wait for the labels to load
    if not 0 <= false_alarms < float("inf"):
        raise UsageError(f"the rate of false alarms must be 0 or more, not {false_alarms}")
    try:
        dataset, others = open_dataset(dataset, split, person, images)
    except InputError as error:
        if isinstance(dataset, Dataset) or not _is_result_file(Path(dataset)):
            raise
        raise UsageError(f"{error}. If it holds results, give the labels first") from None
    protocol = choose_protocol(protocol or dataset.default_protocol, min_height)
    notes: list[str] = []

    def note(texts: Iterable[str], name: str | None = None) -> None:
        for text in texts:
            notes.append(f"{name}: {text}" if name else text)
            log.warning("note: %s", notes[-1])

    if share := model_labelled_share(dataset.samples):
        note([f"{share}, so these scores show agreement with that model, and not accuracy"])

    results = _named_results(results)
    files = [name for name, given in results.items() if isinstance(given, str | Path)]
    categories, is_shared = _categories(category, files)
    detections: dict[str, Sequence[Detections]] = {}
    for name, given in results.items():
        if isinstance(given, str | Path):
            given, doubts = load_results(Path(given), dataset, others, categories[name], shared=is_shared)
            note(doubts, name)
        detections[name] = given

    thresholds = {}
    for name, each in _named_models(model) or ([] if detections else _named_models("default")):
        name = _unused(name, detections)
        detector = _detector(each, threads, device)
        detections[name], doubts = _detect(detector, dataset, threshold, motion)
        note(doubts, name)
        if detector.threshold >= threshold:  # else some of the boxes that detect gives were not kept
            thresholds[name] = detector.threshold

    intervals = len(detections) > 1 if intervals is None else intervals
    comparison = compare(
        dataset.samples, detections, protocol, intervals=intervals, false_alarms=false_alarms
    )
    for name, found in detections.items():
        note(result_checks.poor_fit(dataset.samples, found), name)
    scored = [replace(result, detect_threshold=thresholds.get(result.name)) for result in comparison.results]
    return replace(comparison, results=scored, notes=notes, split=dataset.split)


def short_names(files: Sequence[Path]) -> list[str]:
    """A different name for each file: its stem, else its file name, else its whole path."""
    stems, names = [file.stem for file in files], [file.name for file in files]
    chosen: list[str] = []
    for file in files:
        if stems.count(file.stem) == 1:
            name = file.stem
        elif names.count(file.name) == 1:
            name = file.name
        else:
            name = str(file)
        chosen.append(_unused(name, chosen))
    return chosen


def _is_result_file(path: Path) -> bool:
    """MOT text does not count, as its labels look like its results."""
    if not path.is_file():
        return False
    try:
        results = read_results(path)
    except WarmsightError:
        return False
    return bool(results.rows) and results.format != "mot"


def _named_results(
    results: str | Path | Sequence[str | Path] | Mapping[str, Results],
) -> Mapping[str, Results]:
    if isinstance(results, Mapping):
        return results
    files = [results] if isinstance(results, str | Path) else list(results)
    if not all(isinstance(file, str | Path) for file in files):
        raise UsageError('give result files, or name what is in memory: {"mine": [detections, ...]}')
    return dict(zip(short_names([Path(file) for file in files]), files, strict=True))


def _named_models(given: "Model | Sequence[Model] | Mapping[str, Model]") -> list[tuple[str, Model]]:
    if isinstance(given, Mapping):
        return list(given.items())
    models = [given] if isinstance(given, str) or not isinstance(given, Sequence) else given
    return [(str(each) if isinstance(each, str | Path) else each.model.name, each) for each in models]


def _detector(model: Model, threads: int | None, device: str) -> "Detector":
    from warmsight.detection.detector import Detector  # scoring files needs no runtime

    return model if isinstance(model, Detector) else Detector(model, threads=threads, device=device)


def _detect(
    detector: "Detector", dataset: Dataset, threshold: float, motion: bool
) -> tuple[list[Detections], list[str]]:
    """Each frame's detections, and notes on frames that the model trained on."""
    from warmsight.evaluation.model_runs import run_model
    from warmsight.evaluation.training_overlap import TrainingOverlap

    overlap = TrainingOverlap(detector.model.manifest)
    found = run_model(detector, dataset.samples, threshold, overlap.add_frame, motion)
    return found, list(overlap.notes(dataset))


def _categories(
    given: str | int | Sequence[str | int] | None, files: list[str]
) -> tuple[dict[str, str | None], bool]:
    """The person class of each file, and whether one was given for several."""
    if given is None:
        given = []
    listed = [str(each) for each in ([given] if isinstance(given, str | int) else given)]
    if len(listed) == len(files):
        return dict(zip(files, listed, strict=True)), False
    if len(listed) > 1:
        raise UsageError(f"give --category once, or once for each of the {len(files)} result files")
    return dict.fromkeys(files, listed[0] if listed else None), True


def _unused(name: str, taken: Container[str]) -> str:
    """`name`, or else the first of `name (2)`, `name (3)` and so on that is not taken."""
    candidates = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(each for each in candidates if each not in taken)
