"""Dressing a body: what covers it, how thickly, and how much warmth comes through."""

from typing import NamedTuple

import numpy as np

from warmsight.training.rendering.bodies import BONES, Body
from warmsight.training.rendering.clouds import ripples


class Dressed(NamedTuple):
    kept: np.ndarray  # (N,) bool; the rest of the skirt and hair is cut off
    points: np.ndarray  # (N, 3), puffed out
    warmth: np.ndarray  # (N,)


def dress(body: Body, rng: np.random.Generator) -> Dressed:
    x, y, z = body.points.T
    joints, strongest = body.joints, body.weights.argmax(axis=1)
    skin, skirt, long_hair = (body.surface == index for index in range(3))

    def part(*prefixes: str) -> np.ndarray:
        return skin & np.array([bone.startswith(prefixes) for bone in BONES])[strongest]

    hip, ankle, neck, crown = joints["thigh_l"][1], joints["foot_l"][1], joints["head"][1], y[skin].max()
    up_head, down_leg = (y - neck) / (crown - neck), (hip - y) / (hip - ankle)
    along_arm = (np.abs(x) - joints["upperarm_l"][0]) / (joints["hand_l"][0] - joints["upperarm_l"][0])
    forwards = z - joints["head"][2]

    winter = rng.random()
    summer = winter < 0.35
    head, arms, feet = part("head"), part("upperarm", "lowerarm"), part("foot")
    trunk = part("pelvis", "spine", "thigh", "calf")
    hem = rng.uniform(-0.1, 0.12)
    sleeves = rng.choice((0, 0.35, 0.35, 1.1)) if summer else 1.1
    top = (trunk & (down_leg < hem)) | (arms & (along_arm < sleeves))
    trousers = trunk & ~top & (down_leg < (rng.choice((0.25, 0.45, 1.1)) if summer else 1.1))
    face = head & (up_head < rng.uniform(0.72, 0.82)) & (forwards > rng.uniform(0.02, 0.08))
    hair = head & ~face & (up_head > rng.uniform(0.2, 0.45))
    coat = skirt & (down_leg < (rng.uniform(0.15, 0.85) if rng.random() < 0.25 else -1))
    long_hair &= (up_head > (rng.uniform(-0.8, 0.3) if rng.random() < 0.2 else 9)) & (forwards < 0.08)

    top_warmth = np.clip(0.85 - 0.7 * winter + rng.normal(0, 0.14), -0.05, 0.95)
    covers = [  # where, warmth, thickness
        (top | coat, top_warmth, rng.uniform(0.005, 0.018) + 0.035 * winter**2),
        (trousers, np.clip(0.75 - 0.35 * winter + rng.normal(0, 0.15), 0, 0.95), rng.uniform(0.004, 0.025)),
        (hair | long_hair, rng.uniform(0.25, 0.95), rng.uniform(0.003, 0.015)),
        (feet, rng.uniform(0.1, 0.8), 0.012),
    ]
    extras = [  # chance, then the same
        (0.3 * winter, head & ~face, top_warmth, 0.03),  # a hood
        (0.15, head & (up_head > 0.7), rng.uniform(0, 0.5), 0.025),  # a hat or helmet
        (0.2, face & (np.abs(up_head - 0.6) < 0.07), rng.uniform(0.1, 0.5), 0),  # glasses
        (0.4 * winter, part("hand"), rng.uniform(0.2, 0.7), 0.005),  # gloves, or cold hands
        (0.25, top & (np.abs(x) < rng.uniform(0.03, 0.09)) & (forwards > 0), rng.uniform(0.5, 0.9), 0.01),
    ]
    covers += [(where, warmth, thick) for chance, where, warmth, thick in extras if rng.random() < chance]

    warmth = np.where(head, 1, rng.uniform(0.8, 1)).astype(np.float32)
    thickness = np.zeros(len(y), np.float32)
    for where, cover_warmth, cover_thickness in covers:
        warmth[where], thickness[where] = cover_warmth, cover_thickness
    # Cloth is warm where it lies on the body and cool where it stands off, in patches and in folds.
    patches = ripples(body.points, rng.uniform(0.2, 0.5), rng)
    folds = ripples(body.points, rng.permutation([0.07, 0.12, 0.3]), rng)
    on_shoulders = np.maximum(body.normals[:, 1], 0) * top
    relief = rng.uniform(0.02, 0.11) * patches + rng.uniform(0.01, 0.08) * folds
    warmth += np.where(thickness > 0, relief, 0.3 * relief) + rng.uniform(0, 0.25) * on_shoulders
    thickness *= 1 - 0.3 * patches - 0.15 * folds
    points = body.points + body.normals * thickness[:, None]
    return Dressed(skin | coat | long_hair, points, warmth)
