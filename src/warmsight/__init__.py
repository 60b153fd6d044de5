"""Find people in thermal images and video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warmsight.datasets import Dataset, load_dataset
    from warmsight.detection.detections import Detections
    from warmsight.detection.detector import Detector
    from warmsight.detection.stream import Stream
    from warmsight.errors import InputError, UsageError, WarmsightError
    from warmsight.evaluation import evaluate
    from warmsight.frames import FrameOptions
    from warmsight.reports.drawing import draw

__all__ = [
    "Dataset",
    "Detections",
    "Detector",
    "FrameOptions",
    "InputError",
    "Stream",
    "UsageError",
    "WarmsightError",
    "draw",
    "evaluate",
    "load_dataset",
]

# Names load on first use, so that the command line starts without NumPy or ONNX Runtime.
_HOMES = {
    "Dataset": "datasets",
    "load_dataset": "datasets",
    "Detections": "detection.detections",
    "Detector": "detection.detector",
    "Stream": "detection.stream",
    "FrameOptions": "frames",
    "InputError": "errors",
    "UsageError": "errors",
    "WarmsightError": "errors",
    "evaluate": "evaluation",
    "draw": "reports.drawing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'warmsight' has no attribute {name!r}")
    return getattr(import_module(f"warmsight.{_HOMES[name]}"), name)
