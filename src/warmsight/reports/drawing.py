"""Drawing people on a frame."""

import cv2
import numpy as np

from warmsight.detection.detections import Detections

Colour = tuple[int, int, int]  # blue, green, red

GREEN: Colour = (80, 230, 60)
TRACK_COLOURS: list[Colour] = [
    GREEN,
    (0, 200, 255),
    (255, 190, 60),
    (230, 130, 255),
    (60, 140, 255),
    (220, 240, 80),
    (90, 250, 230),
    (255, 160, 170),
]
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_people(picture: np.ndarray, detections: Detections) -> np.ndarray:
    """A (H, W, 3) BGR copy of an 8-bit grey or BGR picture, with each person's box, score and track."""
    canvas = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture.copy()
    for row in reversed(range(len(detections))):  # the best box goes on top
        label, colour = f"{detections.scores[row]:.2f}", GREEN
        if detections.track_ids is not None:
            track = int(detections.track_ids[row])
            label, colour = f"#{track}", TRACK_COLOURS[track % len(TRACK_COLOURS)]
        draw_box(canvas, detections.xyxy[row], colour, label)
    return canvas


def draw_box(canvas: np.ndarray, box: np.ndarray, colour: Colour, label: str = "") -> None:
    """Draw one x1, y1, x2, y2 box on a BGR picture, in place, with its label above it."""
    left, top, right, bottom = (round(float(edge)) for edge in box)
    width = _line_width(canvas)
    # A dark rim keeps the line visible on false colour.
    cv2.rectangle(
        canvas, (left - width, top - width), (right - 1 + width, bottom - 1 + width), (0, 0, 0), width
    )
    cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), colour, width)
    if label and min(canvas.shape[:2]) >= 160:  # on smaller frames it would hide the people
        draw_label(canvas, label, left, top, colour)


def draw_label(canvas: np.ndarray, text: str, left: int, bottom: int, colour: Colour) -> None:
    """Draw black text on a patch of colour, in place, moved as needed to stay inside the picture."""
    scale = 0.36 * _line_width(canvas)
    (width, height), _ = cv2.getTextSize(text, FONT, scale, 1)
    left, bottom = max(min(left, canvas.shape[1] - width - 2), 0), max(bottom, height + 3)
    cv2.rectangle(canvas, (left, bottom - height - 3), (left + width + 1, bottom), colour, cv2.FILLED)
    cv2.putText(canvas, text, (left + 1, bottom - 2), FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)


def _line_width(canvas: np.ndarray) -> int:
    return max(round(min(canvas.shape[:2]) / 500), 1)
