"""Frame in, people out."""

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from warmsight.boxes import area, clip
from warmsight.detection.detections import Detections, check_threshold
from warmsight.detection.stream import Stream
from warmsight.detection.streaming import SourceEnd, detect_sources
from warmsight.detection.suppression import Look, merge_looks
from warmsight.errors import InputError, UsageError
from warmsight.frames import FrameOptions, prepare_frame
from warmsight.frames.blank import is_blank
from warmsight.frames.options import AUTOMATIC
from warmsight.frames.reading import Frame
from warmsight.frames.sources import find_sources, trusting
from warmsight.models.model import Model, load_model
from warmsight.saliency.pipeline import SaliencyMaker, detector_input

MAX_SCALED_PIXELS = 8_000_000  # only a frame far longer than it is wide comes near this


class Detector:
    """Finds people in thermal frames. One detector may be shared between threads.

    `model` is a shipped name, a training run's folder or an export. `threads` defaults to all cores.
    `device` is `cpu`, `cuda`, `cuda:1`, or the name of another installed ONNX Runtime provider.
    `options` overrides what is otherwise guessed about each frame.
    """

    def __init__(
        self,
        model: str | Path | Model = "default",
        *,
        threads: int | None = None,
        device: str = "cpu",
        options: FrameOptions = AUTOMATIC,
    ) -> None:
        self.model, self.options = load_model(model), options
        stages = self.model.manifest.stages
        if stages.detector is None:
            raise UsageError(
                f"{self.model.name} makes saliency maps and finds no boxes; use warmsight saliency"
            )
        self._stage = stages.detector
        self._graph = self.model.open_graph(self._stage.graph, threads=threads, device=device)
        self._saliency_maker = stages.saliency and SaliencyMaker(self.model, threads=threads, device=device)

    @property
    def threshold(self) -> float:
        """The lowest score that is reported unless a call says otherwise."""
        return self.model.manifest.threshold

    def __call__(self, frame: str | Path | np.ndarray, threshold: float | None = None) -> Detections:
        """Find the people in an image file, or in an array: uint8, uint16 or float; grey or colour."""
        return self.find(prepare_frame(frame, self.options), threshold)

    def stream(
        self,
        source: str | Path | int | Iterable[Any],
        threshold: float | None = None,
        *,
        track: bool = False,
        motion: bool = True,
        certificate: str | Path | None = None,
    ) -> Iterator[tuple[Frame, Detections]]:
        """Each frame and its people, from anything that `detect` takes or from an iterable of arrays.

        If an input cannot be read, the rest are done, and an `InputError` at the end names it.
        Without `motion`, each frame is judged alone.
        `certificate` is a PEM file with a camera's own certificate, or its issuer's, to trust.
        """
        stream = Stream(self, threshold, track=track, motion=motion)
        if isinstance(source, np.ndarray) and (
            source.ndim == 2 or (source.ndim == 3 and source.shape[2] <= 4)
        ):
            source = [source]
        items = iter([source] if isinstance(source, str | os.PathLike | int) else source)
        if not (first := list(islice(items, 1))):
            return
        if not isinstance(first[0], str | os.PathLike | int):
            yield from map(stream.push, chain(first, items))
            return
        sources = trusting(find_sources(map(str, chain(first, items)), self.options), certificate)
        errors = []
        for item in detect_sources(stream, sources, workers=int(sources[0].kind != "live")):
            if not isinstance(item, SourceEnd):
                yield item
            elif item.error:
                errors.append(item.error)
        if errors:
            raise InputError("\n".join(errors))

    def find(self, grey: np.ndarray, threshold: float | None = None) -> Detections:
        """Find the people in a prepared frame: (H, W) uint8, white-hot."""
        threshold = self.threshold if threshold is None else check_threshold(threshold)
        height, width = grey.shape
        self.check_shape(width, height)
        if is_blank(grey):  # standardised, its noise would look like a scene
            empty = Detections.empty()
            has_map = self._saliency_maker or "saliency" in self._graph.outputs
            blank_map = partial(np.zeros, grey.shape, np.float32) if has_map else None
            return Detections(empty.xyxy, empty.scores, make_saliency=blank_map)
        saliency = self._saliency_maker(grey) if self._saliency_maker else None
        looks, maps = [], []
        for scaled in self._stage.looks(detector_input(grey, saliency, self._stage.input)):
            outputs = self._graph(scaled if scaled.ndim == 2 else scaled.transpose(2, 0, 1))
            zoom = np.array([scaled.shape[1] / width, scaled.shape[0] / height] * 2, np.float32)
            looks.append(Look(outputs["boxes"] / zoom, outputs["scores"], float(zoom[1])))
            maps.append(outputs.get("saliency"))
        boxes, scores = merge_looks(looks, threshold, self._stage.nms_iou)
        boxes = clip(boxes, width, height)
        inside = area(boxes) > 0
        saliency = maps[0] if saliency is None else saliency
        enlarge = None if saliency is None else partial(cv2.resize, saliency, (width, height))
        return Detections(boxes[inside], scores[inside], make_saliency=enlarge)

    def check_shape(self, width: int, height: int, source: str | None = None) -> None:
        """Refuse a frame that would be huge once its short side is scaled for the network."""
        if (
            not width * height
            or width * height * self._stage.resize.scale(width, height) ** 2 > MAX_SCALED_PIXELS
        ):
            raise InputError(
                f"a frame of {width}×{height} is too narrow for its length: scaled for this model, it would "
                f"pass the limit of {MAX_SCALED_PIXELS:,} pixels; cut it into pieces",
                source,
            )
