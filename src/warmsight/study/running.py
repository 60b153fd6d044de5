"""Running the study's models on the device that trained them, and timing a network before it is trained."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from accelerate.utils import send_to_device

from warmsight.datasets import Dataset
from warmsight.detection.detector import Detector
from warmsight.models.model import Model
from warmsight.runtime import Graph
from warmsight.saliency.pipeline import SaliencyMaker
from warmsight.training.hardware import best_precision, keep_freed_memory
from warmsight.training.in_memory_model import InMemoryModel, TorchGraph, in_memory_model
from warmsight.training.inputs import read_frame
from warmsight.training.recipe import Recipe
from warmsight.training.tasks import TASKS, parse_recipe
from warmsight.training.training_sets import TrainingSet
from warmsight.training.weights import load_weights

SLOW = 3.0  # seconds; on a CPU, work that takes longer is timed only once
REPEATS = 5


def training_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def in_torch(model: Model, *earlier: Model) -> Model:
    """The model with PyTorch in place of its graphs, since the usual ONNX Runtime has no GPU support.

    `earlier` is the model that its saliency stage came from.
    """
    graphs: dict[str, Graph] = {}
    for part in (model, *earlier):
        recipe = parse_recipe(part.manifest.recipe, f"of {part.name}")
        task = TASKS[recipe.network](recipe)
        network = task.build_network(pretrained=False)
        load_weights(network, part)
        graphs[task.stage().graph] = TorchGraph(task, network.to(training_device()))
    return InMemoryModel(model.name, model.manifest, model.read, graphs)


def for_this_machine(model: Model, *earlier: Model) -> Model:
    return model if training_device().type == "cpu" else in_torch(model, *earlier)


@dataclass(frozen=True)
class Cost:
    """In seconds."""

    training: float
    frame: float


def measure_cost(recipe: Recipe, dataset: Dataset) -> Cost:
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

    each_step = seconds_for(lambda: step(1), repeats=1) * recipe.batch_size
    if device.type != "cpu" or each_step < SLOW * recipe.batch_size:
        each_step = seconds_for(lambda: step(recipe.batch_size))
    model, grey = in_memory_model(task, network), read_frame(dataset.samples[0])
    run = Detector(model).find if model.manifest.stages.detector else SaliencyMaker(model)
    return Cost(each_step * task.steps, seconds_for(lambda: run(grey)))


def seconds_for(work: Callable[[], object], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
        if sum(times) > SLOW and training_device().type == "cpu":
            break
    return float(np.median(times[1:] or times))  # the first also warms up
