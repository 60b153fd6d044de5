"""The demo's picture: a frame, its saliency map and its boxes, side by side."""

from pathlib import Path

import cv2
import numpy as np

from warmsight.detection.detections import Detections
from warmsight.errors import UsageError
from warmsight.files import exclusive, write_atomically
from warmsight.reports.drawing import draw_people
from warmsight.saliency.fusion import to_8_bit


def save_demo_picture(path: Path, frame: np.ndarray, people: Detections) -> None:
    if path.suffix.lower() != ".png":
        raise UsageError(f"the picture is a PNG, so {path} should end in .png")
    panels = {"Generated scene": cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)}
    if people.saliency is not None:
        panels["Saliency"] = cv2.applyColorMap(to_8_bit(people.saliency), cv2.COLORMAP_INFERNO)
    panels["People found"] = draw_people(frame, people)
    framed = []
    for title, panel in panels.items():
        framed.append(cv2.copyMakeBorder(panel, 48, 4, 4, 4, cv2.BORDER_CONSTANT, value=(255, 255, 255)))
        cv2.putText(framed[-1], title, (6, 34), cv2.FONT_HERSHEY_SIMPLEX, 1, (30, 30, 30), 1, cv2.LINE_AA)
    with exclusive(path):
        write_atomically(path, cv2.imencode(".png", np.hstack(framed))[1].tobytes())
