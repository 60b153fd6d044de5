import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from warmsight.boxes import area, clip, iou_matrix, xywh_to_xyxy, xyxy_to_xywh

corner, side = st.integers(-10, 30), st.integers(1, 20)
boxes = st.lists(st.tuples(corner, corner, side, side), min_size=1, max_size=6).map(
    lambda rows: xywh_to_xyxy(np.array(rows, float))
)


def painted(box):
    canvas = np.zeros((70, 70), bool)
    x1, y1, x2, y2 = box.astype(int) + 10
    canvas[y1:y2, x1:x2] = True
    return canvas


@given(boxes, boxes)
def test_iou_equals_counting_pixels(first, second):
    counted = [
        [(painted(a) & painted(b)).sum() / (painted(a) | painted(b)).sum() for b in second] for a in first
    ]
    np.testing.assert_allclose(iou_matrix(first, second), counted)


@given(boxes)
def test_formats_round_trip(xyxy):
    np.testing.assert_array_equal(xywh_to_xyxy(xyxy_to_xywh(xyxy)), xyxy)


@given(boxes)
def test_clipping_keeps_the_pixels_inside_the_frame(xyxy):
    assert area(clip(xyxy, 25, 15)).tolist() == [painted(box)[10:25, 10:35].sum() for box in xyxy]
