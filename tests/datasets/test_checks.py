import shutil

import numpy as np
import pytest

from warmsight.datasets import load_dataset
from warmsight.datasets.checks import mend_dataset
from warmsight.errors import InputError

ORDINARY = "1 0 0.5 0.25 0.5\n" + "1 0.5 0.5 0.25 0.5\n" * 2 + "1 0.5 0.5 0 0.5\n1 1.5 0.5 0.25 0.5\n"


def test_the_ordinary_is_mended_and_counted(scene, caplog):
    scene.put(scene.write("yolo") / "labels/train/road.txt", ORDINARY)
    shutil.copy(scene.root / "images/test/gate.png", scene.root / "images/train/leak.png")
    with caplog.at_level("INFO"):
        mended = {sample.name: sample for sample in mend_dataset(load_dataset(scene.root))}
    assert set(mended) == {"é walk 1", "road", "gate"}
    assert mended["road"].boxes.tolist() == [[0, 12, 8, 36], [24, 12, 40, 36]]
    assert len(mended["road"].occlusion) == 2
    assert caplog.text.count(": 1") == 5


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("images/test/gate.png", None, "the image is missing"),
        ("images/test/gate.png", "text", r"gate\.png"),
        ("images/test/gate.png", np.zeros((9, 8), np.uint8), "image is 8×9, and the labels are for 64×48"),
        ("masks/test/gate.png", np.zeros((9, 8), np.uint8), r"mask .*gate\.png is 8×9"),
    ],
)
def test_what_cannot_be_mended_is_named(scene, file, content, message):
    path = scene.write("coco") / file
    path.unlink() if content is None else path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content)
    elif content is not None:
        scene.put(path, content)
    with pytest.raises(InputError, match=message):
        mend_dataset(load_dataset(scene.root))


def test_check_passes_a_clean_data_set(scene, kind, cli):
    outcome = cli("dataset", "check", scene.write(kind))
    assert (outcome.status, outcome.out.partition(": ")[2]) == (
        0,
        "3 frames, 3 people; errors: 0\nclasses that are not people: car\n",
    )


def test_check_names_every_problem_at_once(scene, cli):
    root = scene.write("yolo")
    scene.put(root / "labels/train/road.txt", ORDINARY)
    scene.put(root / "labels/train/lost.txt", "")
    scene.put(root / "labels/train/é walk 1.txt", "1 2")
    scene.put(root / "images/train/broken.png", "text")
    scene.put(root / "masks/test/gate.png", np.zeros((9, 8), np.uint8))
    shutil.copy(root / "images/test/gate.png", root / "images/train/leak.png")
    outcome = cli("dataset", "check", root)
    assert outcome.status == 1
    for words in [
        "lost.txt: the image of this label file is missing",
        "é walk 1.txt, line 1",
        "broken.png: ",
        "gate.png is 8×9",
        "leak.png (train): frame is in two splits",
        "box is empty",
        "box is outside the frame",
        "box is a duplicate",
        "box overhangs the frame",
        "errors: 4",
    ]:
        assert words in outcome.out
