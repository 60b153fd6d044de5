"""Between networks and the model format."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
from timm.layers import Mlp
from torch import nn

from warmsight.errors import UsageError
from warmsight.files import exclusive, write_atomically
from warmsight.models.manifest import DataCredit, DetectorStage, LearnedSaliencyStage, Manifest
from warmsight.models.model import ONNX_METADATA_KEY, Model, load_model
from warmsight.networks.joint import JointNetwork
from warmsight.training.export.int8_calibrated import calibration_frames, quantise
from warmsight.training.export.int8_linear import quantise_linear
from warmsight.training.export.tracing import check_graph, trace_graph
from warmsight.training.in_memory_model import in_memory_model
from warmsight.training.task import Task
from warmsight.training.tasks import TASKS, parse_stored_recipe
from warmsight.training.training_sets import load_training_sets
from warmsight.training.weights import last_stage, load_weights, serialise

log = logging.getLogger(__name__)

THRESHOLD_RANGE = (0.25, 0.95)  # easy validation frames must not open the door to every false alarm


def package(
    task: Task[Any],
    network: nn.Module,
    figures: dict[str, float],
    data: list[DataCredit],
    start: Model | None,
) -> Model:
    """A freshly trained network as a model. It keeps the credits of the model that it started from."""
    live, stage = in_memory_model(task, network), task.stage()
    graph = trace_graph(task, network)
    check_graph(task, network, graph)
    earlier = start.manifest if start else live.manifest
    threshold = min(max(figures.get("threshold", earlier.threshold), THRESHOLD_RANGE[0]), THRESHOLD_RANGE[1])
    data = list(dict.fromkeys([*earlier.data, *live.manifest.data, *data]))
    manifest = live.manifest.model_copy(update={"threshold": threshold, "validation": figures, "data": data})
    return _with_files(
        live, manifest, {stage.graph: graph, str(stage.weights): serialise(network.state_dict())}
    )


def export(
    model: str | Path | Model,
    out: str | Path,
    *,
    precision: str | None = None,
    calibrate: Sequence[str | Path] = (),
    person: str | None = None,
) -> Model:
    """Check a model against PyTorch, and write it as one file.

    Args:
        model: A shipped name, a training run's folder, or a model.
        out: A new file: a single graph if it ends in `.onnx`, else a ZIP archive.
        precision: `fp32` or `int8` to rebuild the graph; None keeps it.
        calibrate: Data sets whose training frames give the ranges for `int8`. A network of linear layers,
            such as `accurate`, needs none.
        person: The class that means a person in those data sets.

    Returns:
        The model as read back from `out`.
    """
    model, out = load_model(model), Path(out)
    as_graph = out.suffix.lower() == ".onnx"
    if (
        as_graph
        and isinstance(model.manifest.stages.saliency, LearnedSaliencyStage)
        and model.manifest.stages.detector
    ):
        raise UsageError(f"{model.name} has two graphs, which one .onnx file cannot hold; export it as .zip")
    with exclusive(out):
        if out.exists():
            raise UsageError(f"{out} exists already; remove it, or choose another --out")
        model = rebuild(model, precision, calibrate, person)
        if as_graph:
            write_atomically(out, _graph_with_manifest(model))
        else:
            model.save_archive(out)
    return load_model(out)


def rebuild(
    model: Model, precision: str | None, calibrate: Sequence[str | Path], person: str | None = None
) -> Model:
    """The model with its last graph in this precision (None keeps the graph), checked against PyTorch."""
    recipe = parse_stored_recipe(model.manifest.recipe, f"of {model.name}")
    task, stage = TASKS[recipe.network](recipe), last_stage(model)
    network = task.build_network(pretrained=False)
    load_weights(network, model)
    has_perceptrons = any(
        isinstance(layer, Mlp) and isinstance(layer.fc1, nn.Linear) for layer in network.modules()
    )
    if bool(calibrate) != (precision == "int8") and (calibrate or not has_perceptrons):
        raise UsageError("--precision int8 and --calibrate DATASET go together")

    files, weights = {}, stage.weights
    if precision is None:
        graph = model.read(stage.graph)
    elif precision == "fp32":
        graph = trace_graph(task, network)
        if weights == stage.graph:
            weights = f"{Path(stage.graph).stem}.safetensors"
            files[weights] = serialise(network.state_dict())
    elif not isinstance(stage, DetectorStage) or (recipe.network, stage.input) != ("joint", "thermal"):
        raise UsageError("only the joint network on thermal frames can be exported in int8")
    elif has_perceptrons:
        graph, weights = quantise_linear(trace_graph(task, network, fold=False)), stage.graph
    else:
        frames = calibration_frames(load_training_sets(calibrate, recipe, person), stage.resize)
        graph = quantise(trace_graph(task, network), frames, _hidden_convolutions(network))
    if precision and isinstance(stage, DetectorStage):
        model = with_stage(model, precision=precision, weights=weights)
    check_graph(task, network, graph, getattr(last_stage(model), "precision", "fp32"))
    log.info("the graph agrees with PyTorch on generated frames and on an empty one")
    return _with_files(model, model.manifest, files | {stage.graph: graph})


def _hidden_convolutions(network: nn.Module) -> int:
    """How many there are before the heads that give scores and boxes, by PyTorch's own count."""
    assert isinstance(network, JointNetwork)
    heads = len(network.score_heads) + len(network.box_heads)
    return sum(isinstance(layer, nn.Conv2d) for layer in network.modules()) - heads


def _graph_with_manifest(model: Model) -> bytes:
    stage = last_stage(model)
    graph = onnx.load_from_string(model.read(stage.graph))
    manifest = (model if stage.weights == stage.graph else with_stage(model, weights=None)).manifest
    onnx.helper.set_model_props(graph, {ONNX_METADATA_KEY: manifest.model_dump_json()})
    return graph.SerializeToString()


def with_stage(model: Model, **changes: Any) -> Model:
    stages = model.manifest.stages
    stage = {"detector" if stages.detector else "saliency": last_stage(model).model_copy(update=changes)}
    return Model(
        model.name, model.manifest.model_copy(update={"stages": stages.model_copy(update=stage)}), model.read
    )


def _with_files(model: Model, manifest: Manifest, files: dict[str, bytes]) -> Model:
    return Model(model.name, manifest, lambda name: files[name] if name in files else model.read(name))
