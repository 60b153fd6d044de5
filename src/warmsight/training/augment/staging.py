"""Rendered people in a crop: alone or in groups, cut off by its edge, behind branches and furniture."""

import cv2
import numpy as np

from warmsight.boxes import area, intersection
from warmsight.training.augment.crop import Crop, window
from warmsight.training.augment.sensor import log_uniform
from warmsight.training.rendering.figures import PIXELS_PER_METRE, Figure, Kind, render

FIGURES = {"person": 1200, "decoy": 400}  # of each view; each is rendered once, and kept
VIEW_SHARES = (0.42, 0.26, 0.2, 0.12)
SMALLEST = (46, 42, 34, 30)  # pixels that a standing person would measure, by view; less looks like clutter
STANDING = 1.7 * PIXELS_PER_METRE
GROUPS, BRANCHES, FURNITURE, REFLECTIONS = 0.35, 0.15, 0.15, 0.08  # shares
MIN_SHOWN = 0.22  # a person of whom less shows becomes an ignore region


def add_rendered(crop: Crop, decoy_share: float, rng: np.random.Generator) -> None:
    """Add a person, a group or a decoy to a standardised crop, clear of the people who are there."""
    side, view = len(crop.mask), int(rng.choice(len(VIEW_SHARES), p=VIEW_SHARES))
    kind: Kind = "decoy" if rng.random() < decoy_share else "person"
    count = int(rng.integers(2, 6)) if rng.random() < (GROUPS if kind == "person" else GROUPS / 3) else 1
    tall = log_uniform(rng, SMALLEST[view], side * (1.35 if count == 1 else 0.9))
    figures = [
        _scaled(render(kind, view, int(rng.integers(FIGURES[kind]))), tall / STANDING, rng)
        for _ in range(count)
    ]
    corners = _arrange(figures, tall, view, crop, rng)
    if corners is None:
        return

    # Figures are drawn on a canvas that reaches past the crop, so that none needs clipping.
    pad = max(max(figure.shape[:2]) for figure in figures) + int(np.abs(corners - side / 2).max())
    ground = cv2.copyMakeBorder(crop.pixels, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    canvas: np.ndarray = ground.copy()
    owners = np.zeros(ground.shape, np.uint8)
    places = [
        np.s_[top : top + len(figure), left : left + figure.shape[1]]
        for figure, (left, top) in zip(figures, corners + pad, strict=True)
    ]
    ground_warmth, contrast = _weather(tall, rng)
    for number, (figure, place) in enumerate(zip(figures, places, strict=True), 1):
        change = _draw(
            canvas[place], ground[place], figure, ground_warmth, contrast * rng.uniform(0.85, 1.15)
        )
        owners[place][figure[..., 1] > 0.5] = 255
        owners[place][figure[..., 2] > 0.5] = number
        if view < 2 and rng.random() < REFLECTIONS:
            below = canvas[place[0].stop - 4 :, place[1]][: len(figure)]
            below += rng.uniform(0.1, 0.3) * cv2.blur(change[::-1], (5, 11))[: len(below)]

    inside = np.s_[pad:-pad, pad:-pad]
    extent = np.r_[corners.min(axis=0), (corners + [each.shape[1::-1] for each in figures]).max(axis=0)]
    cover = _cover(extent.clip(0, side), side, tall, rng)
    crop.pixels += (canvas[inside] - crop.pixels) * (1 - cover)
    uncovered = np.where(cover < 0.5, owners[inside], 0)
    crop.mask[uncovered > 0] = 255 * (uncovered[uncovered > 0] < 255)
    for number, (figure, corner) in enumerate(zip(figures, corners, strict=True), 1):
        _label(crop, figure[..., 2] > 0.5, corner, uncovered == number, cover < 0.5)


def _scaled(figure: Figure, scale: float, rng: np.random.Generator) -> np.ndarray:
    """(h, w, 3) float32: the figure's planes, perhaps mirrored, with a lens's soft edge."""
    planes: np.ndarray = np.dstack(figure).astype(np.float32)[:, :: rng.choice((-1, 1))]
    scale *= rng.uniform(0.88, 1.12)
    size = np.maximum(np.array(planes.shape[1::-1]) * scale * (log_uniform(rng, 0.85, 1.2), 1), 4).astype(int)
    planes = cv2.resize(
        planes, size.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    )
    return cv2.GaussianBlur(planes, (5, 5), rng.uniform(0.4, 0.9) * max(scale, 1))


def _arrange(
    figures: list[np.ndarray], tall: float, view: int, crop: Crop, rng: np.random.Generator
) -> np.ndarray | None:
    """(N, 2) top left corners, the farthest figure first; None if no free place turns up."""
    sizes = np.array([figure.shape[1::-1] for figure in figures])
    along = rng.permutation(np.cumsum(rng.uniform(0.13, 0.42, len(figures)))) * tall
    feet = np.c_[along - along.mean(), np.sort(rng.normal(0, (0.04 + 0.1 * view) * tall, len(figures)))]
    corners, side = feet - sizes * (0.5, 1) + (0, sizes[:, 1].mean() / 2), len(crop.mask)
    for _ in range(5):
        placed = (corners + rng.uniform(0.04, 0.96, 2) * side).astype(int)
        hidden = intersection(crop.boxes[:, None], np.c_[placed, placed + sizes][None]).sum(axis=1)
        if not (hidden > 0.25 * area(crop.boxes)).any():
            return placed
    return None


def _weather(tall: float, rng: np.random.Generator) -> tuple[float, float]:
    """The ground's warmth, on the scale where skin is 1, and how far figures stand out from it."""
    small, chance = tall < 70, rng.random()
    if chance < (0.82 if small else 0.62):
        return rng.uniform(-0.15, 0.2), log_uniform(rng, 1.7 if small else 1, 5)
    if chance < 0.88 and not small:  # as warm as clothes
        return rng.uniform(0.25, 0.8), log_uniform(rng, 0.7, 2)
    return rng.uniform(0.95, 1.5), log_uniform(rng, 1.3 if small else 1, 2.8)


def _draw(
    canvas: np.ndarray, ground: np.ndarray, figure: np.ndarray, ground_warmth: float, contrast: float
) -> np.ndarray:
    """Draw a figure on `canvas`, and give what it adds to even ground."""
    warmth, alpha = figure[..., 0], figure[..., 1]
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(ground))
    change = warmth - np.float32(ground_warmth) * alpha
    strength = max(float(np.sqrt(np.square(change).sum() / (alpha.sum() + 1))), 0.25)
    change *= contrast * min(max(deviation, 0.4), 1.2) / strength
    canvas += alpha * (mean - canvas) + change
    return change


