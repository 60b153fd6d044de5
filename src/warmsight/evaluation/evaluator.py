"""From a data set and some result files or models to their scores."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from warmsight.datasets import Dataset
from warmsight.datasets.frame_names import open_dataset
from warmsight.datasets.stats import model_labelled_share
from warmsight.detection.detections import Detections
from warmsight.errors import UsageError
from warmsight.evaluation import result_checks
from warmsight.evaluation.comparison import Comparison, compare
from warmsight.evaluation.protocols import Protocol, choose_protocol
from warmsight.evaluation.result_loading import load_results
from warmsight.results.formats import SCORING_THRESHOLD

if TYPE_CHECKING:
    from warmsight.detection.detector import Detector

log = logging.getLogger(__name__)

Results = str | Path | Sequence[Detections]


def evaluate(
    dataset: str | Path | Dataset,
    results: str | Path | Sequence[str | Path] | Mapping[str, Results] = (),
    *,
    model: "str | Path | Detector | Sequence[str | Path | Detector]" = (),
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

    `results` may map names to files, or to one `Detections` for each frame. `split` defaults to test, else
    val, else everything; `protocol` to reasonable on KAIST and all elsewhere; `intervals` to whether there
    are several results. `false_alarms` is the rate per frame to give a threshold for. Models keep their
    scores from `threshold` up. `category` is the person's class in all the result files, or in each.
    Without `motion`, models judge each frame of a video alone.
    """
    if protocol is not None:
        choose_protocol(protocol, min_height)  # a wrong call should not wait for the labels to load
    if not 0 <= false_alarms < float("inf"):
        raise UsageError(f"the rate of false alarms must be 0 or more, not {false_alarms}")
    dataset, others = open_dataset(dataset, split, person, images)
    protocol = choose_protocol(protocol or ("reasonable" if dataset.format == "kaist" else "all"), min_height)

    if not isinstance(results, Mapping):
        files = [results] if isinstance(results, str | Path) else list(results)
        if not all(isinstance(file, str | Path) for file in files):
            raise UsageError('give result files, or name what is in memory: {"mine": [detections, ...]}')
        results = dict(zip(_short_names([Path(file) for file in files]), files, strict=True))
    file_count = sum(isinstance(source, str | Path) for source in results.values())
    categories, shared = _categories(category, file_count)
    detections, thresholds, notes = {}, {}, list[str]()

    def note(texts: Iterable[str], name: str | None = None) -> None:
        for text in texts:
            notes.append(f"{name}: {text}" if name else text)
            log.warning("note: %s", notes[-1])

    if share := model_labelled_share(dataset.samples):
        note([f"{share}, so these scores show agreement with that model, and not accuracy"])
    for name, source in results.items():
        if isinstance(source, str | Path):
            source, doubted = load_results(Path(source), dataset, others, next(categories), shared=shared)
            note(doubted, name)
        detections[name] = source

    models = [model] if isinstance(model, str) or not isinstance(model, Sequence) else list(model)
    for each in models or ([] if detections else ["default"]):
        from warmsight.detection.detector import Detector  # scoring files needs no runtime
        from warmsight.evaluation.model_runs import run_model
        from warmsight.evaluation.training_overlap import TrainingOverlap

        detector = each if isinstance(each, Detector) else Detector(each, threads=threads, device=device)
        name = _unused(str(each) if isinstance(each, str | Path) else detector.model.name, detections)
        overlap = TrainingOverlap(detector.model.manifest)
        detections[name] = run_model(detector, dataset.samples, threshold, overlap.look_at, motion)
        note(overlap.notes(dataset), name)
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


def _categories(
    given: str | int | Sequence[str | int] | None, files: int
) -> tuple[Iterator[str | None], bool]:
    """One for each file, and whether one was given for several."""
    listed = [] if given is None else [given] if isinstance(given, str | int) else list(given)
    if len(listed) not in (0, 1, files):
        raise UsageError(f"give --category once, or once for each of the {files} result files")
    return cycle(map(str, listed) if listed else [None]), len(listed) < files


def _short_names(files: list[Path]) -> list[str]:
    """Stems; where two are alike, file names or else whole paths."""
    stems, names = [file.stem for file in files], [file.name for file in files]
    chosen: dict[str, None] = {}
    for file in files:
        name = (
            file.stem
            if stems.count(file.stem) == 1
            else file.name
            if names.count(file.name) == 1
            else str(file)
        )
        chosen[_unused(name, chosen)] = None
    return list(chosen)


def _unused(name: str, taken: Mapping[str, object]) -> str:
    return next(
        each for each in (name, *(f"{name} ({n + 2})" for n in range(len(taken)))) if each not in taken
    )
