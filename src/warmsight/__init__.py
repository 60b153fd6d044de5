"""Find people in thermal images and video.

Start with `Detector`. `train`, `load_recipe`, `export` and `load_network` are here too, but they load PyTorch
and need the `train` extra, so `from warmsight import *` leaves them out.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from warmsight import extras

if TYPE_CHECKING:
    from warmsight.datasets import Dataset, load_dataset
    from warmsight.detection.detections import Detections
    from warmsight.detection.detector import Detector
    from warmsight.detection.stream import Stream
    from warmsight.detection.tracking import Tracker
    from warmsight.errors import InputError, UsageError, WarmsightError
    from warmsight.evaluation import evaluate
    from warmsight.frames import FrameOptions
    from warmsight.frames.reading import Frame
    from warmsight.labelling import label
    from warmsight.reports.drawing import draw
    from warmsight.training.export import export as export
    from warmsight.training.shipped_networks import load_network as load_network
    from warmsight.training.tasks import load_recipe as load_recipe
    from warmsight.training.train import train as train

__version__ = "0.1.0"  # the build reads it from here

__all__ = [
    "Dataset",
    "Detections",
    "Detector",
    "Frame",
    "FrameOptions",
    "InputError",
    "Stream",
    "Tracker",
    "UsageError",
    "WarmsightError",
    "draw",
    "evaluate",
    "label",
    "load_dataset",
]

# Names load on first use, so that the command line starts without NumPy or ONNX Runtime.
_MODULE_OF = {
    "Dataset": "datasets",
    "Detections": "detection.detections",
    "Detector": "detection.detector",
    "Frame": "frames.reading",
    "FrameOptions": "frames",
    "InputError": "errors",
    "Stream": "detection.stream",
    "Tracker": "detection.tracking",
    "UsageError": "errors",
    "WarmsightError": "errors",
    "draw": "reports.drawing",
    "evaluate": "evaluation",
    "export": "training.export",
    "label": "labelling",
    "load_dataset": "datasets",
    "load_network": "training.shipped_networks",
    "load_recipe": "training.tasks",
    "train": "training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'warmsight' has no attribute {name!r}")
    try:
        module = import_module(f"warmsight.{_MODULE_OF[name]}")
    except ModuleNotFoundError as error:
        if error.name not in extras.TRAINING_LIBRARIES:
            raise
        message = f"warmsight.{name} needs {error.name}; {extras.HOW_TO_INSTALL}"
        raise ModuleNotFoundError(message, name=error.name) from None
    return getattr(module, name)


def __dir__() -> list[str]:
    """`help` fetches every name that is listed, so those that would fail are left out."""
    public = _MODULE_OF if extras.has_train_extra() else __all__
    special = (name for name in globals() if name.startswith("__"))
    return [*public, *special]
