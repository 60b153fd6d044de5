"""What people ride and sit on, and the animals and warm things that must not be taken for them."""

from itertools import pairwise

import numpy as np

from warmsight.training.rendering.clouds import Cloud, block, capsule, merge, ripples, rotation


def two_wheeler(motor: bool, rng: np.random.Generator) -> Cloud:
    """A bicycle or a scooter, with its rider's pelvis at the origin."""
    ground, radius = (-0.85, rng.uniform(0.2, 0.3)) if motor else (-1.0, 0.33)
    hub, frame = ground + radius, rng.uniform(-0.15, 0.3)
    rim = np.linspace(0, 2 * np.pi, 13)
    parts = []
    for along in (-0.3, 0.8):
        tyre, circle = rng.uniform(0.1, 0.7), np.c_[0 * rim, hub + radius * np.sin(rim), radius * np.cos(rim)]
        parts += [
            capsule(ends, 0.05 if motor else 0.02, tyre, rng)
            for ends in pairwise(np.add(circle, (0, 0, along)))
        ]
    tubes = [(0, hub, 0.8), (0, 0.1, 0.55), (0, hub, 0.15), (0, -0.15, -0.05), (0, hub, -0.3)]
    parts += [capsule(ends, 0.07 if motor else 0.02, frame, rng) for ends in pairwise(tubes)]
    parts.append(capsule([(-0.3, 0.1, 0.55), (0.3, 0.1, 0.55)], 0.02, frame, rng))
    if motor:
        parts.append(capsule([(0, -0.3, 0.1), (0, -0.28, -0.45)], 0.16, frame, rng))
        parts.append(capsule([(0, -0.45, 0.65), (0, -0.1, 0.6)], rng.uniform(0.1, 0.2), frame, rng))
        parts.append(capsule([(0.12, hub, 0), (0.15, hub, -0.45)], 0.07, rng.uniform(0.5, 1.8), rng))
    return merge(parts)


def seat(rng: np.random.Generator) -> Cloud:
    """A chair or a bench under the origin."""
    half, warmth = rng.choice((0.22, 0.25, 0.5)), rng.uniform(-0.1, 0.3)
    parts = [block((0, -0.14, 0.08), (2 * half, 0.05, 0.44), warmth, rng)]
    for x in (-half, half):
        parts += [capsule([(x, -0.14, z), (x, -0.55, z)], 0.018, warmth, rng) for z in (-0.12, 0.28)]
    if rng.random() < 0.7:
        parts.append(block((0, 0.2, -0.22), (2 * half, rng.uniform(0.2, 0.5), 0.03), warmth, rng))
    return merge(parts)


