"""One small scene, written out in each format without the product's writers."""

import csv
import io
import json

import numpy as np
import pytest
from PIL import Image

WIDTH, HEIGHT = 64, 48
# name, split, people's corners
SCENE = [
    ("é walk 1", "train", [(8, 6, 16, 30), (32, 12, 48, 36)]),
    ("road", "train", []),
    ("gate", "test", [(20, 3, 28, 27)]),
]
CAR = (50, 40, 60, 46)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1), "utf-8")
    return path


def paint(boxes, value=255):
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for x1, y1, x2, y2 in boxes:
        pixels[y1:y2, x1:x2] = value
    return pixels


def objects(people):
    return [*(("Person", box) for box in people), ("car", CAR)]


def yolo(root):
    put(root / "data.yaml", "train: images/train\ntest: images/test\nnames: [car, Person]\n")
    for name, split, people in SCENE:
        lines = [
            "{:d} {:.6f} {:.6f} {:.6f} {:.6f}\n".format(
                label == "Person", (a + c) / 128, (b + d) / 96, (c - a) / 64, (d - b) / 48
            )
            for label, (a, b, c, d) in objects(people)
        ]
        put(root / "labels" / split / f"{name}.txt", "".join(lines))


def coco(root):
    for split in ("train", "test"):
        frames = list(enumerate(frame for frame in SCENE if frame[1] == split))
        content = {
            "images": [{"id": i, "file_name": f"{f[0]}.png", "width": 64, "height": 48} for i, f in frames],
            "annotations": [
                {"image_id": i, "category_id": 1 + (label == "car"), "bbox": [a, b, c - a, d - b]}
                for i, frame in frames
                for label, (a, b, c, d) in objects(frame[2])
            ],
            "categories": [{"id": 1, "name": "Person"}, {"id": 2, "name": "car"}],
        }
        put(root / "annotations" / f"instances_{split}.json", content)


def voc(root):
    for name, _, people in SCENE:
        body = "".join(
            f"<object><name>{label}</name>\n<bndbox><xmin>{a}</xmin><ymin>{b}</ymin><xmax>{c}</xmax>"
            f"<ymax>{d}</ymax></bndbox></object>\n"
            for label, (a, b, c, d) in objects(people)
        )
        put(root / "Annotations" / f"{name}.xml", f'<?xml version="1.0"?>\n<annotation>\n{body}</annotation>')
    for split in ("train", "test"):
        put(root / "ImageSets/Main" / f"{split}.txt", "\n".join(f[0] for f in SCENE if f[1] == split))


def via_regions(people):
    return [
        {
            "shape_attributes": {"name": "rect", "x": a, "y": b, "width": c - a, "height": d - b},
            "region_attributes": {"kind": label},
        }
        for label, (a, b, c, d) in objects(people)
    ]


def via2(root):
    entries = {f[0]: {"filename": f"{f[0]}.png", "regions": via_regions(f[2])} for f in SCENE}
    put(root / "project.json", {"_via_settings": {}, "_via_img_metadata": entries})


def via1(root):
    entries = {
        f[0]: {"filename": f"{f[0]}.png", "regions": dict(enumerate(via_regions(f[2])))} for f in SCENE
    }
    put(root / "via_region_data.json", entries)


def via_csv(root):
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    rows.writerow(["#filename", "file_size", "region_shape_attributes", "region_attributes"])
    for name, _, people in SCENE:
        rows.writerows([f"{name}.png", 1, *map(json.dumps, each.values())] for each in via_regions(people))
    put(root / "via_region_data.csv", text.getvalue())


def labelme(root):
    for name, split, people in SCENE:
        shapes = [
            {"label": label, "shape_type": "rectangle", "points": [[c, d], [a, b]], "group_id": None}
            for label, (a, b, c, d) in objects(people)
        ]
        put(root / "images" / split / f"{name}.json", {"shapes": shapes, "imagePath": f"..\\old\\{name}.png"})


def cvat(root):
    images = "".join(
        f'<image name="{name}.png" subset="{split.title()}" width="64" height="48">\n'
        + "".join(
            f'<box label="{label}" xtl="{a}" ytl="{b}" xbr="{c}" ybr="{d}"/>\n'
            for label, (a, b, c, d) in objects(people)
        )
        + "</image>\n"
        for name, split, people in SCENE
    )
    put(root / "annotations.xml", f"<annotations>\n{images}</annotations>")


def masks(root):
    put(root / "classes.txt", "background\ncar\nPerson\n")
    for name, split, people in SCENE:
        put(root / "masks" / split / f"{name}.png", paint(people, 2) + paint([CAR], 1))


WRITERS = {each.__name__: each for each in (yolo, coco, voc, via1, via2, via_csv, labelme, cvat, masks)}


class Scene:
    """Writes the scene below `root`; `put` and `paint` change it."""

    put, paint = staticmethod(put), staticmethod(paint)
    expected = sorted((name, split, sorted(map(list, people))) for name, split, people in SCENE)

    def __init__(self, root):
        self.root = root

    def write(self, kind):
        for name, split, people in SCENE:
            put(self.root / "images" / split / f"{name}.png", paint(people, 150) + 30)
        WRITERS[kind](self.root)
        return self.root

    def add_masks(self, value=255):
        for name, split, people in SCENE:
            put(self.root / "masks" / split / f"{name}.png", paint(people, value))

    @staticmethod
    def summary(dataset):
        return sorted((sample.name, sample.split, sorted(sample.boxes.tolist())) for sample in dataset)


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "scene")


@pytest.fixture(params=WRITERS)
def kind(request):
    return request.param
