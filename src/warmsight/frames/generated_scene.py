"""A generated street at night, for the demo and for checks that must run without data."""

import cv2
import numpy as np

CANVAS = (1280, 1024)  # drawn at this size, then shrunk, for smooth edges
HORIZON = 430
WALKERS = ((0.2, 0.86), (0.43, 0.62), (0.6, 0.75), (0.84, 0.68))  # where their feet are, as shares


def generate_scene(width: int = 640, height: int = 512, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """A white-hot (height, width) uint8 frame, and the (N, 4) boxes of the people drawn in it."""
    rng = np.random.default_rng(seed)
    canvas = _street(rng)
    boxes = []
    for across, down in WALKERS:
        feet = (np.array([across, down]) + rng.uniform(-0.02, 0.02, 2)) * CANVAS
        warmth = _walker(feet, 0.8 * (feet[1] - HORIZON), rng)
        np.copyto(canvas, warmth, where=warmth > 0)
        left, top, wide, tall = cv2.boundingRect(warmth)
        boxes.append([left, top, left + wide, top + tall])
    frame = cv2.resize(cv2.GaussianBlur(canvas, (0, 0), 2), (width, height), interpolation=cv2.INTER_AREA)
    frame = np.clip(frame + rng.normal(0, 1.5, frame.shape), 0, 255).astype(np.uint8)
    return frame, np.array(boxes) * np.tile(np.divide((width, height), CANVAS), 2)


def _street(rng: np.random.Generator) -> np.ndarray:
    width, height = CANVAS
    rows = np.interp(np.arange(height), [0, HORIZON, HORIZON + 20, height], [12, 40, 62, 88])
    canvas = (rows[:, None] + cv2.resize(rng.normal(0, 2, (40, 16)), CANVAS)).astype(np.uint8)
    for left in range(0, width, 260):
        top = int(rng.integers(90, 280))
        cv2.rectangle(canvas, (left, top), (left + 220, HORIZON + 20), int(rng.integers(55, 80)), -1)
        for y in range(top + 25, HORIZON - 40, 70):
            for x in range(left + 20, left + 190, 66):
                cv2.rectangle(canvas, (x, y), (x + 46, y + 36), int(rng.integers(70, 135)), -1)
    cv2.line(canvas, (930, 640), (930, 210), 105, 9)
    cv2.ellipse(canvas, (905, 208), (34, 11), 0, 0, 360, 245, -1)  # a lamp: hot, and nobody
    return canvas


def _walker(feet: np.ndarray, tall: float, rng: np.random.Generator) -> np.ndarray:
    """A figure in mid-stride on an empty canvas. Places are in body heights: ahead, and above the ground."""
    figure = np.zeros(CANVAS[::-1], np.uint8)
    stride, facing = rng.uniform(0.07, 0.14), rng.choice((-1, 1))

    def limb(places: list[tuple[float, float]], thickness: float, warmth: int) -> None:
        points = (feet + np.array(places) * (facing * tall, -tall)).astype(np.int32)
        cv2.polylines(figure, [points], False, warmth, max(round(thickness * tall), 1))

    for side in (-1, 1):
        hip, knee, heel = (side * 0.03, 0.5), (side * stride * 0.6 + 0.02, 0.28), (side * stride, 0.03)
        limb([hip, knee], 0.09, 185)
        limb([knee, heel], 0.062, 178)
        limb([heel, (heel[0] + 0.05, 0.015)], 0.035, 150)
        hand = (side * (0.07 + stride / 2) + 0.02, 0.47)
        limb([(side * 0.075, 0.79), (side * 0.11, 0.63), hand], 0.052, 168)
        limb([hand, (hand[0], 0.45)], 0.042, 215)
    limb([(0, 0.55), (0, 0.75)], 0.18, 160)
    limb([(0.005, 0.82), (0.01, 0.88)], 0.052, 215)
    limb([(0.012, 0.92), (0.012, 0.945)], 0.1, 230)
    return figure
