"""Each step's batch, for this process."""

import os
from typing import Any

import numpy as np
from accelerate import Accelerator
from torch.utils.data import DataLoader, Dataset

from warmsight.errors import WarmsightError
from warmsight.runtime import available_cores
from warmsight.training.task import Task

MOST_WORKERS = 12


class Batches(Dataset[Any]):
    """A step's examples follow from the seed alone, and the processes share them out."""

    def __init__(self, task: Task[Any], process: int = 0) -> None:
        self.task, self.process = task, process

    def __getitem__(self, step: int) -> tuple[list[str], Any] | WarmsightError:
        slots = range(self.process, self.task.batch_size(step), self.task.processes)
        seed = self.task.recipe.seed
        try:
            made = [
                self.task.example(step, slot, np.random.default_rng([seed, step, slot])) for slot in slots
            ]
        except WarmsightError as error:
            return error  # raised in a worker, it would come back wrapped in a traceback
        return [name for name, _ in made], self.task.collate([example for _, example in made])


def load_batches(task: Task[Any], first_step: int, accelerator: Accelerator) -> DataLoader[Any]:
    """On a CPU the network needs every core; beside a GPU, workers make the batches."""
    on_cpu = accelerator.device.type == "cpu"
    cores = available_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    workers = 0 if on_cpu else min(cores, MOST_WORKERS)
    return DataLoader(
        Batches(task, accelerator.process_index),
        batch_size=None,
        sampler=range(first_step, task.steps),
        collate_fn=_as_it_is,
        num_workers=workers,
        pin_memory=accelerator.device.type == "cuda",
    )


def _as_it_is(batch: Any) -> Any:
    return batch
