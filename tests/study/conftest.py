import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tiny():
    """Changes that make each network of the small preset train in a moment."""
    each = {"steps": 2, "batch_size": 2, "pretrained": False, "backbone": "test_resnet"}
    changes = {f"{part}.{key}": each[key] for part in ("picanet", "r3net", "detector") for key in each}
    return changes | {
        "picanet.size": 64,
        "r3net.crop": 64,
        "detector.width": 8,
        "detector.phases.0.crop": 64,
        "detector.resize": {"min_short_side": 64, "max_short_side": 64},
        "masks": "threshold",
    }


@pytest.fixture(scope="session")
def unpack(tmp_path_factory):
    """Gives a new folder with `data` and `study`.

    `data` holds generated scenes: 0D, 1N, 2D and 3N with masks to train on, and 4D to 7N without to test on.
    `study` holds the keys and plans, without the weights and maps, that commit 7523490 wrote for them with
    `run_study(data, "small", study, changes=tiny)`.
    """

    def unpack(name="study"):
        folder = tmp_path_factory.mktemp(name)
        shutil.unpack_archive(Path(__file__).with_name("7523490-study.zip"), folder)
        return folder

    return unpack


@pytest.fixture
def frames(unpack):
    return unpack() / "data"
