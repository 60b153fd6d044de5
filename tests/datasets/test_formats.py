import base64
import math
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from warmsight.datasets import load_dataset
from warmsight.datasets.outlines import Patch, Polygon, Runs, draw_outlines, inside_boxes, rectangle, trace
from warmsight.errors import InputError

MASKS = arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 40)))
TRIANGLE = [10, 10, 30, 10, 10, 30]


@pytest.fixture
def load(scene):
    """Load one frame, a.png, from a label file beside it."""

    def run(name, content):
        scene.put(scene.root / "a.png", scene.paint([]))
        scene.put(scene.root / name, content)
        return load_dataset(scene.root).samples[0]

    return run


@given(MASKS)
def test_run_lengths_agree_with_pycocotools(mask):
    size = mask.shape[::-1]
    packed = coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
    assert np.array_equal(draw_outlines([Runs(packed, size)], size), mask)
    assert np.array_equal(draw_outlines([Patch(mask).as_runs()], size), mask)


@given(st.lists(st.integers(-200, 500), min_size=4, max_size=4))
def test_a_rectangle_covers_the_pixels_of_its_box(eighths):
    box = np.sort(np.reshape(eighths, (2, 2)), axis=0).ravel() / 8
    assert np.array_equal(draw_outlines([Polygon(rectangle(*box))], (40, 30)), inside_boxes([box], (30, 40)))


@given(st.lists(st.integers(1, 20), min_size=1, max_size=20))
def test_an_exact_trace_draws_the_same_mask(heights):
    mask = np.arange(20)[:, None] < np.array(heights)
    assert np.array_equal(draw_outlines(map(Polygon, trace(mask, 0)), mask.shape[::-1]), mask)


@pytest.mark.parametrize(
    "line",
    [
        "0 0.5 0.5 0.25 0.5",
        "0.0\t0.5\t0.5\t0.25\t0.5\t0.9",
        "0,0.5,0.5,0.25,0.5",
        "0; 0,5; 0,5; 0,25; 0,5",
        "0 0.375 0.25 0.625 0.25 0.5 0.75",
    ],
)
def test_yolo_lines(load, line):
    assert load("a.txt", line).boxes.tolist() == [[24, 12, 40, 36]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 0.5 0.5", "found 3 values"),
        ("0 32 24 16 24", "not a fraction"),
        ("0 0.5 nan 0.5 0.5", "not a number"),
        ("2 0.5 0.5 0.5 0.5", "class 2 is not one of the 2"),
    ],
)
def test_a_bad_yolo_line_is_named(scene, line, message):
    scene.put(scene.write("yolo") / "labels/test/gate.txt", f"\n{line}")
    with pytest.raises(InputError, match=rf"gate\.txt, line 2: .*{message}"):
        load_dataset(scene.root)


@pytest.mark.parametrize(
    "train",
    ["../images/train", "/content/old/images/train", "C:\\data\\images\\train", "[images/train]", "a.txt"],
)
def test_yolo_paths_are_mended_and_an_unlisted_test_folder_is_found(scene, train):
    scene.put(scene.write("yolo") / "data.yaml", f"path: /gone\ntrain: {train}\nnames: {{0: car, 1: person}}")
    scene.put(scene.root / "a.txt", "./images/train/road.png\n/old/images/train/é walk 1.png")
    for kind in ("images", "labels"):  # another data set's test split
        shutil.copytree(scene.root / kind / "test", scene.root / "other" / kind / "test")
    assert scene.summary(load_dataset(scene.root)) == scene.expected


def coco(*annotations, categories=({"id": 1, "name": "person"},)):
    return {
        "images": [{"id": 7, "file_name": "a.png"}],
        "annotations": [{"image_id": 7, "category_id": 1, **each} for each in annotations],
        "categories": list(categories),
    }


def test_coco_crowds_polygons_and_run_lengths(load):
    runs = {"size": [48, 64], "counts": [48 * 40 + 5, 10, 48 * 24 - 15]}
    crowd = {"bbox": [50, 0, 10, 10], "iscrowd": 1}
    sample = load("a.json", coco({"segmentation": [TRIANGLE]}, {"segmentation": runs}, crowd))
    assert sample.boxes.tolist() == [[10, 10, 30, 30], [40, 5, 41, 15]]
    assert (sample.ignore.tolist(), sample.image_id) == ([[50, 0, 60, 10]], 7)
    assert sample.read_mask().sum() == 190 + 10


