"""How much time and disk a study will take, measured before it starts."""

import logging
import math
import shutil
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from accelerate.utils import send_to_device

from warmsight.datasets import Dataset, Sample
from warmsight.datasets.pixels import read_frame
from warmsight.detection.detector import Detector
from warmsight.saliency.map_lookup import MapReader
from warmsight.saliency.pipeline import SaliencyMaker
from warmsight.study.devices import training_device
from warmsight.study.stages import Cost
from warmsight.training.hardware import best_precision, keep_freed_memory
from warmsight.training.in_memory_model import in_memory_model
from warmsight.training.recipe import Recipe
from warmsight.training.tasks import TASKS
from warmsight.training.training_sets import TrainingSet

log = logging.getLogger(__name__)

SLOW_SECONDS = 3.0  # on a CPU, work that takes longer is timed only once
REPEATS = 5
TIMED_MAPS = 5
LEARNED_MAP_BYTES_PER_PIXEL = 0.05  # as PNG; such maps are mostly black
MODEL_COPIES = 2  # of the weights: the graph, and those to train on from


class NetworkCost(NamedTuple):
    step_seconds: float
    frame_seconds: float
    run_bytes: int  # its checkpoint and its model

    def of_training(self, recipe: Recipe, dataset: Dataset) -> Cost:
        """For a run of this recipe, which may have another length than the one that was timed."""
        task = TASKS[recipe.network](recipe, [TrainingSet("", list(dataset), [])])
        return Cost(self.step_seconds * task.steps, self.run_bytes)

    def of_maps(self, samples: Sequence[Sample]) -> Cost:
        """For making and storing these frames' maps."""
        pixels = sum(math.prod(sample.size) for sample in samples)
        return Cost(self.frame_seconds * len(samples), LEARNED_MAP_BYTES_PER_PIXEL * pixels)


def measure_network(recipe: Recipe, dataset: Dataset) -> NetworkCost:
    """Time a training step and a frame. Any pretrained weights are fetched here, not hours later."""
    keep_freed_memory()
    device, task = training_device(), TASKS[recipe.network](recipe, [TrainingSet("", list(dataset), [])])
    network = task.build_network(recipe.pretrained).to(device)
    optimiser = task.optimiser(network)
    precision = best_precision() if recipe.mixed_precision == "auto" else recipe.mixed_precision
    half = torch.float16 if precision == "fp16" else torch.bfloat16

    def step(size: int) -> None:
        examples = [task.example(0, slot, np.random.default_rng(slot))[1] for slot in range(size)]
        with torch.autocast(device.type, half, enabled=precision != "no"):
            losses = task.losses(network, send_to_device(task.collate(examples), device))
        torch.stack(list(losses.values())).sum().backward()
        optimiser.step()
        optimiser.zero_grad()
        next(network.parameters()).sum().item()  # waits for a GPU

    step_seconds = seconds_for(lambda: step(1), repeats=1) * recipe.batch_size
    if device.type != "cpu" or step_seconds < SLOW_SECONDS * recipe.batch_size:
        step_seconds = seconds_for(lambda: step(recipe.batch_size))
    model, grey = in_memory_model(task, network), read_frame(dataset.samples[0])
    run = Detector(model).find if model.manifest.stages.detector else SaliencyMaker(model)

    copies = MODEL_COPIES + (2 if recipe.average_decay else 1)
    moments = (value for state in optimiser.state.values() for value in state.values())
    run_bytes = copies * _size(network.state_dict().values()) + _size(moments)
    return NetworkCost(step_seconds, seconds_for(lambda: run(grey)), run_bytes)


def measure_maps(make: MapReader, samples: Sequence[Sample]) -> Cost:
    """Make a few of these frames' maps, and scale their time and size to all."""
    few = samples[:: max(len(samples) // TIMED_MAPS, 1)]
    start = time.perf_counter()
    size = sum(cv2.imencode(".png", make(sample))[1].nbytes for sample in few)
    factor = len(samples) / len(few)
    return Cost(factor * (time.perf_counter() - start), factor * size)


def seconds_for(work: Callable[[], object], repeats: int = REPEATS) -> float:
    """The median time of a few calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        if sum(times) > SLOW_SECONDS and training_device().type == "cpu":
            break
    return float(np.median(times[1:] or times))  # the first also warms up


def announce(costs: Sequence[Cost], stage_count: int, folder: Path) -> None:
    """Log what the waiting stages will take, and warn if the folder's disk has less room."""
    seconds, disk_bytes = np.sum(costs, axis=0)
    device = "CPU" if training_device().type == "cpu" else "GPU"
    log.info(
        "expected time: about %s on this %s, and about %s of disk, for %d of the %d stages",
        *(duration_text(seconds), device, _size_text(disk_bytes), len(costs), stage_count),
    )
    if (free := shutil.disk_usage(folder).free) < disk_bytes:
        log.warning(
            "warning: only %s is free for %s; the study will stop when it is full", _size_text(free), folder
        )


def duration_text(seconds: float) -> str:
    """In minutes, hours or days, whichever reads best."""
    if seconds < 3 * 3600:
        return f"{math.ceil(seconds / 60)} min"
    return f"{seconds / 3600:.0f} hours" if seconds < 3 * 86400 else f"{seconds / 86400:.0f} days"


def _size_text(size: float) -> str:
    return f"{math.ceil(size / 1e6)} MB" if size < 1e9 else f"{size / 1e9:.1f} GB"


def _size(tensors: Iterable[object]) -> int:
    return sum(tensor.nbytes for tensor in tensors if isinstance(tensor, torch.Tensor))
