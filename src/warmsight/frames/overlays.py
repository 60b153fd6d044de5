"""Painting over the white crosshairs, clocks and captions that cameras draw on their pictures.

No lens gives strokes so thin, sharp and white, in straight lines or in rows of one height.
"""

import cv2
import numpy as np

WHITE, PURE = 200, 235  # the dimmest pixel of a stroke, and their mean: compression dims them
CONTRAST = 70  # levels above the ground
THICKEST = 6  # pixels
SHORTEST_LINE = 13
MIN_LETTERS = 4
MAX_LETTER_WIDTH = 3  # letter heights, as blur joins letters
MAX_CROSS_ASPECT_RATIO = 1.5
MAX_ARM_DIFFERENCE = 3  # pixels, between the lengths of an open crosshair's arms
CAPTION_BAND = 0.2  # of the height
MAX_STROKES = 600  # more are a texture
MIN_SIDE = 100  # in a tiny frame, everything is thin and sharp
MIN_LETTER_HEIGHT, MAX_LETTER_HEIGHT = 7, 48
MAX_LETTER_GAP = 1.2  # letter heights
MAX_CROSS_FILL, MIN_ARM_FILL = 0.4, 0.85  # how much of a cross's box, and of its middle lines, is white
MIN_LINE_SHARE = 0.6  # of what is white around a cross
LINE_SHARPNESS, TEXT_SHARPNESS = 0.75, 0.5  # shares of a stroke's contrast that are lost within one pixel
MIN_FRINGE = 4  # grey levels
INPAINT_RADIUS = 2  # pixels
NEIGHBOURS = np.ones((3, 3), np.uint8)
WIDER_THAN_STROKE = np.ones((THICKEST + 1, THICKEST + 1), np.uint8)


def without_overlays(grey: np.ndarray, whiteness: np.ndarray) -> np.ndarray | None:
    """An (H, W) uint8 frame without its overlays; None if it has none.

    `whiteness` is the frame itself or, for false colour, the darkest channel of each pixel.
    """
    if min(grey.shape) < MIN_SIDE or whiteness.max() < PURE:
        return None
    white = _above(whiteness, WHITE)
    boxes = _sharp_marks(whiteness, white)
    if not 0 < len(boxes) <= MAX_STROKES:
        return None
    mended = None
    for find_boxes, find_strokes in ((_crosshairs, _lines), (_captions, _text)):
        for left, top, width, height in find_boxes(boxes, white):
            margin = THICKEST + (height if find_strokes is _text else 0)  # for a sign or a unit
            rows = slice(max(top - THICKEST, 0), top + height + THICKEST)
            columns = slice(max(left - margin, 0), left + width + margin)
            if (strokes := find_strokes(whiteness[rows, columns], white[rows, columns])) is not None:
                mended = grey.copy() if mended is None else mended
                _paint_over(mended[rows, columns], strokes)
    return mended


def _sharp_marks(whiteness: np.ndarray, white: np.ndarray) -> np.ndarray:
    """(N, 4) left, top, width and height of the white shapes that have much darker neighbours."""
    marks = cv2.erode(whiteness, NEIGHBOURS)  # reused, as fresh memory costs more than the work
    cv2.threshold(marks, WHITE - CONTRAST, 255, cv2.THRESH_BINARY_INV, dst=marks)
    cv2.bitwise_and(marks, white, dst=marks)
    if cv2.countNonZero(marks) < 2 * SHORTEST_LINE:
        return np.zeros((0, 4), int)
    left, top, width, height = cv2.boundingRect(marks)
    part = np.s_[top : top + height, left : left + width]
    grown = cv2.bitwise_and(cv2.dilate(marks[part], NEIGHBOURS, iterations=2), white[part])
    outlines = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))[0]
    return np.array([cv2.boundingRect(outline) for outline in outlines])


def _crosshairs(boxes: np.ndarray, white: np.ndarray) -> list[list[int]]:
    return _crosses(boxes, white) + _open_cross_arms(boxes, white)


def _crosses(boxes: np.ndarray, white: np.ndarray) -> list[list[int]]:
    shorter, longer = np.sort(boxes[:, 2:], axis=1).T
    is_square = (shorter >= SHORTEST_LINE) & (longer < MAX_CROSS_ASPECT_RATIO * shorter)
    return [
        [left, top, width, height]
        for left, top, width, height in boxes[is_square].tolist()
        if _is_cross(white[top : top + height, left : left + width] > 0)
    ]


