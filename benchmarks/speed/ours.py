"""The Python calls that are timed. Each imports only what it needs, so that its memory is its own."""

from collections import deque
from collections.abc import Callable
from itertools import count, cycle

import numpy as np

import warmsight

Timed = Callable[[], object]


def over_frames(call: Callable[[np.ndarray], object], frames: str = "grey.npy") -> Timed:
    each = cycle(np.load(frames))
    return lambda: call(next(each))


def detect(model: str, frames: str) -> Timed:
    return over_frames(warmsight.Detector(model), frames)


def network(model: str, precision: str) -> Timed:
    from warmsight.models.model import load_model

    looks = load_model(model).manifest.stages.detector.scaled(np.load("grey.npy")[0])
    graph = load_model(f"{precision}.onnx").open_graph("detector.onnx")
    return lambda: [graph(look) for look in looks]


def stream(video: str) -> Timed:
    detector = warmsight.Detector("fast")
    return lambda: deque(detector.stream(video, track=True), maxlen=0)


def camera(frames: str, way: str) -> Timed:
    detector, clip = warmsight.Detector(), np.load(frames)
    return lambda: deque(detector.stream(clip, motion=way == "motion"), maxlen=0)


def saliency(method: str) -> Timed:
    from warmsight.saliency.pipeline import SaliencyMaker

    return over_frames(SaliencyMaker(method))


def crf() -> Timed:
    from warmsight.saliency.crf import DenseCrf
    from warmsight.saliency.pipeline import SaliencyMaker

    frame = np.load("grey.npy")[0]
    coarse = SaliencyMaker("fast")(frame)
    return lambda: DenseCrf()(frame, coarse)


def score(labels: str, results: str, copies: str) -> Timed:
    from pathlib import Path

    from warmsight.evaluation.comparison import compare
    from warmsight.evaluation.result_loading import load_results

    dataset = warmsight.load_dataset(labels, "test")
    found = load_results(Path(results), dataset)[0] * int(copies)
    samples = list(dataset) * int(copies)
    return lambda: compare(samples, {"result": found}, "reasonable", intervals=False).as_dict()


def pycocotools(labels: str, results: str) -> Timed:
    """Cut down to the one area range and detection limit that `score` covers."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth = COCO(labels)
    for box in truth.anns.values():
        box.update(area=box["bbox"][2] * box["bbox"][3], iscrowd=box["ignore"])
    found = truth.loadRes(results)

    def run() -> None:
        scorer = COCOeval(truth, found, "bbox")
        scorer.params.catIds, scorer.params.maxDets = [1], [100]
        scorer.params.areaRng = scorer.params.areaRng[:1]
        scorer.evaluate()
        scorer.accumulate()

    return run


def load(dataset: str, split: str | None = None) -> Timed:
    return lambda: warmsight.load_dataset(dataset, split)


def training(dataset: str, part: str) -> Timed:
    """A step of the `joint` recipe, or only its data, once every frame has been read."""
    import torch

    from warmsight.training.batches import Batches
    from warmsight.training.hardware import best_precision, keep_freed_memory
    from warmsight.training.tasks import load_recipe
    from warmsight.training.tasks.joint import JointTask
    from warmsight.training.training_sets import load_training_sets

    keep_freed_memory()
    recipe = load_recipe("joint")
    task = JointTask(recipe, load_training_sets([dataset], recipe))
    batches, steps = Batches(task), count()
    for _ in range(200):
        batches[next(steps)]
    network = task.build_network(pretrained=False)
    optimiser = task.optimiser(network)

    def step() -> None:
        _, (frames, targets) = batches[next(steps)]
        if part == "step":
            forward = torch.autocast("cpu", enabled=best_precision() == "bf16")(network)
            sum(task.losses(forward, (frames, targets)).values()).backward()
            optimiser.step()
            optimiser.zero_grad()

    return step
