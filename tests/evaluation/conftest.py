import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest

from warmsight.boxes import xyxy_to_xywh
from warmsight.datasets import Sample
from warmsight.datasets.kaist.names import frame_name, official_index
from warmsight.detection.detections import Detections
from warmsight.results.formats import FORMATS
from warmsight.results.frame_result import CocoIds, FrameResult

WIDTH, HEIGHT = 320, 240


@pytest.fixture(scope="session")
def sample():
    def make(boxes=(), ignore=(), occlusion=None, conditions=(), size=(640, 512)):
        boxes, ignore = (np.array(each, float).reshape(-1, 4) for each in (boxes, ignore))
        levels = np.zeros(len(boxes), int) if occlusion is None else np.array(occlusion)
        return Sample("frame", None, size, boxes, levels, ignore, conditions=conditions)

    return make


@pytest.fixture(scope="session")
def found():
    """Detections from rows of x1, y1, x2, y2, score."""

    def make(rows=()):
        rows = np.array(rows, float).reshape(-1, 5)
        return Detections(rows[:, :4], rows[:, 4])

    return make


@dataclass
class Scene:
    """A data set on disk. Each frame has one person, far from where the neighbouring frames have theirs."""

    root: Path
    boxes: dict  # image path: x1, y1, x2, y2

    def add(self, image):
        left = 10 + 40 * (len(self.boxes) % 7)
        self.boxes[image] = [left, 50, left + 30, 130]
        picture = np.full((HEIGHT, WIDTH), 40, np.uint8)
        picture[50:130, left : left + 30] = 220
        image.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(image), picture)
        return left, picture

    def images(self, folder):
        return [image for image in self.boxes if folder in image.relative_to(self.root).parts]

    def write(self, file_name, images, rename=str, size=(WIDTH, HEIGHT)):
        """Perfect results, in the format of detect's that the suffix names."""
        path = self.root.parent / file_name
        form, entries = FORMATS[path.suffix[1:]], []
        for count, image in enumerate(images, 1):
            index = official_index(name) if (name := frame_name(str(image))) else None
            listed = 0 if index is None or path.suffix == ".mot" else index + 1
            people = Detections(np.array([self.boxes[image]], float), np.array([1 - count / 100]))
            ids = CocoIds(index) if listed else None
            result = FrameResult(rename(image), 0, listed or count, *size, people, ids=ids)
            entries += form.entries(result)
        path.write_text(form.head + form.between.join(entries) + form.tail, newline="")
        return path


@pytest.fixture
def street(tmp_path):
    """YOLO with masks. Both splits use the stems 1D, 2N, 3D, ..., which sort in two ways."""
    scene = Scene(tmp_path / "street", {})
    for split, count in (("test", 12), ("train", 3)):
        for number in range(1, count + 1):
            stem = f"{number}{'ND'[number % 2]}"
            left, picture = scene.add(scene.root / "images" / split / f"{stem}.png")
            label, mask = (scene.root / kind / split / stem for kind in ("labels", "masks"))
            for file in (label, mask):
                file.parent.mkdir(parents=True, exist_ok=True)
            label.with_suffix(".txt").write_text(
                f"0 {(left + 15) / WIDTH} 0.375 {30 / WIDTH} {80 / HEIGHT}\n"
            )
            cv2.imwrite(f"{mask}.png", np.uint8(picture > 100) * 255)
    (scene.root / "data.yaml").write_text('names: [person]\nconditions: {day: "*D", night: "*N"}\n')
    return scene


@pytest.fixture
def kaist(tmp_path):
    """KAIST's layout, with the same two stems in every video."""
    scene = Scene(tmp_path / "kaist", {})
    for video in ("set00/V000", "set06/V000", "set06/V001", "set09/V000"):
        for stem in ("I00019", "I00039"):
            left, _ = scene.add(scene.root / "images" / video / "lwir" / f"{stem}.jpg")
            label = scene.root / "annotations" / video / f"{stem}.txt"
            label.parent.mkdir(parents=True, exist_ok=True)
            label.write_text(f"% bbGt version=3\nperson {left} 50 30 80 0 0 0 0 0 0 0\n")
    return scene


@pytest.fixture
def scored(cli):
    """Run `evaluate --json`, and give the first result and the messages."""

    def run(*arguments):
        outcome = cli("evaluate", *arguments, "--json")
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)["results"][0], outcome.err

    return run


@pytest.fixture(scope="session")
def pycocotools_ap():
    """COCO AP by the reference code, with ignore regions as crowds."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def entries(frame, boxes, **rest):
        for x, y, w, h in xyxy_to_xywh(boxes).tolist():
            yield {"image_id": frame, "category_id": 1, "bbox": [x, y, w, h], "area": w * h, **rest}

    def run(samples, detections):
        labels, results = [], []
        for frame, (each, people) in enumerate(zip(samples, detections, strict=True)):
            labels += [*entries(frame, each.boxes, iscrowd=0), *entries(frame, each.ignore, iscrowd=1)]
            results += [
                e | {"score": s} for e, s in zip(entries(frame, people.xyxy), people.scores, strict=True)
            ]
        truth = COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": frame} for frame in range(len(samples))],
            "categories": [{"id": 1}],
            "annotations": [label | {"id": number} for number, label in enumerate(labels, 1)],
        }
        truth.createIndex()
        judge = COCOeval(truth, truth.loadRes(results), "bbox")
        judge.params.areaRng, judge.params.maxDets = judge.params.areaRng[:1], [100]
        judge.evaluate()
        judge.accumulate()
        return judge.eval["precision"].mean()

    return run
