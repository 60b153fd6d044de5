"""What a model says about itself: its stages, frame preparation, threshold, recipe and data."""

from typing import Annotated, Any, Literal

import cv2
import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)

FORMAT_VERSION = 2  # version 1 is a subset, but for the layout of its recipe, which training upgrades

# A plain name, so that a manifest cannot point outside its model.
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Strict(BaseModel):
    """Settings in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def describe_errors(error: ValidationError) -> str:
    """Name each wrong setting on one line, without pydantic's links."""
    return "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())


def _without_empty(fields: dict[str, Any], newer_key: str) -> dict[str, Any]:
    """A stopped job knows its model by a digest of the manifest, which a newer key must not change."""
    return {key: value for key, value in fields.items() if value or key != newer_key}


class Resize(Strict):
    """A frame is scaled, keeping its shape, until its short side lies in this range."""

    min_short_side: int = Field(gt=0, le=4096)
    max_short_side: int = Field(gt=0, le=4096)
    max_enlargement: float = Field(default=8, ge=1, le=16)

    def scale(self, width: int, height: int) -> float:
        """The factor for a frame of this size."""
        short_side = min(width, height)
        wanted = min(max(short_side, self.min_short_side), self.max_short_side)
        return min(wanted / short_side, self.max_enlargement)

    def apply(self, image: np.ndarray) -> np.ndarray:
        """Scale an (H, W) or (H, W, C) image."""
        height, width = image.shape[:2]
        scale = self.scale(width, height)
        if scale == 1:
            return image
        size = (max(round(width * scale), 1), max(round(height * scale), 1))
        # Linear sampling alone would alias, and averaging is quick only by halves.
        while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return cv2.resize(image, size)


class StaticSaliencyStage(Strict):
    """Maps by a method that needs no network."""

    kind: Literal["static"] = "static"
    method: Literal["fine-grained", "spectral-residual"]


class LearnedSaliencyStage(Strict):
    """A graph from `frame`, uint8 (1, 1, H, W), to `saliency`, float (h, w) from 0 to 1."""

    kind: Literal["learned"] = "learned"
    graph: FileName = "saliency.onnx"
    weights: FileName | None = "saliency.safetensors"
    size: tuple[int, int] | None = None  # the graph's width and height; None for the frame's own
    crf: bool = False
    resize: Resize | None = None  # for a joint network's graph, which sees frames at its detector's scale

    @model_serializer(mode="wrap")
    def _without_absent_resize(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return _without_empty(dump(self), "resize")


class DetectorStage(Strict):
    """A graph from `frame`, uint8 (1, C, H, W), to `boxes` (N, 4), `scores` (N,) and perhaps `saliency`."""

    graph: FileName = "detector.onnx"
    weights: FileName | None = "detector.safetensors"  # the graph's own name if they are read from it
    input: Literal["thermal", "saliency", "fused"] = "thermal"  # fused has C = 3, the others C = 1
    resize: Resize
    overview: Resize | None = None  # a second, smaller scale, at which close people fit the network
    nms_iou: float = Field(gt=0, le=1)
    precision: Literal["fp32", "int8"] = "fp32"
    # Of people in the graph's input, in pixels. Outside this range, a scale has less say in a merged score.
    best_heights: tuple[PositiveInt, PositiveInt] = (32, 260)

    @model_serializer(mode="wrap")
    def _without_unstated_heights(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A stopped job knows its model by a digest of the manifest, which must stay as it was."""
        is_stated = "best_heights" in self.model_fields_set
        return {key: value for key, value in dump(self).items() if is_stated or key != "best_heights"}

    def scaled(self, image: np.ndarray) -> list[np.ndarray]:
        """The image at each size that the graph runs on, the largest first."""
        return [resize.apply(image) for resize in (self.resize, self.overview) if resize]


class Stages(Strict):
    """What runs on a frame, in this order. A model has one stage or both."""

    saliency: Annotated[StaticSaliencyStage | LearnedSaliencyStage, Field(discriminator="kind")] | None = None
    detector: DetectorStage | None = None


class DataCredit(Strict):
    """A data set that the model was trained on."""

    name: str
    frames: int
    terms: str = "not stated"
    fingerprints: str = Field(default="", repr=False)  # of the frames, so that `evaluate` knows them again

    @model_serializer(mode="wrap")
    def _without_absent_fingerprints(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return _without_empty(dump(self), "fingerprints")


class Manifest(Strict):
    """The content of a model's `manifest.json`."""

    format: Literal["warmsight-model"] = "warmsight-model"
    version: int = FORMAT_VERSION
    stages: Stages
    threshold: float = Field(default=0.5, ge=0, le=1)
    recipe: dict[str, Any] = {}
    data: list[DataCredit] = []
    validation: dict[str, float] = {}

    def file_names(self) -> list[str]:
        """The graphs and weights that belong to the model."""
        stages = [self.stages.saliency, self.stages.detector]
        learned = [stage for stage in stages if isinstance(stage, LearnedSaliencyStage | DetectorStage)]
        return list(dict.fromkeys(name for stage in learned for name in (stage.graph, stage.weights) if name))
