"""From a data set and some result files or models to their scores."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from warmsight.datasets import Dataset
from warmsight.datasets.frame_names import Others, open_dataset
from warmsight.detection.detections import Detections
from warmsight.errors import UsageError
from warmsight.evaluation import doubts
from warmsight.evaluation.comparison import Comparison, compare
from warmsight.evaluation.placing import place
from warmsight.evaluation.protocols import Protocol, choose_protocol
from warmsight.results.formats import SCORING_THRESHOLD, read_results

if TYPE_CHECKING:
    from warmsight.detection.detector import Detector

log = logging.getLogger(__name__)

Source = str | Path | Sequence[Detections]


def evaluate(
    dataset: str | Path | Dataset,
    results: str | Path | Sequence[str | Path] | Mapping[str, Source] = (),
    *,
    model: "str | Path | Detector | Sequence[str | Path | Detector]" = (),
    split: str | None = None,
    protocol: str | Protocol | None = None,
    min_height: float | None = None,
    false_alarms: float = 0.1,
    intervals: bool | None = None,
    person: str | None = None,
    images: str | Path | None = None,
    category: str | int | None = None,
    threshold: float = SCORING_THRESHOLD,
    threads: int | None = None,
    device: str = "cpu",
) -> Comparison:
    """Score result files, and then models, on a data set; with neither, the default model.

    `results` may map names to files, or to one `Detections` for each frame. `split` defaults to test, else
    val, else everything; `protocol` to reasonable on KAIST and all elsewhere; `intervals` to whether there
    are several results. `false_alarms` is the rate per frame to give a threshold for. Models keep their
    scores from `threshold` up.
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
    detections, notes = {}, []
    for name, source in results.items():
        if isinstance(source, str | Path):
            source, doubted = _read(
                Path(source), dataset, others, None if category is None else str(category)
            )
            for note in (f"{name}: {doubt}" for doubt in doubted):
                log.warning("note: %s", note)
                notes.append(note)
        detections[name] = source

    models = [model] if isinstance(model, str) or not isinstance(model, Sequence) else list(model)
    for each in models or ([] if detections else ["default"]):
        from warmsight.detection.detector import Detector  # scoring files needs no runtime
        from warmsight.evaluation.model_runs import run_model

        detector = each if isinstance(each, Detector) else Detector(each, threads=threads, device=device)
        name = str(each) if isinstance(each, str | Path) else detector.model.name
        detections[_unused(name, detections)] = run_model(detector, dataset.samples, threshold)

    intervals = len(detections) > 1 if intervals is None else intervals
    comparison = compare(
        dataset.samples, detections, protocol, intervals=intervals, false_alarms=false_alarms
    )
    return replace(comparison, notes=notes, split=dataset.split)


def _read(
    path: Path, dataset: Dataset, others: Others, category: str | None
) -> tuple[list[Detections], list[str]]:
    file = read_results(path, category)
    placed = place(file, dataset, others)
    notes = [*placed.notes, *doubts.empty_conditions(dataset.samples, placed.detections)]
    notes += doubts.few_frames(dataset.samples, placed.detections)
    if placed.order:
        notes += doubts.misnumbering(dataset.samples, placed.detections, placed.order)
    if file.format in ("jsonl", "csv"):
        notes += doubts.high_cut(placed.detections)
    return placed.detections, notes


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
