"""Scoring a model on the frames that were kept back from training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from accelerate import PartialState
from accelerate.utils import gather_object

from warmsight.datasets import read_frame
from warmsight.detection.detections import Detections
from warmsight.detection.detector import Detector
from warmsight.evaluation.saliency_scores import SaliencyScores, score_saliency
from warmsight.evaluation.scoring import score
from warmsight.models.model import Model
from warmsight.saliency.pipeline import SaliencyMaker
from warmsight.training.training_sets import TrainingSet

LOWEST_SCORE = 0.02
FEWEST_FRAMES_FOR_THRESHOLD = 30  # on fewer, a few false alarms would decide it


def validate(
    model: Model, training_sets: Sequence[TrainingSet], false_alarms_per_frame: float
) -> dict[str, float]:
    """Pooled figures, and AP50 for each data set. Processes share the frames out, and all get the result."""
    samples = [sample for dataset in training_sets for sample in dataset.validation]
    if model.manifest.stages.detector is None:
        maker = SaliencyMaker(model, crf=False)
        masked = [(sample, sample.read_mask) for sample in samples if sample.read_mask is not None]
        pairs = ((maker(read_frame(sample)), read_mask()) for sample, read_mask in _my_share(masked))
        maps = SaliencyScores(np.concatenate(gather_object([score_saliency(pairs).histograms])))
        return _defined({"f_beta": maps.f_beta, "mae": maps.mae})

    detector = Detector(model)
    mine = (detector.find(read_frame(sample), LOWEST_SCORE) for sample in _my_share(samples))
    found = gather_object([Detections(people.xyxy, people.scores) for people in mine])
    pooled = score(samples, found)
    figures = {"ap50": pooled.ap50, "lamr": pooled.lamr}
    if len(samples) >= FEWEST_FRAMES_FOR_THRESHOLD:
        figures["threshold"] = pooled.threshold_at(false_alarms_per_frame, on_nobody=True)
    for dataset in training_sets if len(training_sets) > 1 else ():
        own, found = found[: len(dataset.validation)], found[len(dataset.validation) :]
        figures[f"{dataset.name}/ap50"] = score(dataset.validation, own).ap50
    return _defined(figures)


def _my_share(items: list[Any]) -> list[Any]:
    state = PartialState()
    start, end = (len(items) * (state.process_index + edge) // state.num_processes for edge in (0, 1))
    return items[start:end]


def _defined(figures: dict[str, float | None]) -> dict[str, float]:
    return {name: round(float(value), 4) for name, value in figures.items() if value is not None}
