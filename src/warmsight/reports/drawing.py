"""Drawing people on a frame."""

import cv2
import numpy as np

from warmsight.detection.detections import Detections
from warmsight.detection.zones import EVERYWHERE, Zones
from warmsight.errors import UsageError
from warmsight.frames.options import FrameOptions
from warmsight.frames.prepare import Preparer

Colour = tuple[int, int, int]  # blue, green, red

GREEN: Colour = (80, 230, 60)
ZONE_COLOUR: Colour = (255, 255, 0)
IGNORED_COLOUR: Colour = (110, 110, 255)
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
FONT_SCALE = 0.36  # for each pixel of line width
PIXELS_PER_LINE_WIDTH = 500  # of the frame's short side
MIN_LABELLED_SIDE = 160  # on smaller frames, labels would hide the people


def draw_people(picture: np.ndarray, detections: Detections, zones: Zones = EVERYWHERE) -> np.ndarray:
    """A (H, W, 3) BGR copy of an 8-bit grey or BGR picture, with each person's box, score and track."""
    canvas = to_canvas(picture)
    draw_zones(canvas, zones)
    for row in reversed(range(len(detections))):  # the best box goes on top
        label, colour = f"{detections.scores[row]:.2f}", GREEN
        if detections.track_ids is not None:
            track = int(detections.track_ids[row])
            label, colour = f"#{track}", TRACK_COLOURS[track % len(TRACK_COLOURS)]
        draw_box(canvas, detections.xyxy[row], colour, label)
    return canvas


def draw(picture: np.ndarray, people: Detections) -> np.ndarray:
    """Draw each person's box on a copy of a frame, with their track if they have one, or else their score.

    Args:
        picture: An (H, W) grey or (H, W, 3) BGR array. Raw counts are drawn as the network sees them.
        people: Boxes in that frame's pixels.

    Returns:
        (H, W, 3) uint8, BGR.

    Examples:
        >>> frame = np.zeros((120, 160), np.uint8)
        >>> drawn = draw(frame, Detections([[10, 20, 40, 90]], [0.9]))
        >>> drawn.shape, drawn[50, 10].tolist()
        ((120, 160, 3), [80, 230, 60])
    """
    if not isinstance(picture, np.ndarray):
        raise UsageError(f"draw takes an array, such as frame.picture, not {type(picture).__name__}")
    _, shown = Preparer(FrameOptions(palette="none"))(picture)
    return draw_people(shown, people)


def to_canvas(picture: np.ndarray) -> np.ndarray:
    """A BGR copy of an 8-bit grey or BGR picture."""
    return cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) if picture.ndim == 2 else picture.copy()


def draw_zones(canvas: np.ndarray, zones: Zones) -> None:
    """Outline and name each zone on a BGR picture, in place."""
    width, last_pixel = _line_width(canvas), np.array(canvas.shape[1::-1]) - 1
    styles = [(zone, ZONE_COLOUR, zone.name) for zone in zones.watched]
    styles += [(zone, IGNORED_COLOUR, "ignored") for zone in zones.ignored]
    for zone, colour, label in styles:
        corners = zone.corners.round().astype(np.int32)
        cv2.polylines(canvas, [corners], True, (0, 0, 0), width + 2)
        cv2.polylines(canvas, [corners], True, colour, width, cv2.LINE_AA)
        left, top = np.minimum(corners[corners[:, 1].argmin()], last_pixel).tolist()
        draw_label(canvas, label.encode("ascii", "replace").decode(), left, top, colour)


def draw_box(canvas: np.ndarray, box: np.ndarray, colour: Colour, label: str = "") -> None:
    """Draw one x1, y1, x2, y2 box on a BGR picture, in place, with its label above it."""
    left, top, right, bottom = (round(float(edge)) for edge in box)
    width = _line_width(canvas)
    # A dark rim keeps the line visible on false colour.
    cv2.rectangle(
        canvas, (left - width, top - width), (right - 1 + width, bottom - 1 + width), (0, 0, 0), width
    )
    cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), colour, width)
    if label and min(canvas.shape[:2]) >= MIN_LABELLED_SIDE:
        draw_label(canvas, label, left, top, colour)


def draw_label(canvas: np.ndarray, text: str, left: int, bottom: int, colour: Colour) -> None:
    """Draw black text on a patch of colour, in place, moved as needed to stay inside the picture."""
    scale = FONT_SCALE * _line_width(canvas)
    (width, height), _ = cv2.getTextSize(text, FONT, scale, 1)
    left, bottom = max(min(left, canvas.shape[1] - width - 2), 0), max(bottom, height + 3)
    cv2.rectangle(canvas, (left, bottom - height - 3), (left + width + 1, bottom), colour, cv2.FILLED)
    cv2.putText(canvas, text, (left + 1, bottom - 2), FONT, scale, (0, 0, 0), 1, cv2.LINE_AA)


def _line_width(canvas: np.ndarray) -> int:
    return max(round(min(canvas.shape[:2]) / PIXELS_PER_LINE_WIDTH), 1)
