"""Turning a network into an ONNX graph, and checking that the two agree."""

import io
import warnings
from typing import Any

import numpy as np
import torch
from torch import nn

from warmsight.boxes import iou_matrix
from warmsight.errors import WarmsightError
from warmsight.frames.generated_scene import generate_scene
from warmsight.models.manifest import LearnedSaliencyStage
from warmsight.runtime import Graph
from warmsight.training.in_memory_model import TorchGraph
from warmsight.training.task import Task

OPSET = 17
CHECK_SIZES = ((320, 256), (213, 171))  # the second fits no stride
TOLERANCE = {"fp32": 0.005, "int8": 0.25}  # on scores and saliency, which run from 0 to 1
AXES = {
    "boxes": {0: "candidates"},
    "scores": {0: "candidates"},
    "saliency": {0: "map_height", 1: "map_width"},
}


def trace_graph(task: Task[Any], network: nn.Module, fold: bool = True) -> bytes:
    """The graph takes any frame size, unless its stage has a fixed one.

    Without `fold`, batch norms stay layers of their own, and each weight keeps its name.
    """
    frame = torch.from_numpy(_check_frames(task)[0][None])
    axes = {name: AXES[name] for name in task.graph_outputs}
    if _fixed_size(task) is None:
        axes["frame"] = {2: "height", 3: "width"}
    graph = io.BytesIO()
    with (
        warnings.catch_warnings(action="ignore"),
        torch.no_grad(),
    ):  # `check_graph` tests what tracing warns of
        torch.onnx.export(
            task.graph(network).cpu().eval(),
            (frame,),
            graph,  # type: ignore[arg-type]
            input_names=["frame"],
            output_names=task.graph_outputs,
            dynamic_axes=axes,
            opset_version=OPSET,
            do_constant_folding=fold,
            keep_initializers_as_inputs=False,
            dynamo=False,
        )
    return graph.getvalue()


def check_graph(task: Task[Any], network: nn.Module, graph: bytes, precision: str = "fp32") -> None:
    """Run ONNX Runtime and PyTorch on two sizes of a generated scene and on an empty frame."""
    exported, original = Graph(graph, "the exported graph"), TorchGraph(task, network)
    for frame in _check_frames(task):
        gap = _gap(original(frame), exported(frame))
        if not gap <= TOLERANCE[precision]:
            size = f"{frame.shape[2]}×{frame.shape[1]}"
            raise WarmsightError(f"the exported graph differs from PyTorch by {gap:.3g} on a {size} frame")


def _gap(expected: dict[str, np.ndarray], got: dict[str, np.ndarray]) -> float:
    gaps = [0.0]
    if "saliency" in expected:
        if expected["saliency"].shape != got["saliency"].shape:
            return np.inf
        gaps.append(np.quantile(np.abs(expected["saliency"] - got["saliency"]), 0.99))
    if "boxes" in expected and len(expected["boxes"]):
        # Candidates may come in another order, so each of the best is compared with its closest twin.
        best = np.argsort(-expected["scores"])[:10]
        by_box = (1 - iou_matrix(expected["boxes"][best], got["boxes"])) * expected["scores"][best, None]
        by_score = np.abs(expected["scores"][best, None] - got["scores"])
        gaps.append(np.median(np.maximum(by_box, by_score).min(axis=1, initial=1)))
    return float(np.max(gaps))


def _fixed_size(task: Task[Any]) -> tuple[int, int] | None:
    stage = task.stage()
    return stage.size if isinstance(stage, LearnedSaliencyStage) else None


def _check_frames(task: Task[Any]) -> list[np.ndarray]:
    fixed = _fixed_size(task)
    frames = [generate_scene(*size)[0] for size in ([fixed] if fixed else CHECK_SIZES)]
    return [np.stack([frame] * task.channels) for frame in (*frames, np.zeros_like(frames[0]))]
