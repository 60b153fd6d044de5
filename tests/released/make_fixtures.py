"""Make `7523490.zip`: generated scenes, and the model, run and results that this commit wrote for them.

mkdir old && git archive 7523490 src | tar -x -C old
PYTHONPATH=old/src python tests/released/make_fixtures.py tests/released/7523490.zip
"""

import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import torch

from warmsight import evaluate
from warmsight.detection.job import DetectionJob
from warmsight.frames.scene import generate_scene
from warmsight.training.export import export
from warmsight.training.run import Run
from warmsight.training.tasks.joint import JointTask
from warmsight.training.train import train

SIZE = (128, 96)
DATASETS = {"street": {"train": 12, "test": 4}, "photos": {"train": 4}}
LIVE_CHANNELS = 16
STOPPED_AT = 296
RECIPE = """\
network: joint
backbone: test_efficientnet
width: 16
pretrained: false
steps: 300
batch_size: 8
learning_rate: 0.01
warmup_steps: 10
average_decay: 0.5
mixed_precision: "no"
checkpoint_seconds: 0
resize: {min_short_side: 96, max_short_side: 96}
photos: [photos]
validation:
  hold_out: {street: ["0[0-2]*"], photos: []}
phases:
  - {until: 0.5, rate: [1, 1], crop: 64, weights: {photos: 0.1}}
  - {rate: [1, 0.1], crop: 96, weights: {street: 2, photos: 0.5}}
terms:
  street: Generated streets. Apache-2.0.
  photos: Generated stand-ins for photos. CC0.
"""


def write_scenes() -> None:
    seed = 0
    for name, splits in DATASETS.items():
        for split, count in splits.items():
            images, labels = Path(name, "images", split), Path(name, "labels", split)
            images.mkdir(parents=True)
            labels.mkdir(parents=True)
            for _ in range(count):
                frame, boxes = generate_scene(*SIZE, seed)
                cv2.imwrite(images / f"{seed:02}.jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 85])
                rows = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
                np.savetxt(labels / f"{seed:02}.txt", rows / (SIZE * 2), "0 %.5f %.5f %.5f %.5f")
                seed += 1
        places = "".join(f"{split}: images/{split}\n" for split in splits)
        Path(name, "data.yaml").write_text(f"{places}names: [person]\n")


def write_run_and_model() -> None:
    build, save = JointTask.build_network, Run.save

    @torch.no_grad()
    def build_thin(task, pretrained):
        """Channels that start at zero get no gradient and stay there, so the archive packs them away."""
        network = build(task, pretrained)
        for weight in [*network.backbone.parameters(), *network.laterals.parameters()]:
            weight[LIVE_CHANNELS:] = 0
            if weight.ndim == 4:
                weight[:, LIVE_CHANNELS:] = 0
        return network

    def save_and_copy(run, step, *state):
        save(run, step, *state)
        if step == STOPPED_AT:  # the curves' file is named after the computer
            shutil.copytree(run.folder, "run", ignore=shutil.ignore_patterns("tensorboard"))

    Path("recipe.yaml").write_text(RECIPE)
    with patch.object(JointTask, "build_network", build_thin), patch.object(Run, "save", save_and_copy):
        export(train(list(DATASETS), "recipe.yaml", "finished"), "model.zip")
    shutil.rmtree("finished")


def write_results() -> None:
    def job(name: str, format: str) -> DetectionJob:
        out = Path("results", name)
        return DetectionJob(["street/images/test"], model="model.zip", format=format, out=out, threads=1)

    scores = {}
    for format in ("jsonl", "csv", "coco", "kaist", "mot"):
        list(job(format, format).run())
        found = evaluate("street", [Path("results", format)]).results[0]["all"]
        scores[format] = {"ap50": found.ap50, "lamr": found.lamr}
    Path("scores.json").write_text(json.dumps(scores, indent=2))
    with contextlib.closing(job("stopped", "csv").run()) as frames:
        for _ in range(3):
            next(frames)


if __name__ == "__main__":
    archive = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_scenes()
        write_run_and_model()
        write_results()
        shutil.make_archive(str(archive.with_suffix("")), "zip")
