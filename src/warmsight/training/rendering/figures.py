"""Posed people and decoys as small pictures with exact masks."""

from functools import cache
from typing import Literal, NamedTuple

import cv2
import numpy as np

from warmsight.training.rendering import props
from warmsight.training.rendering.bodies import BONES, load_body
from warmsight.training.rendering.clothing import dress
from warmsight.training.rendering.clouds import Cloud, capsule, merge, rotation
from warmsight.training.rendering.poses import POSES, bone_transforms, choose_pose

PIXELS_PER_METRE = 100
ELEVATIONS = ((-6, 14), (14, 38), (38, 62), (62, 90))  # degrees by which each view looks down
MARGIN = 4  # pixels
Kind = Literal["person", "decoy"]


class Figure(NamedTuple):
    """Planes of one size, (h, w)."""

    warmth: np.ndarray  # float16, 0 off the figure
    outline: np.ndarray  # bool: the whole figure, with what it rides or sits on
    person: np.ndarray  # bool


@cache
def render(kind: Kind, view: int, number: int) -> Figure:
    """The same arguments give the same figure. `view` is a place in ELEVATIONS."""
    rng = np.random.default_rng([kind == "person", view, number])
    make = posed_person if kind == "person" else props.animal if rng.random() < 0.55 else props.warm_thing
    return photograph(make(rng), rng.uniform(*ELEVATIONS[view]), rng)


def posed_person(rng: np.random.Generator, pose: str | None = None) -> Cloud:
    pose = pose or choose_pose(rng)
    body = load_body(
        rng.choice(("female", "male")),
        rng.choice(("child", "young", "old"), p=(0.1, 0.7, 0.2)),
        rng.choice(("min", "average", "max")),
    )
    kept, points, warmth = dress(body, rng)
    bones = bone_transforms(body, POSES[pose], rng)
    moves = (body.weights[kept] @ bones.reshape(len(BONES), -1)).reshape(-1, 3, 4)
    points = np.einsum("nij,nj->ni", moves[..., :3], points[kept]) + moves[..., 3]
    normals = np.einsum("nij,nj->ni", moves[..., :3], body.normals[kept])
    parts = [Cloud(points, normals, warmth[kept], np.ones(len(points), bool))]
    if not POSES[pose].lying and rng.random() < 0.15:
        on_back = [np.append(body.joints["spine"] + (0, up, -0.17), 1) for up in (0.05, 0.22)]
        pack = capsule(on_back @ bones[list(BONES).index("spine")].T, 0.13, rng.uniform(-0.1, 0.3), rng)
        parts.append(pack._replace(on_person=~pack.on_person))
    if pose in ("cycle", "scooter"):
        parts.append(props.two_wheeler(pose == "scooter", rng))
    elif pose == "sit" and rng.random() < 0.6:
        parts.append(props.seat(rng))
    return merge(parts)


def photograph(cloud: Cloud, elevation: float, rng: np.random.Generator) -> Figure:
    """Draw a cloud from any side and a random distance, looking down by `elevation` degrees."""
    # Seen from overhead, people lean away from the frame's middle in every direction.
    roll = rng.uniform(0, 360) if elevation > ELEVATIONS[-1][0] else rng.normal(0, 2 + elevation / 6)
    camera = rotation(0, 0, roll) @ rotation(elevation, rng.uniform(0, 360))
    normals = cloud.normals @ camera.T
    front = np.flatnonzero(normals[:, 2] > -0.25)
    x, y, nearness = camera @ cloud.points[front].T
    zoom = PIXELS_PER_METRE / (1 - nearness * np.float32(rng.uniform(0.03, 0.3)))
    rows, columns = ((each - each.min()).astype(np.intp) + MARGIN for each in (-y * zoom, x * zoom))

    # Each pixel keeps the rank in depth of its nearest point; widening by one pixel closes the gaps.
    far_to_near = nearness.argsort()
    ranks = np.zeros((rows.max() + MARGIN, columns.max() + MARGIN), np.float32)
    ranks[rows[far_to_near], columns[far_to_near]] = np.arange(1, len(front) + 1)
    ranks = cv2.medianBlur(cv2.dilate(ranks, np.ones((2, 2), np.uint8)), 3)
    outline, nearest = ranks > 0, far_to_near[ranks.astype(np.intp) - 1]
    shown, depth = front[nearest], np.where(outline, nearness[nearest], np.float32(0))

    # Surfaces look cooler at a glancing angle, hollows keep their warmth, and the sun warms one side.
    glancing = (1 - normals[shown, 2].clip(0, 1)) ** 2
    around = cv2.blur(depth, (9, 9)) / (cv2.blur(outline.astype(np.float32), (9, 9)) + 1e-6)
    sun = rng.normal((0, 1, 0), 0.7) * (rng.uniform(0.1, 0.35) if rng.random() < 0.25 else 0)
    warmth = cloud.warmth[shown] * (1 - rng.uniform(0.05, 0.35) * glancing)
    warmth += rng.uniform(0, 4) * (around - depth).clip(0, 0.06) + (normals[shown] @ sun).clip(0)
    return Figure((warmth * outline).astype(np.float16), outline, cloud.on_person[shown] & outline)
