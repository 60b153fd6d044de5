"""From a prepared frame to its saliency map, and from both to what a detector reads."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from warmsight.errors import UsageError
from warmsight.frames.reading import ASSUMED_RATE, Frame
from warmsight.models.manifest import LearnedSaliencyStage, StaticSaliencyStage
from warmsight.models.model import SHIPPED_NAMES, Model, load_model
from warmsight.saliency.alignment import shrink
from warmsight.saliency.crf import DenseCrf
from warmsight.saliency.fusion import fuse, to_8_bit
from warmsight.saliency.motion import RunningBackground
from warmsight.saliency.static import STATIC_METHODS, static_saliency

InputKind = Literal["thermal", "saliency", "fused"]

MOTION = "motion"
MAX_NETWORK_PIXELS = 2**21  # a larger frame is shrunk for the network, whose memory grows with it


class SaliencyMaker:
    """Makes maps by a static method, by a model's saliency stage, or by a joint model's saliency head.

    `crf` turns the dense CRF on or off; None leaves that to the model. One maker may serve several threads.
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
        if isinstance(model_or_method, str):
            if model_or_method in STATIC_METHODS:
                self._make = partial(static_saliency, method=model_or_method)
                return
            if model_or_method == MOTION:
                raise UsageError(
                    "motion maps need a video; write them with warmsight saliency --method motion"
                )
            if model_or_method not in SHIPPED_NAMES and not Path(model_or_method).exists():
                names = ", ".join([*STATIC_METHODS, MOTION, *SHIPPED_NAMES])
                raise UsageError(f"no method or model {model_or_method}; give {names}, a run or an export")

        model = load_model(model_or_method)
        stage, detector = model.manifest.stages.saliency, model.manifest.stages.detector
        if isinstance(stage, StaticSaliencyStage):
            self._make = partial(static_saliency, method=stage.method)
        elif isinstance(stage, LearnedSaliencyStage):
            self._graph = model.open_graph(stage.graph, threads=threads, device=device)
            self._make = partial(self._from_stage, size=stage.size)
            self._crf = stage.crf if crf is None else crf
        else:
            if detector is not None:
                self._graph = model.open_graph(detector.graph, threads=threads, device=device)
            if detector is None or "saliency" not in self._graph.outputs:
                raise UsageError(f"{model.name} has no saliency stage and no saliency head")
            self._resize = detector.resize
            self._make = partial(self._from_head)

    def __call__(self, grey: np.ndarray) -> np.ndarray:
        """The (H, W) float32 map, from 0 to 1, of a prepared frame: (H, W) uint8, white-hot."""
        saliency = self._make(grey)
        return DenseCrf()(grey, saliency) if self._crf else saliency

    def _from_stage(self, grey: np.ndarray, size: tuple[int, int] | None) -> np.ndarray:
        saliency = self._graph(_within_limit(grey) if size is None else squeeze_to(grey, size))["saliency"]
        return cv2.resize(saliency, grey.shape[::-1], interpolation=cv2.INTER_LANCZOS4).clip(0, 1)

    def _from_head(self, grey: np.ndarray) -> np.ndarray:
        return cv2.resize(self._graph(_within_limit(self._resize.apply(grey)))["saliency"], grey.shape[::-1])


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
        raise UsageError(f"a detector with {kind} input needs a saliency stage")
    return fuse(grey, saliency) if kind == "fused" else to_8_bit(saliency)
