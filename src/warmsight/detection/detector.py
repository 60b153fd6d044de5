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
from warmsight.detection.suppression import Candidates, merge_scales
from warmsight.detection.tiles import MIN_SCALE_GAIN, check_input_size, pyramid_scales, tiled_candidates
from warmsight.errors import InputError, UsageError
from warmsight.frames import FrameOptions, prepare_frame
from warmsight.frames.blank import is_blank
from warmsight.frames.borders import Region, unpadded_region
from warmsight.frames.layouts import as_frames
from warmsight.frames.options import AUTOMATIC
from warmsight.frames.reading import Frame
from warmsight.frames.sources import find_sources, trusting
from warmsight.models.manifest import Resize
from warmsight.models.model import Model, load_model
from warmsight.saliency.pipeline import SaliencyMaker, detector_input

MAX_SCALED_PIXELS = 8_000_000  # only a frame far longer than it is wide comes near this
MAX_ENLARGEMENT = 16  # of a small frame, when `input_size` is given


class Detector:
    """Finds people in thermal frames. One detector may be shared between threads.

    Args:
        model: The name of a shipped model, a training run's folder, or an exported model.
        threads: How many threads the network uses. The default is all cores.
        device: `cpu`, `cuda`, `cuda:1`, or the name of another installed ONNX Runtime provider.
        options: Overrides what is otherwise guessed about each frame, such as its polarity.
        input_size: The short side, in pixels, to which every frame is scaled. The default is the model's own.

    Examples:
        >>> from warmsight.frames.generated_scene import generate_scene
        >>> frame, truth = generate_scene()  # (512, 640) uint8, with drawn people
        >>> people = Detector()(frame)
        >>> len(people) == len(truth)
        True
    """

    def __init__(
        self,
        model: str | Path | Model = "default",
        *,
        threads: int | None = None,
        device: str = "cpu",
        options: FrameOptions = AUTOMATIC,
        input_size: int | None = None,
    ) -> None:
        self.model, self.options = load_model(model), options
        stages = self.model.manifest.stages
        if stages.detector is None:
            raise UsageError(
                f"{self.model.name} makes saliency maps and finds no boxes; use warmsight saliency"
            )
        self._stage, self.input_size = stages.detector, check_input_size(input_size)
        if input_size and input_size < MIN_SCALE_GAIN * self._stage.resize.max_short_side:
            resize = Resize(
                min_short_side=input_size, max_short_side=input_size, max_enlargement=MAX_ENLARGEMENT
            )
            self._stage = self._stage.model_copy(update={"resize": resize})
        self._graph = self.model.open_graph(self._stage.graph, threads=threads, device=device)
        self._saliency_maker = stages.saliency and SaliencyMaker(self.model, threads=threads, device=device)

    @property
    def threshold(self) -> float:
        """The lowest score that is reported unless a call says otherwise."""
        return self.model.manifest.threshold

    def __call__(self, frame: str | Path | np.ndarray, threshold: float | None = None) -> Detections:
        """Find the people in one image.

        Args:
            frame: An image file, or an (H, W) grey or (H, W, 3) BGR array of uint8, uint16 or float.
            threshold: The lowest score to report, from 0 to 1. The default is the model's own.

        Returns:
            The people, best first, with boxes in the frame's own pixels.
        """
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
        """Find the people in each frame of a video, a folder or a camera.

        Args:
            source: Anything that `warmsight detect` takes, a list of such, a (T, H, W) array, or an iterable
                of (H, W) or (H, W, 3) arrays.
            threshold: The lowest score to report, from 0 to 1. The default is the model's own.
            track: Whether to follow people from frame to frame, and set `track_ids`.
            motion: Whether to use motion between frames. Without it, each frame is judged alone.
            certificate: A PEM file with a camera's own certificate, or its issuer's, to trust.

        Yields:
            Each frame and its people, in order.

        Raises:
            InputError: An input could not be read. It is raised at the end, once the others are done.
        """
        stream = Stream(self, threshold, track=track, motion=motion)
        if isinstance(source, np.ndarray) and source.dtype.kind in "uif" and len(source):
            source = as_frames(source)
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

    def find(self, grey: np.ndarray, threshold: float | None = None, *, is_still: bool = True) -> Detections:
        """Find the people in a frame that is already prepared.

        Args:
            grey: (H, W) uint8, white-hot.
            threshold: The lowest score to report, from 0 to 1. The default is the model's own.
            is_still: A large still is also searched at its own resolution, unless the model has only one
                scale, as `fast` does. A frame of video is not.

        Returns:
            The people, best first, with boxes in the frame's own pixels.
        """
        threshold = self.threshold if threshold is None else check_threshold(threshold)
        height, width = grey.shape
        self.check_shape(width, height)
        if is_blank(grey):  # standardised, its noise would look like a scene
            has_map = self._saliency_maker or "saliency" in self._graph.outputs
            blank_map = partial(np.zeros, grey.shape, np.float32) if has_map else None
            return Detections([], [], make_saliency=blank_map)
        if region := unpadded_region(grey):
            return self._find_inside(grey, region, threshold, is_still)
        saliency = self._saliency_maker(grey) if self._saliency_maker else None
        image = detector_input(grey, saliency, self._stage.input)
        by_scale, maps = [], []
        for scaled in self._stage.scaled(image):
            outputs = self._run(scaled)
            scale_xyxy = np.array([scaled.shape[1] / width, scaled.shape[0] / height] * 2, np.float32)
            frame_boxes = outputs["boxes"] / scale_xyxy
            by_scale.append(Candidates(frame_boxes, outputs["scores"], float(scale_xyxy[1])))
            maps.append(outputs.get("saliency"))
        largest = self._largest_scale(min(height, width), is_still)
        for scale in pyramid_scales(largest, by_scale[0].scale):
            by_scale.append(tiled_candidates(self._run, image, scale, threshold))
        boxes, scores = merge_scales(by_scale, threshold, self._stage.nms_iou, self._stage.best_heights)
        boxes = clip(boxes, width, height)
        inside = area(boxes) > 0
        saliency = maps[0] if saliency is None else saliency
        enlarge = None if saliency is None else partial(cv2.resize, saliency, (width, height))
        return Detections(boxes[inside], scores[inside], make_saliency=enlarge)

    def _find_inside(self, grey: np.ndarray, region: Region, threshold: float, is_still: bool) -> Detections:
        """A border takes no part in scaling or standardising."""
        found = self.find(np.ascontiguousarray(grey[region]), threshold, is_still=is_still)
        corner = np.array([region[1].start, region[0].start] * 2, np.float32)

        def whole_map() -> np.ndarray:
            saliency = np.zeros(grey.shape, np.float32)
            saliency[region] = found.saliency
            return saliency

        return Detections(found.xyxy + corner, found.scores, make_saliency=found.make_saliency and whole_map)

    def _run(self, image: np.ndarray) -> dict[str, np.ndarray]:
        return self._graph(image if image.ndim == 2 else image.transpose(2, 0, 1))

    def _largest_scale(self, short_side: int, is_still: bool) -> float:
        if self.input_size:
            return min(self.input_size / short_side, self._stage.resize.max_enlargement)
        is_large = short_side > self._stage.resize.max_short_side
        return 1 if is_still and is_large and self._stage.overview else 0

    def check_shape(self, width: int, height: int, source: str | None = None) -> None:
        """Refuse a frame that would be huge once its short side is scaled for the network."""
        pixels = width * height
        if not pixels or pixels * self._stage.resize.scale(width, height) ** 2 > MAX_SCALED_PIXELS:
            raise InputError(
                f"a frame of {width}×{height} is too narrow for its length: scaled for this model, it would "
                f"pass the limit of {MAX_SCALED_PIXELS:,} pixels; cut it into pieces",
                source,
            )
