"""Random square views of a frame, as affine matrices, for the paper's networks."""

import cv2
import numpy as np

from warmsight.training.augment.sensor import log_uniform

PERSON_PLACES = (0.1, 0.9)  # where across a crop the chosen person's centre may lie


def random_view(
    size: tuple[int, int],
    crop: int,
    centres: np.ndarray,
    rng: np.random.Generator,
    *,
    zoom: float = 1,
    rotation: float = 0,
    on_person: float = 0,
) -> np.ndarray:
    """The (2, 3) matrix from the pixels of a frame of (width, height) to a crop, mirrored half the time.

    A share `on_person` of the crops hold one of the (N, 2) `centres`. `zoom` is the largest factor, and
    `rotation` the largest angle in degrees, either way. Without both, the matrix moves whole pixels.
    """
    scale = log_uniform(rng, 1 / zoom, zoom)
    spare = np.array(size) - round(crop / scale)  # negative where the frame is smaller than the crop
    low, high = np.minimum(spare, 0), np.maximum(spare, 0)
    corner = rng.integers(low, high, endpoint=True)
    if rng.random() < on_person and len(centres):
        centre = rng.choice(centres).round()
        corner = np.clip(centre - np.rint(rng.uniform(*PERSON_PLACES, 2) * crop / scale), low, high)
    angle = rng.uniform(-rotation, rotation)
    linear = cv2.getRotationMatrix2D((0, 0), angle, scale)[:, :2] * [rng.choice((-1, 1)), 1]
    middle = corner + (crop / scale - 1) / 2
    return np.c_[linear, (crop - 1) / 2 - linear @ middle]


def move_boxes(boxes: np.ndarray, view: np.ndarray) -> np.ndarray:
    """(N, 4) boxes as they lie in a view that does not rotate. They are not clipped."""
    # A matrix counts from the centre of the first pixel, and a box from its corner.
    corners = (boxes.reshape(-1, 2, 2) - 0.5) @ view[:, :2].T + view[:, 2] + 0.5
    return np.sort(corners, axis=1).reshape(-1, 4)