def _open_cross_arms(boxes: np.ndarray, white: np.ndarray) -> list[list[int]]:
    """The arms of a cross that is open in the middle of the frame. One may be lost in a hot thing."""
    sizes = boxes[:, 2:]
    shorter, longer = np.sort(sizes, axis=1).T
    is_thin = (longer > THICKEST) & (shorter <= THICKEST)
    off_centre = np.abs(boxes[:, :2] + sizes / 2 - np.divide(white.shape[::-1], 2))
    # (N, 2): whether a mark lies along the frame's upright middle line, and along its level one.
    on_axis = is_thin[:, None] & (sizes == shorter[:, None]) & (off_centre < THICKEST)
    is_arm, has_both_axes = on_axis.any(axis=1), on_axis.any(axis=0).all()
    if is_arm.sum() in (3, 4) and has_both_axes and np.ptp(longer[is_arm]) <= MAX_ARM_DIFFERENCE:
        return boxes[is_arm].tolist()
    return []


def _is_cross(mark: np.ndarray) -> bool:
    has_arms = all(_middle_fifth(mark.mean(axis)).max() > MIN_ARM_FILL for axis in (0, 1))
    return has_arms and mark.mean() < MAX_CROSS_FILL


def _middle_fifth(values: np.ndarray) -> np.ndarray:
    return values[len(values) * 2 // 5 : len(values) * 3 // 5 + 1]


def _lines(whiteness: np.ndarray, white: np.ndarray) -> np.ndarray | None:
    """The level and upright lines, if they are most of what is white here."""
    lines = np.zeros_like(white)
    for along in ((1, THICKEST + 1), (THICKEST + 1, 1)):
        lines |= cv2.morphologyEx(white, cv2.MORPH_OPEN, np.ones(along, np.uint8))
    is_mostly_lines = cv2.countNonZero(lines) >= MIN_LINE_SHARE * cv2.countNonZero(white)
    if not (is_mostly_lines and _is_drawn(whiteness, lines, LINE_SHARPNESS)):
        return None
    return white & cv2.dilate(lines, NEIGHBOURS)


def _text(whiteness: np.ndarray, white: np.ndarray) -> np.ndarray | None:
    ground = cv2.morphologyEx(whiteness, cv2.MORPH_OPEN, WIDER_THAN_STROKE)
    strokes = white & _above(cv2.subtract(whiteness, ground), CONTRAST)
    return strokes if _is_drawn(whiteness, strokes, TEXT_SHARPNESS) else None


def _is_drawn(whiteness: np.ndarray, strokes: np.ndarray, sharpness: float) -> bool:
    """Whether the strokes are thin, and this share of their contrast is lost within one pixel."""
    if not strokes.any() or cv2.erode(strokes, WIDER_THAN_STROKE).any():
        return False
    near = cv2.dilate(strokes, NEIGHBOURS)
    far = cv2.dilate(near, NEIGHBOURS, iterations=2)
    stroke, beside, ground = (cv2.mean(whiteness, mask)[0] for mask in (strokes, near - strokes, far - near))
    return stroke > PURE and stroke - ground > CONTRAST and stroke - beside > sharpness * (stroke - ground)


def _captions(boxes: np.ndarray, white: np.ndarray) -> list[list[int]]:
    """The box around each run of marks that have one top and one bottom, near the frame's top or bottom."""
    _, tops, widths, heights = boxes.T
    is_outer = np.abs((tops + heights / 2) / len(white) - 0.5) > 0.5 - CAPTION_BAND
    has_letter_height = (heights >= MIN_LETTER_HEIGHT) & (heights <= MAX_LETTER_HEIGHT)
    letters = boxes[is_outer & has_letter_height & (widths <= MAX_LETTER_WIDTH * heights)]
    runs: list[list[list[int]]] = []
    for box in sorted(letters.tolist()):
        if run := next((run for run in runs if _continues(run[-1], box)), None):
            run.append(box)
        else:
            runs.append([box])
    return [_box_of_run(run) for run in runs if len(run) >= MIN_LETTERS]


def _box_of_run(letters: list[list[int]]) -> list[int]:
    left, top, _, height = letters[0]
    last_left, _, last_width, _ = letters[-1]
    return [left, top, last_left + last_width - left, height]


def _continues(before: list[int], box: list[int]) -> bool:
    (left, top, width, height), (next_left, next_top, _, next_height) = before, box
    is_level = abs(next_top - top) <= 1 and abs(next_top + next_height - top - height) <= 1
    return is_level and next_left - left - width <= MAX_LETTER_GAP * height


def _paint_over(patch: np.ndarray, strokes: np.ndarray) -> None:
    """Fill the strokes from the pixels around them, and their fringe where it is blended with them."""
    wider = cv2.dilate(strokes, NEIGHBOURS)
    around = cv2.dilate(wider, NEIGHBOURS) - wider
    has_fringe = abs(cv2.mean(patch, wider - strokes)[0] - cv2.mean(patch, around)[0]) > MIN_FRINGE
    patch[:] = cv2.inpaint(patch, wider if has_fringe else strokes, INPAINT_RADIUS, cv2.INPAINT_NS)


def _above(levels: np.ndarray, threshold: int) -> np.ndarray:
    return cv2.threshold(levels, threshold, 255, cv2.THRESH_BINARY)[1]
