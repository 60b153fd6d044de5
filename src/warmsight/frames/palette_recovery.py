"""Recovering a palette that is not listed from the picture alone.

A palette is a curve through colour space, and neighbouring pixels mostly lie near each other on it.
"""

import numpy as np

from warmsight.frames.colour_space import ColourSample, squared_distances
from warmsight.frames.palettes import Palette, interpolate_colours

SAMPLE_SIZE = (192, 144)
SPACING = 11.0  # between the stops, in colour space
MIN_STOPS, MAX_STOPS = 3, 96
PSEUDO_COUNT = 0.05  # lets two stops be joined though their pixels never touch
AREA_POWER = 0.25  # a path gains more from many stops than from a few large ones
WARMTH = np.array([-0.5, 0.5, 1])  # of blue, green and red: palettes start blue or black


def recover_palette(picture: np.ndarray) -> Palette | None:
    """The curve through the colours of a BGR picture, from its colder looking end. It may fit badly."""
    sample = ColourSample(picture, SAMPLE_SIZE)
    stop_of = _stops(sample)
    pixels = np.bincount(stop_of, sample.counts)
    if len(pixels) < MIN_STOPS:
        return None

    def means(values: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(stop_of, each * sample.counts) / pixels for each in values.T], axis=1)

    points = means(sample.points).astype(np.float32)
    distances = np.sqrt(squared_distances(points, points).clip(1))
    adjacency = np.zeros_like(distances)  # how often the pixels of two stops are neighbours
    np.add.at(adjacency, tuple(stop_of[sample.neighbours]), 1)
    costs = distances**2 / np.sqrt(adjacency + adjacency.T + PSEUDO_COUNT)
    path = _heaviest_path(_spanning_tree(costs), pixels**AREA_POWER)
    colours = means(sample.colours)[path]
    table = _evenly_spaced(colours, distances[path[:-1], path[1:]])
    starts_cold = colours[-1] @ WARMTH >= colours[0] @ WARMTH
    return Palette(table if starts_cold else table[::-1])


def _evenly_spaced(colours: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """(256, 3) uint8 along a path of (N, 3) colours with N − 1 gaps between them."""
    along = np.concatenate([[0], np.cumsum(gaps)])
    return interpolate_colours(colours, along, np.linspace(0, along[-1], 256))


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
