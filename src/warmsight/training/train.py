"""From data sets and a recipe to a run folder that holds a model."""

import hashlib
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from torch import nn

from warmsight.datasets import Dataset
from warmsight.datasets.dataset import Sample
from warmsight.datasets.fingerprints import joined_fingerprints
from warmsight.errors import UsageError
from warmsight.files import exclusive
from warmsight.models.manifest import DataCredit, LearnedSaliencyStage
from warmsight.models.model import Model, load_model
from warmsight.training.export.packaging import package
from warmsight.training.hardware import best_precision, keep_freed_memory
from warmsight.training.inputs import DetectorTask
from warmsight.training.loop import fit
from warmsight.training.recipe import DetectorRecipe, Recipe
from warmsight.training.run import Run
from warmsight.training.task import Task
from warmsight.training.tasks import TASKS, inherit, load_recipe
from warmsight.training.training_sets import TrainingSet, check_names, load_training_sets
from warmsight.training.validation import FEWEST_FRAMES_FOR_THRESHOLD
from warmsight.training.weights import load_weights

log = logging.getLogger(__name__)


def train(
    datasets: Sequence[str | Path | Dataset],
    recipe: str | Path | Recipe,
    out: str | Path,
    *,
    start_from: str | Path | Model | None = None,
    resume: bool = False,
    person: str | None = None,
    images: str | Path | None = None,
    stored_maps: Callable[[Sample], np.ndarray] | None = None,
    threads: int | None = None,
) -> Model:
    """Train a network, as the `train` command does.

    Args:
        datasets: Folders, label files or loaded data sets. Only their training frames are used.
        recipe: A shipped recipe's name, a YAML file, or the result of `load_recipe`.
        out: The run's folder, for checkpoints, curves and the model.
        start_from: A model whose weights to start from, such as `default`.
        resume: Go on from the checkpoint in `out`, if there is one.
        person: The class that means a person, where its name does not show it.
        images: The folder of the frames, if they lie apart from their labels.
        stored_maps: Gives a frame's (H, W) map from the recipe's `saliency_from`, if it is made already.
        threads: PyTorch's threads for this process; all cores by default.

    Returns:
        The trained model, which `Detector` takes. It is also saved in `out`.
    """
    recipe, run = load_recipe(recipe), Run(Path(out))
    if threads is not None:
        torch.set_num_threads(threads)
    writes = os.environ.get("RANK", "0") == "0"  # the first of a job's processes
    with exclusive(run.folder) if writes else nullcontext():
        stored = run.stored_plan(resume)
        start = None if start_from is None else load_model(start_from)
        recipe = recipe if stored is None else _as_it_began(recipe, stored)
        recipe = recipe if start is None else inherit(recipe, start)
        training_sets = load_training_sets(datasets, recipe, person, images, run.model_labels)
        task = TASKS[recipe.network](recipe, training_sets)
        if isinstance(task, DetectorTask):
            task.stored_maps = stored_maps
        return _train(task, run, start, resume)


def _as_it_began(recipe: Recipe, stored: dict[str, Any]) -> Recipe:
    """A run keeps its network's shape, also if a default or the shipped model has changed since."""
    if stored["network"] != recipe.network:
        return recipe
    unstated = set(recipe.inherited) - recipe.model_fields_set - set(DetectorRecipe.inherited)
    return load_recipe(recipe, {key: stored[key] for key in unstated})


def _train(task: Task[Any], run: Run, start: Model | None, resume: bool) -> Model:
    recipe = task.recipe
    if not run.plan.exists():  # a run that has begun goes on as it began
        check_names(recipe, task.training_sets)
    if not task.samples:
        raise UsageError(f"none of these frames can train {recipe.network}")
    if recipe.start_share and start is None:
        raise UsageError("start_share needs a model to start from; give --from")
    plan = {
        **recipe.model_dump(mode="json"),
        "data": _describe(task.training_sets),
        "from": start and start.name,
    }
    earlier, holder = task.earlier_stage()
    if holder and isinstance(earlier, LearnedSaliencyStage):  # the same model, wherever it now lies
        plan["saliency_from"] = hashlib.sha256(holder.read(earlier.graph)).hexdigest()[:16]
    run.check(plan, resume)
    if run.finished:
        log.info("%s is finished already", run.folder)
        return load_model(run.folder)

    keep_freed_memory()
    AcceleratorState._reset_state()  # or a second run in this process could not choose its own precision
    accelerator = Accelerator(
        mixed_precision=best_precision() if recipe.mixed_precision == "auto" else recipe.mixed_precision,
        cpu=not torch.accelerator.is_available(),
    )
    task.processes = accelerator.num_processes
    network = _first_network(task, start, fresh=not run.checkpoint.exists())
    task.prepare()
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        run.begin(plan)
        for dataset in task.training_sets:
            log.info(
                "%s: %d frames to train on, %d to validate on",
                dataset.name,
                len(dataset.train),
                len(dataset.validation),
            )
        log.info("training on %s, mixed precision: %s", accelerator.device.type, accelerator.mixed_precision)

    network, figures = fit(task, network, run, accelerator, start)
    if accelerator.is_main_process:
        credits = [
            DataCredit(
                name=dataset.name,
                frames=len(dataset.train),
                terms=dataset.entry.terms,
                fingerprints=joined_fingerprints(dataset.train),
            )
            for dataset in task.training_sets
        ]
        model = package(task, network, figures, credits, start)
        model.save_folder(run.model)
        held = sum(len(dataset.validation) for dataset in task.training_sets)
        if model.manifest.stages.detector and held < FEWEST_FRAMES_FOR_THRESHOLD:
            log.info(
                "%d frames were kept back, too few to set a threshold, which takes %d; it stays at %g",
                *(held, FEWEST_FRAMES_FOR_THRESHOLD, model.manifest.threshold),
            )
        log.info("the model is ready: --model %s", run.folder)
    accelerator.wait_for_everyone()
    return load_model(run.folder)


def _first_network(task: Task[Any], start: Model | None, fresh: bool) -> nn.Module:
    torch.manual_seed(task.recipe.seed)
    network = task.build_network(pretrained=task.recipe.pretrained and start is None and fresh)
    if start is not None and fresh:
        load_weights(network, start)
    return network


def _describe(training_sets: Sequence[TrainingSet]) -> list[dict[str, Any]]:
    """Enough to tell that a resumed run has the same frames and labels, wherever they now lie."""
    described = []
    for dataset in training_sets:
        labels = hashlib.sha256()
        for sample in dataset.train:
            labels.update(f"{sample.name} {sample.read_mask is None}".encode(errors="surrogateescape"))
            labels.update(sample.boxes.tobytes() + sample.ignore.tobytes())
        described.append(
            {"name": dataset.name, "frames": len(dataset.train), "labels": labels.hexdigest()[:16]}
        )
    return described
