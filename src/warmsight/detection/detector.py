"""Frame in, people out."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from warmsight.boxes import area, clip
from warmsight.detection.detections import Detections
from warmsight.detection.suppression import suppress
from warmsight.errors import UsageError
from warmsight.frames import prepare_frame
from warmsight.models.model import Model, load_model


class Detector:
    """Finds people in thermal frames. One detector may be shared between threads.

    `model` is `default`, `fast`, a training run's folder or an export. `threads` defaults to all cores.
    `device` is `cpu`, `cuda`, `cuda:1`, or the name of another installed ONNX Runtime provider.
    """

    def __init__(
        self, model: str | Path | Model = "default", *, threads: int | None = None, device: str = "cpu"
    ) -> None:
        self.model = load_model(model)
        stage = self.model.manifest.stages.detector
        if stage is None:
            raise UsageError(
                f"{self.model.name} makes saliency maps and finds no boxes; use warmsight saliency"
            )
        self._stage = stage
        self._graph = self.model.open_graph(stage.graph, threads=threads, device=device)

    @property
    def threshold(self) -> float:
        """The lowest score that is reported unless a call says otherwise."""
        return self.model.manifest.threshold

    def __call__(self, frame: str | Path | np.ndarray, threshold: float | None = None) -> Detections:
        """Find the people in an image file, or in an array: uint8, uint16 or float; grey or colour."""
        return self.find(prepare_frame(frame), threshold)

    def find(self, grey: np.ndarray, threshold: float | None = None) -> Detections:
        """Find the people in a prepared frame: (H, W) uint8, white-hot."""
        threshold = self.threshold if threshold is None else threshold
        if not 0 <= threshold <= 1:
            raise UsageError(f"the threshold must lie between 0 and 1, not {threshold}")
        height, width = grey.shape
        scaled = self._stage.resize.apply(grey)
        outputs = self._graph(scaled)
        kept = suppress(outputs["boxes"], outputs["scores"], threshold, self._stage.nms_iou)
        to_source = np.array([width / scaled.shape[1], height / scaled.shape[0]] * 2, np.float32)
        boxes = clip(outputs["boxes"][kept] * to_source, width, height)
        inside = area(boxes) > 0
        saliency = outputs.get("saliency")
        enlarge = None if saliency is None else partial(cv2.resize, saliency, (width, height))
        return Detections(boxes[inside], outputs["scores"][kept][inside], make_saliency=enlarge)
