"""Running the study's models on the device that trained them."""

import torch

from warmsight.models.model import Model
from warmsight.runtime import Graph
from warmsight.training.in_memory_model import InMemoryModel, TorchGraph
from warmsight.training.tasks import TASKS, parse_stored_recipe
from warmsight.training.weights import load_weights


def training_device() -> torch.device:
    """The GPU that PyTorch sees, or else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def in_torch(model: Model) -> Model:
    """The model with PyTorch in place of its last graph."""
    recipe = parse_stored_recipe(model.manifest.recipe, f"of {model.name}")
    task = TASKS[recipe.network](recipe)
    network = task.build_network(pretrained=False)
    load_weights(network, model)
    graphs: dict[str, Graph] = {task.stage().graph: TorchGraph(task, network.to(training_device()))}
    return InMemoryModel(model.name, model.manifest, model.read, graphs)


def on_training_device(model: Model) -> Model:
    """The usual ONNX Runtime has no GPU support, so on a GPU the model runs in PyTorch."""
    return model if training_device().type == "cpu" else in_torch(model)
