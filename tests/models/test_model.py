import json
import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from warmsight import Detector, InputError, UsageError
from warmsight.frames.generated_scene import generate_scene
from warmsight.models.model import load_model

FRAME = generate_scene()[0]


@pytest.fixture
def folder(tmp_path):
    load_model("default").save_folder(tmp_path / "model")
    return tmp_path / "model"


def test_folders_and_archives_give_the_same_boxes(folder, tmp_path):
    load_model(folder).save_archive(tmp_path / "model.zip")
    expected = Detector()(FRAME).xyxy
    assert len(expected)
    for model in (folder, tmp_path / "model.zip"):
        np.testing.assert_array_equal(Detector(model)(FRAME).xyxy, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda fields: fields.update(version=99), "format version 99.*newer warmsight"),
        (lambda fields: fields.pop("format"), "not a warmsight model"),
        (lambda fields: fields.update(surprise=1), "surprise"),
        (lambda fields: fields["stages"]["detector"].update(graph="../other.onnx"), "stages.detector.graph"),
        (lambda fields: fields["stages"]["detector"].update(graph="gone.onnx"), "lacks gone.onnx"),
    ],
)
def test_a_wrong_manifest_is_explained(folder, change, message):
    fields = json.loads((folder / "manifest.json").read_text())
    change(fields)
    (folder / "manifest.json").write_text(json.dumps(fields))
    with pytest.raises(InputError, match=message):
        Detector(folder)


@pytest.mark.parametrize("name", ["manifest.json", "detector.onnx"])
def test_a_cut_off_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:200])
    with pytest.raises(InputError, match=name):
        Detector(folder)


def test_foreign_files_are_refused(folder, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.txt").write_text("hello")
    with zipfile.ZipFile(tmp_path / "yolo.pt", "w") as archive:
        archive.writestr("data.pkl", b"")
    for path, message in [
        (tmp_path / "notes.txt", "not a warmsight model"),
        (tmp_path / "yolo.pt", "lacks manifest.json"),
        (folder / "detector.onnx", "not written by warmsight export"),
        (tmp_path / "empty", "no manifest.json"),
    ]:
        with pytest.raises(InputError, match=message):
            Detector(path)
    with pytest.raises(UsageError, match="default, fast, fine"):
        Detector("defualt")


def test_a_missing_device_is_an_error_and_no_fallback():
    with pytest.raises(UsageError, match="abacus is not available"):
        Detector(device="abacus")


def test_detecting_loads_no_torch_and_turns_telemetry_off():
    code = (
        "import os, sys, numpy, warmsight; warmsight.Detector()(numpy.eye(64));"
        "print('torch' in sys.modules, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "0"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).split() == [b"False", b"1"]