def _cover(extent: np.ndarray, side: int, tall: float, rng: np.random.Generator) -> np.ndarray:
    """(side, side) float32, 1 where the scene stays in front of the figures inside the box `extent`."""
    cover, chance = np.zeros((side, side), np.uint8), rng.random()
    low, high = extent[:2], extent[2:]
    if chance < BRANCHES:
        for _ in range(rng.integers(2, 14)):
            twig = rng.uniform(low, high) + np.cumsum(rng.normal(0, tall / 5, (4, 2)), axis=0)
            cv2.polylines(cover, [twig.astype(np.int32)], False, 255, int(log_uniform(rng, 1, 1 + tall / 16)))
        if (leaves := cover[window(extent)]).size:
            grain = np.maximum(np.array(leaves.shape) / (tall * log_uniform(rng, 0.02, 0.12)), 2).astype(int)
            field = cv2.resize(
                rng.random(grain, np.float32), leaves.shape[::-1], interpolation=cv2.INTER_CUBIC
            )
            denser_below = np.linspace(0, rng.uniform(0, 0.45), len(leaves))[:, None]
            leaves[field < rng.uniform(0.05, 0.45) + denser_below] = 255
    elif chance < BRANCHES + FURNITURE:
        # A table, a wall, a car or a blanket: mostly below, at times to one side.
        start = rng.uniform(0.35, 0.75)
        shares = [(0, start, 1, 1), (0, start, 1, start + 0.2), (start, 0, 1, 1), (0, 0, 1 - start, 1)]
        corners = low + np.reshape(shares[rng.choice(4, p=(0.6, 0.16, 0.12, 0.12))], (2, 2)) * (high - low)
        cover[window(corners.ravel(), 1)] = 255
    return cv2.GaussianBlur(cover, (3, 3), 0.7) * np.float32(1 / 255)


def _label(crop: Crop, person: np.ndarray, corner: np.ndarray, shown: np.ndarray, clear: np.ndarray) -> None:
    """The box leaves out what the scene hides, and keeps what other people hide, as labellers mostly do."""
    points = np.argwhere(person)[:, ::-1] + corner
    within = points[((points >= 0) & (points < len(shown))).all(axis=1)]
    within = within[clear[within[:, 1], within[:, 0]]]
    if not len(within):
        return
    box = np.r_[within.min(axis=0), within.max(axis=0) + 1].astype(np.float32)
    if shown.sum() < MIN_SHOWN * len(points) or (box[2:] - box[:2]).max() < 12:
        crop.ignore = np.vstack([crop.ignore, box])
    else:
        crop.add_outlined(box)
