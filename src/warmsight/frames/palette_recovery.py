"""Recovering a palette that is not listed from the picture alone.

A palette is a curve through colour space, and neighbouring pixels mostly lie near each other on it.
"""

import numpy as np

from warmsight.frames.colour_space import ColourSample, squared_distances
from warmsight.frames.palettes import Palette

SAMPLE_SIZE = (192, 144)
SPACING = 11.0  # between the stops, in colour space
MAX_STOPS = 96
WARMTH = np.array([-0.5, 0.5, 1])  # of blue, green and red: palettes start blue or black


def recover_palette(picture: np.ndarray) -> Palette | None:
    """The curve through the colours of a BGR picture, from its colder looking end. It may fit badly."""
    sample = ColourSample(picture, SAMPLE_SIZE)
    stop_of = _stops(sample)
    pixels = np.bincount(stop_of, sample.counts)
    if len(pixels) < 3:
        return None

    def means(values: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(stop_of, each * sample.counts) / pixels for each in values.T], axis=1)

    points = means(sample.points).astype(np.float32)
    distances = np.sqrt(squared_distances(points, points).clip(1))
    meetings = np.zeros_like(distances)
    np.add.at(meetings, tuple(stop_of[sample.neighbours]), 1)
    tree = _spanning_tree(distances**2 / np.sqrt(meetings + meetings.T + 0.05))
    path = _heaviest_path(tree, pixels**0.25)
    colours = means(sample.colours)[path]
    along = np.concatenate([[0], np.cumsum(distances[path[:-1], path[1:]])])
    table = np.stack([np.interp(np.linspace(0, along[-1], 256), along, each) for each in colours.T], axis=1)
    step = 1 if colours[-1] @ WARMTH >= colours[0] @ WARMTH else -1
    return Palette(table[::step].round().astype(np.uint8))


def _stops(sample: ColourSample) -> np.ndarray:
    """For each colour, the nearest of a few common ones that are evenly spaced."""
    counts = sample.counts.copy()
    centres: list[np.ndarray] = []
    while counts.max() > 1 and len(centres) < MAX_STOPS:
        centres.append(sample.points[counts.argmax()])
        counts[np.square(sample.points - centres[-1]).sum(axis=1) < SPACING**2] = 0
    return squared_distances(sample.points, np.array(centres)).argmin(axis=1)


def _spanning_tree(costs: np.ndarray) -> list[list[int]]:
    """Each node's neighbours in the cheapest tree, by Prim's method."""
    tree: list[list[int]] = [[] for _ in costs]
    is_joined = np.arange(len(costs)) == 0
    nearest = np.zeros(len(costs), int)
    for _ in range(len(costs) - 1):
        cheapest = costs[np.arange(len(costs)), nearest]
        node = int(np.where(is_joined, np.inf, cheapest).argmin())
        tree[node].append(int(nearest[node]))
        tree[nearest[node]].append(node)
        is_joined[node] = True
        nearest[costs[node] < cheapest] = node
    return tree


def _heaviest_path(tree: list[list[int]], weights: np.ndarray) -> list[int]:
    """The branches that it leaves out are overlays, and colours that bled at edges."""

    def heaviest_from(node: int, before: int) -> tuple[float, list[int]]:
        onward = (heaviest_from(other, node) for other in tree[node] if other != before)
        weight, path = max(onward, default=(0, []))
        return weight + weights[node], [node, *path]

    end = heaviest_from(0, -1)[1][-1]
    return heaviest_from(end, -1)[1]
