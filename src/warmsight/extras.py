"""What the `train` extra installs, and what to tell someone who lacks it."""

from importlib.util import find_spec

TRAINING_LIBRARIES = ("torch", "torchvision", "timm", "accelerate", "safetensors", "onnx", "tensorboard")
HOW_TO_INSTALL = 'in a clone of warmsight, run: pip install ".[train]"'


def has_train_extra() -> bool:
    """This imports none of its libraries."""
    return all(map(find_spec, TRAINING_LIBRARIES))
