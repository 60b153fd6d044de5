"""Surfaces as clouds of points, which NumPy can pose and draw with no rasteriser."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

POINTS_PER_SQUARE_METRE = 18_000


class Cloud(NamedTuple):
    points: np.ndarray  # (N, 3) float32
    normals: np.ndarray  # (N, 3) float32
    warmth: np.ndarray  # (N,) float32
    on_person: np.ndarray  # (N,) bool


def merge(clouds: Iterable[Cloud]) -> Cloud:
    return Cloud(*map(np.concatenate, zip(*clouds, strict=True)))


def rotation(pitch: float = 0, yaw: float = 0, roll: float = 0) -> np.ndarray:
    """(3, 3): a turn about y, then z, then x, each in degrees."""
    angles = np.radians([pitch, yaw, roll])
    (cx, cy, cz), (sx, sy, sz) = np.cos(angles), np.sin(angles)
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]], np.float32)
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]], np.float32)
    about_z = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]], np.float32)
    return about_x @ about_z @ about_y


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]


def ripples(points: np.ndarray, wavelength: ArrayLike, rng: np.random.Generator) -> np.ndarray:
    """(N,) smooth noise of deviation near 1. `wavelength` may differ along x, y and z."""
    waves = (rng.normal(0, 3.6, (6, 3)) / np.asarray(wavelength)).astype(np.float32)
    angles = waves @ points.T + rng.uniform(0, 2 * np.pi, (6, 1)).astype(np.float32)
    return np.sin(angles + np.sin(angles[::-1] * np.float32(0.4))).sum(axis=0) * np.float32(3**-0.5)


def capsule(
    ends: ArrayLike, radii: float | tuple[float, float], warmth: float, rng: np.random.Generator
) -> Cloud:
    """A round-ended rod between two points; `radii` may taper it."""
    (start, end), (first, last) = np.asarray(ends, float), np.broadcast_to(radii, 2)
    length, radius = float(np.linalg.norm(end - start)), max(first, last)
    count = int(POINTS_PER_SQUARE_METRE * 2 * np.pi * radius * (length + 2 * radius)) + 1
    axis, normals = unit(end - start), unit(rng.normal(size=(count, 3)))
    along_axis = normals @ axis
    on_side = rng.random(count) < length / (length + 2 * radius)
    normals = unit(normals - (along_axis * on_side)[:, None] * axis)
    along = np.where(on_side, rng.random(count), along_axis > 0)[:, None]
    return _thing(start + along * (end - start) + normals * (first + along * (last - first)), normals, warmth)


def block(centre: ArrayLike, size: ArrayLike, warmth: float, rng: np.random.Generator) -> Cloud:
    """A box with its sides along the axes."""
    size = np.asarray(size, float)
    faces = size.prod() / size
    count = int(POINTS_PER_SQUARE_METRE * 2 * faces.sum()) + 1
    normals = np.eye(3)[rng.choice(3, count, p=faces / faces.sum())] * rng.choice((-1, 1), (count, 1))
    inside = np.where(normals != 0, normals / 2, rng.random((count, 3)) - 0.5)
    return _thing(np.asarray(centre) + inside * size, normals, warmth)


def _thing(points: np.ndarray, normals: np.ndarray, warmth: float) -> Cloud:
    count = len(points)
    return Cloud(
        points.astype(np.float32),
        normals.astype(np.float32),
        np.full(count, warmth, np.float32),
        np.zeros(count, bool),
    )
