"""A network in memory, dressed as a model, so that it is scored by the code that will run its export."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from warmsight.models.manifest import DetectorStage, Manifest, Stages
from warmsight.models.model import Model
from warmsight.runtime import Graph
from warmsight.training.task import Task


class TorchGraph(Graph):
    def __init__(self, task: Task[Any], network: nn.Module) -> None:
        self.module = task.graph(network).eval()
        self.outputs = task.graph_outputs

    @torch.no_grad()
    def run(self, batch: np.ndarray) -> list[np.ndarray]:
        frame = torch.tensor(batch, device=next(self.module.parameters()).device)
        return [output.cpu().numpy() for output in self.module(frame)]


@dataclass(frozen=True)
class InMemoryModel(Model):
    live: dict[str, Graph]

    def open_graph(self, file_name: str, *, threads: int | None = None, device: str = "cpu") -> Graph:
        return self.live.get(file_name) or super().open_graph(file_name, threads=threads, device=device)


def in_memory_model(task: Task[Any], network: nn.Module) -> InMemoryModel:
    """The task's whole model, with `network` in place of its graph."""
    stage = task.stage()
    earlier, holder = task.earlier_stage()
    stages = (
        Stages(saliency=earlier, detector=stage)
        if isinstance(stage, DetectorStage)
        else Stages(saliency=stage)
    )
    recipe = task.recipe.model_dump(mode="json")
    if holder:  # a model is passed on, and should not tell where its maker keeps files
        recipe["saliency_from"] = Path(holder.name).name
    manifest = Manifest(stages=stages, recipe=recipe, data=holder.manifest.data if holder else [])
    no_files: dict[str, bytes] = {}
    read = holder.read if holder else no_files.__getitem__
    return InMemoryModel(task.recipe.network, manifest, read, {stage.graph: TorchGraph(task, network)})