@pytest.mark.parametrize("segmentation", [[], [[1, 1, 5, 1, 5, 5, 1, 5]]])
def test_a_frame_has_no_mask_unless_everyone_has_an_outline(load, segmentation):
    boxed = {"bbox": [1, 1, 4, 4], "segmentation": segmentation}
    assert load("a.json", coco({"segmentation": [TRIANGLE]}, boxed)).read_mask is None


def test_roboflows_parent_category_is_no_class(load):
    categories = [{"id": 0, "name": "People"}, {"id": 1, "name": "person", "supercategory": "People"}]
    assert len(load("a.json", coco({"bbox": [1, 1, 4, 4]}, categories=categories)).boxes) == 1


@pytest.mark.parametrize(
    ("shape", "box", "pixels"),
    [
        ({"name": "circle", "cx": 20, "cy": 20, "r": 10}, [10, 10, 30, 30], 314),
        (
            {"name": "ellipse", "cx": 20, "cy": 20, "rx": 10, "ry": 5, "theta": math.pi / 2},
            [15, 10, 25, 30],
            157,
        ),
        (
            {"name": "polygon", "all_points_x": [10, 30, 10], "all_points_y": [10, 10, 30]},
            [10, 10, 30, 30],
            195,
        ),
        (
            {"name": "polyline", "all_points_x": [10, 30, 10], "all_points_y": [10, 10, 30]},
            [10, 10, 30, 30],
            195,
        ),
    ],
)
@pytest.mark.parametrize("attributes", [{}, {"note": "tall", "what": {"person": True}}])
def test_via_shapes(load, shape, box, pixels, attributes):
    point = {"name": "point", "cx": 1, "cy": 1}
    regions = [{"shape_attributes": each, "region_attributes": attributes} for each in (shape, point)]
    sample = load("via.json", {"a": {"filename": "a.png", "regions": regions}})
    assert sample.boxes == pytest.approx(np.array([box]))
    assert sample.read_mask().sum() == pytest.approx(pixels, rel=0.04)


def test_labelme_groups_and_masks(load, scene, tmp_path):
    patch = base64.b64encode(scene.put(tmp_path / "m.png", np.eye(4, dtype=bool)).read_bytes()).decode()
    shapes = [
        {"label": "person", "group_id": 1, "points": np.reshape(TRIANGLE, (3, 2)).tolist()},
        {
            "label": "person",
            "group_id": 1,
            "shape_type": "mask",
            "points": [[40, 40], [43, 43]],
            "mask": patch,
        },
    ]
    sample = load("a.json", {"shapes": shapes})
    assert (sample.boxes.tolist(), sample.read_mask().sum()) == ([[10, 10, 44, 44]], 194)


def test_cvat_masks_run_by_row(load):
    mask = '<mask label="person" occluded="1" rle="1, 2, 3" left="5" top="7" width="3" height="2"/>'
    sample = load("c.xml", f'<annotations><image name="a.png">{mask}</image></annotations>')
    assert (np.argwhere(sample.read_mask()).tolist(), sample.occlusion.tolist()) == ([[7, 6], [7, 7]], [1])


def test_cvat_tracks(scene):
    boxes = "".join(f'<box frame="{n}" outside="{n}" xtl="1" ytl="2" xbr="3" ybr="4"/>' for n in (0, 1))
    meta = "<stop_frame>2</stop_frame><original_size><width>9</width><height>9</height></original_size>"
    xml = f'<annotations><meta><task>{meta}</task></meta><track label="person">{boxes}</track></annotations>'
    dataset = load_dataset(scene.put(scene.root / "c.xml", xml))
    assert [sample.boxes.tolist() for sample in dataset] == [[[1, 2, 3, 4]], [], []]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("entity", ['"person"', 'SYSTEM "name.txt"'])
def test_xml_entities_are_never_expanded(scene, entity, encoding):
    file = scene.write("voc") / "Annotations/gate.xml"
    scene.put(file.with_name("name.txt"), "person")
    xml = file.read_text().replace("<annotation>", f"<!DOCTYPE a [<!ENTITY who {entity}>]><annotation>")
    file.write_text(xml.replace("Person", "&who;"), encoding)
    with pytest.raises(InputError, match=r"gate\.xml: this XML declares entities"):
        load_dataset(scene.root)
