"""The pictures of a visit."""

import cv2
import numpy as np

from warmsight.detection.zones import Zones
from warmsight.events.visits import Sighting
from warmsight.reports.drawing import GREEN, draw_box, draw_zones, to_canvas

CROP_SIDE = 320
SURROUNDINGS = 2.5  # the crop's side, as a multiple of the box's longer one
SMALLEST_VIEW = 64  # pixels of the source
LONGEST_FRAME_SIDE = 1280
RING = 0.06  # of the frame's longer side: the radius of a ring round someone smaller than that
CLEARANCE = 4  # pixels between the person and the line, which would otherwise hide a small one


def crop_picture(sighting: Sighting) -> np.ndarray:
    """The person with their surroundings, square where the frame allows."""
    picture, box = sighting.frame.picture, sighting.box
    frame_size = np.array(picture.shape[1::-1])
    side = max(SURROUNDINGS * (box[2:] - box[:2]).max(), SMALLEST_VIEW)
    size = np.minimum(frame_size, round(side))
    corner = np.clip((box[:2] + box[2:] - size) / 2, 0, frame_size - size).astype(int)
    (left, top), (right, bottom) = corner, corner + size
    crop = picture[top:bottom, left:right]
    return _marked(crop, box - np.tile(corner, 2), CROP_SIDE / size.max())


def frame_picture(sighting: Sighting, zones: Zones) -> np.ndarray:
    picture = to_canvas(sighting.frame.picture)
    draw_zones(picture, zones)
    box, side = sighting.box, max(picture.shape)
    if (box[2:] - box[:2]).max() < RING * side:  # its box would be lost in a thumbnail
        centre = box.reshape(2, 2).mean(axis=0).astype(int).tolist()
        cv2.circle(picture, centre, round(RING * side), GREEN, max(side // 200, 1), cv2.LINE_AA)
    return _marked(picture, box, min(LONGEST_FRAME_SIDE / side, 1))


def _marked(picture: np.ndarray, box: np.ndarray, scale: float) -> np.ndarray:
    size = [max(round(side * scale), 1) for side in picture.shape[1::-1]]
    method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    canvas = to_canvas(cv2.resize(picture, size, interpolation=method))
    draw_box(canvas, box * scale + CLEARANCE * np.array([-1, -1, 1, 1]), GREEN)
    return canvas
