"""From a prepared frame to its saliency map, and from both to what a detector reads."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from warmsight.errors import UsageError
from warmsight.frames.reading import ASSUMED_RATE, Frame
from warmsight.models.manifest import LearnedSaliencyStage, Stages, StaticSaliencyStage
from warmsight.models.model import SHIPPED_NAMES, Model, load_model
from warmsight.runtime import Graph
from warmsight.saliency.alignment import shrink
from warmsight.saliency.crf import DenseCrf
from warmsight.saliency.fusion import fit_map, fuse, to_8_bit
from warmsight.saliency.motion import RunningBackground
from warmsight.saliency.static import STATIC_METHODS, static_saliency
from warmsight.saliency.supplied_maps import MapFunction, ModelWithMaps

InputKind = Literal["thermal", "saliency", "fused"]

MOTION = "motion"
MAX_NETWORK_PIXELS = 2**21  # a larger frame is shrunk for the network, whose memory grows with it


class SaliencyMaker:
    """Makes saliency maps. One maker may serve several threads.

    Args:
        model_or_method: A static method, or a model that has a saliency stage or a saliency head.
        threads: How many threads a network uses. The default is all cores.
        device: As for `Detector`.
        crf: Turns the dense CRF on or off. The default leaves that to the model.

    Examples:
        >>> from warmsight.frames.generated_scene import generate_scene
        >>> frame, _ = generate_scene()
        >>> SaliencyMaker("fine-grained")(frame).shape
        (512, 640)
    """

    def __init__(
        self,
        model_or_method: str | Path | Model,
        *,
        threads: int | None = None,
        device: str = "cpu",
        crf: bool | None = None,
    ) -> None:
        self._crf = bool(crf)
        self._make: MapFunction
        if isinstance(model_or_method, ModelWithMaps):
            self._make = partial(_from_function, make_map=model_or_method.make_map)
            return
        if isinstance(model_or_method, str):
            if model_or_method in STATIC_METHODS:
                self._make = partial(static_saliency, method=model_or_method)
                return
            _require_model(model_or_method)

        model = load_model(model_or_method)
        stage = model.manifest.stages.saliency
        if isinstance(stage, StaticSaliencyStage):
            self._make = partial(static_saliency, method=stage.method)
            return
        if stage is None:
            stage, self._graph = _open_saliency_head(model, threads, device)
        else:
            self._graph = model.open_graph(stage.graph, threads=threads, device=device)
        self._make = partial(self._from_graph, stage=stage)
        self._crf = stage.crf if crf is None else crf

    def __call__(self, grey: np.ndarray) -> np.ndarray:
        """The (H, W) float32 map, from 0 to 1, of a prepared frame: (H, W) uint8, white-hot."""
        saliency = self._make(grey)
        return DenseCrf()(grey, saliency) if self._crf else saliency

    def _from_graph(self, grey: np.ndarray, stage: LearnedSaliencyStage) -> np.ndarray:
        if stage.resize:
            saliency = self._graph(_within_limit(stage.resize.apply(grey)))["saliency"]
            return cv2.resize(saliency, grey.shape[::-1])
        seen = _within_limit(grey) if stage.size is None else squeeze_to(grey, stage.size)
        saliency = self._graph(seen)["saliency"]
        return cv2.resize(saliency, grey.shape[::-1], interpolation=cv2.INTER_LANCZOS4).clip(0, 1)


def saliency_model(model: Model) -> Model:
    """The model if it has a saliency stage, or else one whose stage is this model's saliency head."""
    if model.manifest.stages.saliency is not None:
        return model
    head, _ = _open_saliency_head(model, threads=1, device="cpu")
    # Another name, since the detector that it will stand beside has this one.
    stage = LearnedSaliencyStage(weights=None, resize=head.resize)
    manifest = model.manifest.model_copy(update={"stages": Stages(saliency=stage)})
    return Model(model.name, manifest, lambda _: model.read(head.graph))


def _open_saliency_head(model: Model, threads: int | None, device: str) -> tuple[LearnedSaliencyStage, Graph]:
    detector = model.manifest.stages.detector
    if detector is not None and detector.input == "thermal":
        graph = model.open_graph(detector.graph, threads=threads, device=device)
        if "saliency" in graph.outputs:
            return LearnedSaliencyStage(graph=detector.graph, weights=None, resize=detector.resize), graph
    raise UsageError(f"{model.name} has no saliency stage and no saliency head")


def _require_model(name: str) -> None:
    if name == MOTION:
        raise UsageError("motion maps need a video; write them with warmsight saliency --method motion")
    if name not in SHIPPED_NAMES and not Path(name).exists():
        names = ", ".join([*STATIC_METHODS, MOTION, *SHIPPED_NAMES])
        raise UsageError(f"no method or model {name}; give {names}, a run or an export")


def _from_function(grey: np.ndarray, make_map: MapFunction) -> np.ndarray:
    return fit_map(make_map(grey), grey.shape) / np.float32(255)


class MotionMaps:
    """Makes the motion map of each frame, in order, from those before it. It is empty where there is none."""

    def __init__(self, crf: bool = False) -> None:
        self._crf = crf
        self._before: Frame | None = None
        self._background, self._frames = RunningBackground(), 0

    def __call__(self, frame: Frame) -> np.ndarray:
        if not frame.follows(self._before):
            self._background, self._frames = RunningBackground(), 0
        image = shrink(frame.grey)
        change = self._background.change(image)
        self._background.learn(image, self._frames / ASSUMED_RATE if frame.time is None else frame.time)
        self._before, self._frames = frame, self._frames + 1
        if change is None:
            return np.zeros(frame.grey.shape, np.float32)
        change = cv2.resize(change, frame.grey.shape[::-1])
        return DenseCrf()(frame.grey, change) if self._crf else change


def sequence_maps(
    method: str, *, threads: int | None = None, device: str = "cpu", crf: bool | None = None
) -> Callable[[Frame], np.ndarray]:
    """As `SaliencyMaker`, for frames that come in order, so that the method may be `motion` too."""
    if method == MOTION:
        return MotionMaps(bool(crf))
    make = SaliencyMaker(method, threads=threads, device=device, crf=crf)
    return lambda frame: make(frame.grey)


def _within_limit(grey: np.ndarray) -> np.ndarray:
    scale = (MAX_NETWORK_PIXELS / grey.size) ** 0.5
    width, height = (max(round(side * scale), 1) for side in grey.shape[::-1])
    return grey if scale >= 1 else squeeze_to(grey, (width, height))


def squeeze_to(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize to a network's fixed width and height, whatever that does to the shape."""
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def detector_input(grey: np.ndarray, saliency: np.ndarray | None, kind: InputKind) -> np.ndarray:
    """The uint8 image that a detector reads: (H, W) for thermal and saliency, (H, W, 3) BGR for fused.

    Graphs and networks take the channels first and in this same order, so the map is their last channel.
    """
    if kind == "thermal":
        return grey
    if saliency is None:
        raise UsageError(
            f"this detector takes {kind} input and has no saliency stage, since a study supplied its maps; "
            "in Python, give it a function with warmsight.saliency.supplied_maps.with_maps"
        )
    return fuse(grey, saliency) if kind == "fused" else to_8_bit(saliency)
