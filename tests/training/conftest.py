import pytest
import yaml

from warmsight.training.train import train


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A recipe that fine-tunes the shipped network for a moment."""
    path = tmp_path_factory.mktemp("recipe") / "tiny.yaml"
    recipe = {
        "network": "joint",
        "steps": 24,
        "batch_size": 8,
        "pretrained": False,
        "learning_rate": 2e-4,
        "warmup_steps": 0,
        "average_decay": 0.9,
        "checkpoint_seconds": 0,
        "resize": {"min_short_side": 128, "max_short_side": 128},
        "overview": None,
        "validation": {"fraction": 0.175},
        "phases": [{"until": 0.5, "crop": 96, "augmentation": {"pasted": 1}}, {"crop": 128}],
    }
    path.write_text(yaml.safe_dump(recipe))
    return path


@pytest.fixture(scope="session")
def run(tmp_path_factory, scenes, tiny):
    folder = tmp_path_factory.mktemp("runs") / "unbroken"
    train([scenes], tiny, folder, start_from="default")
    return folder
