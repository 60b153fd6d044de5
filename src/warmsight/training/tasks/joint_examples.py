"""Training examples for the joint network: augmented crops with boxes, ignore regions and masks."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from torch.utils.data import get_worker_info

from warmsight.boxes import area
from warmsight.datasets.dataset import Sample
from warmsight.errors import UsageError
from warmsight.networks.joint import MAP_SCALE, MASK_STRIDE, standardise
from warmsight.saliency.box_masks import threshold_masks
from warmsight.training.augment import people, sensor
from warmsight.training.augment.crop import Crop, add_clutter, cut, join, turn, window
from warmsight.training.augment.grounds import empty_ground
from warmsight.training.augment.overlays import add_overlay, dazzle
from warmsight.training.augment.staging import add_rendered
from warmsight.training.joint_recipe import JointRecipe, Phase
from warmsight.training.training_sets import TrainingSet

log = logging.getLogger(__name__)

CACHE_BYTES = 3 * 2**30
DERIVED_MASK_TRUST = 0.5
MIN_HEIGHT = {False: 7, True: 20}  # pixels, in thermal frames and in photos; smaller people are ignored
CUTOUT_FRAMES = 2000  # of each data set are searched for people to paste
FEWEST_CUTOUTS = 100  # with fewer in a data set, each would be pasted far more often than those of others
PHOTOS_SHADED = 0.6  # share of the photos whose people are shaded as if by their warmth


class Example(NamedTuple):
    pixels: np.ndarray  # (H, W, C) float32, standardised
    boxes: np.ndarray  # (N, 4)
    maps: np.ndarray  # (3, H/2, W/2) float32: ignore regions, mask, mask weights


class JointExamples:
    def __init__(
        self,
        recipe: JointRecipe,
        training_sets: Sequence[TrainingSet],
        read_input: Callable[[Sample], np.ndarray],
    ) -> None:
        self._recipe = recipe
        self._training_sets = [dataset for dataset in training_sets if dataset.train]
        self._read_input = read_input
        self._frames: dict[Sample, Crop] = {}
        self._cached_bytes = 0
        self._cutouts: list[list[people.Cutout]] = []
        if recipe.input == "thermal" and any(phase.augmentation.pasted for phase in recipe.phases):
            self._cutouts = self._cutout_pools()
        for phase in recipe.phases:
            if not self._shares(phase).sum() > 0:
                raise UsageError("a phase of the recipe gives no weight to any of these data sets")

    def make(self, phase: Phase, rng: np.random.Generator) -> tuple[str, Example]:
        names: list[str] = []
        augmentation, thermal = phase.augmentation, self._recipe.input == "thermal"
        made_up = thermal and _happens(augmentation.empty_ground, rng)
        crop = empty_ground(phase.crop, rng) if made_up else self._scene(phase, names, rng)
        for _ in range(rng.poisson(augmentation.pasted) if self._cutouts else 0):
            people.paste(crop, self._cutouts[rng.integers(len(self._cutouts))], rng)
        if _happens(augmentation.turned, rng):
            crop = turn(crop, rng.choice((1, 2, 3), p=(0.42, 0.16, 0.42)))
        if thermal and augmentation.rendered:
            for _ in range(rng.poisson(augmentation.rendered) + 2 * made_up):
                add_rendered(crop, augmentation.decoys, rng)
            if (deviation := crop.pixels.std()) > 1 and rng.random() < 0.5:  # as if this were the whole frame
                crop.pixels = (crop.pixels - crop.pixels.mean()) / deviation
        saliency = np.atleast_3d(crop.pixels)[..., -1].copy() if self._recipe.has_fixed_map else None
        if rng.random() < augmentation.sensor:
            crop.pixels = sensor.degrade(crop.pixels, rng)
        if _happens(augmentation.coarse, rng):
            crop.pixels = sensor.coarsen(crop.pixels, crop.boxes, rng)
        if saliency is not None:  # a camera's gain and noise mean nothing for a map
            np.atleast_3d(crop.pixels)[..., -1] = saliency
        if thermal and _happens(augmentation.dazzled, rng):
            dazzle(crop, rng)
        if thermal and _happens(augmentation.overlays, rng):
            add_overlay(crop, rng)
        return ", ".join(names), Example(np.atleast_3d(crop.pixels), crop.boxes, _target_maps(crop))

    def _scene(self, phase: Phase, names: list[str], rng: np.random.Generator) -> Crop:
        """A crop of one to three frames, whose names are added to `names`."""
        side, augmentation = phase.crop, phase.augmentation

        def piece(width: int, height: int) -> Crop:
            return self._piece(phase, (width, height), names, rng, augmentation.on_person)

        if rng.random() < augmentation.mosaic:
            left, top = (int(side * share) for share in rng.uniform(0.3, 0.7, 2))
            right = side - left
            in_two = rng.random() < 0.5
            beside = join(piece(right, top), piece(right, side - top), 0) if in_two else piece(right, side)
            crop = join(piece(left, side), beside, axis=1)
        else:
            crop = piece(side, side)
        if _happens(augmentation.clutter, rng):
            add_clutter(crop, self._piece(phase, (side, side), names, rng, on_person=0), rng)
        return crop

    def _shares(self, phase: Phase) -> np.ndarray:
        weights = [
            dataset.entry.weight * phase.weights.get(dataset.name, 1) for dataset in self._training_sets
        ]
        return np.array([len(dataset.train) ** 0.5 for dataset in self._training_sets]) * weights

    def _piece(
        self,
        phase: Phase,
        size: tuple[int, int],
        names: list[str],
        rng: np.random.Generator,
        on_person: float,
    ) -> Crop:
        """A standardised piece of one frame."""
        shares, augmentation = self._shares(phase).cumsum(), phase.augmentation
        dataset = self._training_sets[int(shares.searchsorted(rng.random() * shares[-1], side="right"))]
        sample = dataset.train[rng.integers(len(dataset.train))]
        names.append(sample.name)
        photo = dataset.entry.photos
        frame = self._frame(sample, photo)
        is_grey = self._recipe.input == "thermal"
        if is_grey and _happens(augmentation.raw, rng):
            frame = replace(frame, pixels=sensor.through_own_gain(frame.pixels, rng))
        elif is_grey and _happens(augmentation.false_colour, rng):
            frame = replace(frame, pixels=sensor.through_false_colour(frame.pixels, rng))
        elif _happens(augmentation.compressed, rng):
            frame = replace(frame, pixels=sensor.compress(frame.pixels, rng))
        height, width = frame.mask.shape

        scale = self._recipe.resize.scale(width, height) * sensor.log_uniform(rng, *augmentation.zoom)
        person = None
        if len(frame.boxes) and rng.random() < on_person:
            person = frame.boxes[rng.integers(len(frame.boxes))]
            tall = max(float(person[3] - person[1]), 1)
            if photo:  # photos show people far larger than thermal cameras do
                scale = min(sensor.log_uniform(rng, 30, 1.1 * size[1]) / tall, 2)
            scale = min(scale, 1.25 * size[1] / tall)
        scale = max(scale, 0.75 * min(size[0] / width, size[1] / height, 1))

        scene = frame.pixels[:: max(height // 48, 1), :: max(width // 48, 1)]
        fill = [float(scene.mean())] * 3
        if self._recipe.has_fixed_map:
            scene = np.atleast_3d(scene)[..., 0]
            fill = [float(scene.mean())] * 2 + [0.0] if frame.pixels.ndim == 3 else [0.0]
        crop = cut(frame, size, scale, person, fill, MIN_HEIGHT[photo], rng)
        curve = sensor.LEVELS
        if rng.random() < augmentation.sensor:
            curve = sensor.gain_curve(scene, augmentation.inverted, rng)
        crop.pixels = cv2.LUT(crop.pixels, self._look_up_table(standardise(curve, curve[scene])))
        if is_grey and rng.random() < (PHOTOS_SHADED if photo else augmentation.weather):
            people.change_weather(crop, photo, rng)
        return crop

    def _look_up_table(self, thermal: np.ndarray) -> np.ndarray:
        """What each level becomes: (256,), or (1, 256, 3) where the channels differ."""
        if not self._recipe.has_fixed_map:
            return thermal
        saliency = sensor.LEVELS * np.float32(MAP_SCALE)
        return np.dstack([thermal, thermal, saliency]) if self._recipe.input == "fused" else saliency

    def _frame(self, sample: Sample, photo: bool) -> Crop:
        if sample in self._frames:
            return self._frames[sample]
        pixels, boxes = self._read_input(sample), sample.boxes.astype(np.float32)
        mask, trust = np.zeros(pixels.shape[:2], bool), 0.0
        if sample.read_mask is not None:
            mask, trust = sample.read_mask(), DERIVED_MASK_TRUST if sample.mask_is_model_labelled else 1.0
        elif not photo:  # brightness does not outline people in a photo
            mask, trust = threshold_masks(np.atleast_3d(pixels)[..., 0], boxes), DERIVED_MASK_TRUST
        # Where a box holds next to no mask, the mask has missed its person.
        trusts = np.array([trust * (mask[window(box)].sum() > 0.1 * area(box)) for box in boxes])
        frame = Crop(pixels, mask.astype(np.uint8) * 255, boxes, trusts, sample.ignore.astype(np.float32))
        if self._cached_bytes < CACHE_BYTES:
            worker = get_worker_info()  # each keeps its own copies
            self._cached_bytes += (pixels.nbytes + mask.nbytes) * (worker.num_workers if worker else 1)
            self._frames[sample] = frame
        return frame

    def _cutout_pools(self) -> list[list[people.Cutout]]:
        """A pool for each data set with enough people to paste; if none has, one pool of them all."""
        found = [self._find_cutouts(dataset) for dataset in self._training_sets]
        if large := [pool for pool in found if len(pool) >= FEWEST_CUTOUTS]:
            return large
        if pooled := [cutout for pool in found for cutout in pool]:
            return [pooled]
        log.warning("nobody is pasted: no frame has a whole, free-standing person with a clear outline")
        return []

    def _find_cutouts(self, dataset: TrainingSet) -> list[people.Cutout]:
        photo = dataset.entry.photos
        samples = [each for each in dataset.train if len(each.boxes) and (each.read_mask or not photo)]
        samples = samples[:: len(samples) // CUTOUT_FRAMES + 1]
        return [cutout for sample in samples for cutout in people.cutouts(self._frame(sample, photo))]


def _happens(share: float, rng: np.random.Generator) -> bool:
    """A setting that is off draws no number, so that adding one leaves the crops of other recipes alone."""
    return share > 0 and rng.random() < share


def _target_maps(crop: Crop) -> np.ndarray:
    side = len(crop.mask) // MASK_STRIDE
    ignore, mask, weights = maps = np.zeros((3, side, side), np.float32)
    np.multiply(
        cv2.resize(crop.mask, (side, side), interpolation=cv2.INTER_AREA), np.float32(1 / 255), out=mask
    )
    weights[:] = 1
    for box in crop.ignore:
        ignore[window(box / MASK_STRIDE, 1)] = 1
    for box, trust in zip(crop.boxes, crop.trust, strict=True):
        weights[window(box / MASK_STRIDE, 1)] = trust
    return maps
