"""File names that are not UTF-8, as old recorders and archives leave them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import warmsight

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
DOOR = os.fsdecode("tür".encode("latin-1"))


@pytest.fixture(autouse=True)
def dataset(scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(scenes, DOOR, ignore=shutil.ignore_patterns("[0-3]?.*"))
    for file in list(Path(DOOR).rglob("4?.*")):
        file.rename(file.with_stem(DOOR + file.stem))


@pytest.mark.parametrize("format", ["jsonl", "csv", "coco"])
def test_what_detect_wrote_is_scored(format, cli):
    assert cli("detect", f"{DOOR}/images/test", "--format", format, "--out", "found").status == 0
    assert warmsight.evaluate(DOOR, "found").results[0]["all"].ap50 > 0.5


def test_the_report_and_the_table_show_such_names():
    Path(f"{DOOR}.txt").write_text("1,1,1,20,40,0.9\n")
    command = [sys.executable, "-m", "warmsight", "evaluate", DOOR, f"{DOOR}.txt", "--report", "report"]
    strict = {**os.environ, "PYTHONIOENCODING": "utf-8:strict"}  # as under en_US.UTF-8
    done = subprocess.run(command, capture_output=True, env=strict)
    assert done.returncode == 0, done.stderr
    assert os.fsencode(DOOR) in done.stdout
    assert "t?r40" in Path("report/index.html").read_text("utf-8")


def test_lists_and_masks_keep_such_names(cli):
    assert cli("dataset", "subset", DOOR, "--step", 3, "--out", "some.txt").status == 0
    options = ["--split", "some.txt", "--method", "threshold", "--all", "--out", "masked"]
    assert cli("dataset", "masks", DOOR, *options).status == 0
    assert cli("dataset", "convert", "masked", "--format", "yolo", "--out", "copy").status == 0
    assert [(each.name, each.mask_is_model_labelled) for each in warmsight.load_dataset("copy")] == [
        (f"{DOOR}40", True),
        (f"{DOOR}43", True),
    ]


def test_results_in_utf_16_are_still_named_as_such():
    Path("found.txt").write_text("1,1,1,20,40,0.9\n", "utf-16")
    with pytest.raises(warmsight.InputError, match="save it as UTF-8"):
        warmsight.evaluate(DOOR, "found.txt")