def animal(rng: np.random.Generator) -> Cloud:
    """Anything from a dog or a deer to a pig or a bird, standing or at rest."""
    bird = rng.random() < 0.12
    girth, half = rng.uniform(0.12, 0.27), rng.uniform(0.05, 0.15) if bird else rng.uniform(0.2, 0.42)
    legs = rng.uniform(0.25, 0.7) if rng.random() < 0.8 else 0.1
    fur, bare = rng.uniform(0.35, 0.9), rng.uniform(0.7, 1.05)
    parts = [
        capsule(
            [(0, 0, -half), (0, rng.normal(0, 0.04), half)], (girth, girth * rng.uniform(0.8, 1.2)), fur, rng
        )
    ]

    skull, shoulders = rng.uniform(0.04, 0.06) if bird else rng.uniform(0.06, 0.13), (0, girth / 3, half)
    heading = rotation(0, rng.normal(0, 25))
    head = shoulders + heading @ rotation(rng.uniform(-70, 55)) @ (0, 0, girth + rng.uniform(0.03, 0.35))
    nose = head + heading @ rotation(rng.uniform(5, 70)) @ (0, 0, skull * rng.uniform(1.2, 2.6))
    parts.append(capsule([shoulders, head], (girth * (0.3 if bird else 0.65), skull * 0.8), fur, rng))
    parts.append(capsule([head, nose], (skull, skull * 0.5), bare, rng))
    tail = (rng.normal(0, 0.08), rng.uniform(-0.4, 0.25), -half - girth - rng.uniform(0, 0.3))
    parts.append(capsule([(0, girth / 2, -half - girth / 2), tail], (0.035, 0.012), 0.7 * fur, rng))

    ear, stoutness = (
        rng.uniform((0.05, -0.05, -0.06), (0.15, 0.2, 0)),
        0.08 if bird else rng.uniform(0.15, 0.4),
    )
    for side in (-1, 1):
        if not bird:
            parts.append(capsule([head, head + ear * (side, 1, 1)], (0.04, 0.018), bare, rng))
        for along in (0,) if bird else (-half, half):
            hip = np.array([side * girth * 0.55, -girth / 3, along])
            knee = hip + rotation(rng.normal(0, 16)) @ (0, -girth / 2 - legs / 2, 0)
            hoof = knee + rotation(rng.normal(5, 16)) @ (0, -legs / 2, 0)
            parts.append(capsule([hip, knee], (girth * 0.45, girth * stoutness), fur, rng))
            parts.append(capsule([knee, hoof], girth * stoutness * 0.85, (fur + bare) / 2, rng))
    return _mottled(merge(parts), rng)


def warm_thing(rng: np.random.Generator) -> Cloud:
    """A parked two-wheeler, a chair, a post with a lamp or fronds, a radiator, or a heap of shapes."""
    kind, warmth = rng.random(), rng.uniform(0.4, 1)
    if kind < 0.15:
        return two_wheeler(rng.random() < 0.7, rng)
    if kind < 0.22:
        parts = [seat(rng)]
    elif kind < 0.5:
        top = np.array([rng.normal(0, 0.04), rng.uniform(0.9, 1.7), 0])
        parts = [capsule([np.zeros(3), top], (rng.uniform(0.03, 0.15), rng.uniform(0.02, 0.1)), warmth, rng)]
        if rng.random() < 0.5:
            lamp = top + rng.uniform((-0.1, 0, 0), (0.1, 0.2, 0.05))
            parts.append(capsule([top, lamp], rng.uniform(0.06, 0.2), rng.uniform(0.6, 1.3), rng))
        else:
            tips = top + rng.normal(0, 0.28, (rng.integers(3, 12), 3))
            parts += [capsule([top, tip], (0.05, 0.015), 0.7 * warmth, rng) for tip in tips]
    elif kind < 0.6:
        tall = rng.uniform(0.4, 1.1)
        ribs = np.arange(rng.integers(2, 10)) * rng.uniform(0.07, 0.12)
        parts = [capsule([(x, 0, 0), (x, tall, 0)], 0.035, warmth, rng) for x in ribs]
    else:
        parts, centre = [], np.zeros(3)
        for _ in range(rng.integers(1, 5)):
            size, heat = rng.uniform(0.08, 0.6, 3), rng.uniform(0.2, 1.2)
            rounded = rng.random() < 0.5
            ends = [centre, centre + size * rng.normal(0, 0.6, 3)]
            parts.append(
                capsule(ends, size[0] / 2.5, heat, rng) if rounded else block(centre, size, heat, rng)
            )
            centre = centre + size * rng.normal((0, 0.4, 0), 0.4)
    return _mottled(merge(parts), rng)


def _mottled(cloud: Cloud, rng: np.random.Generator) -> Cloud:
    """As uneven as clothes are, so that texture alone does not tell a person."""
    patches, grain = (ripples(cloud.points, rng.uniform(*span), rng) for span in ((0.2, 0.6), (0.06, 0.2)))
    return cloud._replace(
        points=cloud.points + cloud.normals * (rng.uniform(0, 0.012) * patches)[:, None],
        warmth=cloud.warmth + rng.uniform(0.02, 0.13) * patches + rng.uniform(0.01, 0.07) * grain,
    )
