"""A study as a list of stages, each after those that it needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from warmsight.datasets import Dataset, Sample
from warmsight.datasets.pixels import read_frame
from warmsight.detection.detector import Detector
from warmsight.evaluation.model_runs import run_model
from warmsight.models.model import load_model
from warmsight.saliency.box_masks import BoxMethod
from warmsight.saliency.dataset_masks import box_method, complete_mask, unmasked_boxes
from warmsight.saliency.map_lookup import MapReader, map_lookup
from warmsight.saliency.pipeline import SaliencyMaker
from warmsight.saliency.supplied_maps import SUPPLIED, with_maps
from warmsight.study.arms import BLANK, CONTROLS, NETWORKS, PAPER_MAPS, STATIC, TRUE_MASK, Arm
from warmsight.study.costs import NetworkCost, measure_maps, measure_network
from warmsight.study.design import Design
from warmsight.study.detection_files import write_detections
from warmsight.study.devices import on_training_device
from warmsight.study.folds import Fold, fold_recipe, split_into_folds
from warmsight.study.own_saliency import FolderMaps, FunctionMaps
from warmsight.study.png_folder import PngFolder
from warmsight.study.recipe_keys import deciding_settings, first_release_settings
from warmsight.study.splits import Splits, fingerprint
from warmsight.study.stages import Cost, Stage
from warmsight.training.recipe import Recipe
from warmsight.training.tasks import load_recipe
from warmsight.training.train import train

LOWEST_SCORE = 0.001  # as in the authors' code


class Plan:
    """The stages of a study in `root`, and where each leaves its work. Making a plan writes nothing.

    The keys of the stages that the first release had must stay as they were, or its studies would start anew.
    """

    def __init__(
        self,
        design: Design,
        splits: Splits,
        root: Path,
        own_maps: Mapping[str, FunctionMaps | FolderMaps] | None = None,
    ) -> None:
        self.design, self.splits, self.root = design, splits, root
        self.stages: dict[str, Stage] = {}
        self._own_maps = own_maps or {}
        self._network_cost = cache(self._measure_network)
        self._training_key = fingerprint(splits.train)
        self._test_keys = {name: fingerprint(test) for name, test in splits.tests.items()}

        networks = [maps for maps in design.maps if maps in NETWORKS]
        self.scored_maps = [maps for maps in design.maps if maps not in CONTROLS]
        self.mask_train = self._add_training_masks() if networks else splits.mask_train
        self.mask_test = self._add_test_masks() if self.scored_maps else splits.mask_test
        for name in networks:
            self._add_network(name, design.networks[name], splits.mask_train, self.mask_train)
        for maps in (maps for maps in design.maps if maps != BLANK):
            self._add_training_maps(maps)
            for test_name in splits.tests:
                self._add_test_maps(maps, test_name)
        for seed in design.seeds:  # so that a study which is cut short has one seed of every arm
            for arm in design.arms:
                self._add_detector(arm, seed)
                for test_name in splits.tests:
                    self._add_results(arm, seed, test_name)

    def detector_stage(self, arm: Arm, seed: int) -> str:
        """The name, and so the folder, of a detector's training run."""
        return f"detectors/{self._run_name(arm, seed)}"

    def results_stage(self, arm: Arm, seed: int, test_name: str) -> str:
        """The same for its boxes on a test set."""
        return self._on_test(test_name, f"results/{self._run_name(arm, seed)}")

    def test_maps(self, maps: str, test_name: str) -> MapReader:
        """Reads a kind of map for a test set's frames."""
        return self._reader(maps, self._on_test(test_name, f"maps/{maps}"))

    def _run_name(self, arm: Arm, seed: int) -> str:
        return arm.name if seed == self.design.seeds[0] else f"{arm.name}-seed{seed}"

    def _on_test(self, test_name: str, stage: str) -> str:
        return stage if test_name == self.splits.name else f"tests/{test_name}/{stage}"

    def _reader(self, maps: str, stage: str) -> MapReader:
        return _blank_map if maps == BLANK else PngFolder(self.root / stage)

    def _maps_all_frames_alike(self, maps: str) -> bool:
        """Whether, as in the paper, one stage makes these maps for the training and the test frames."""
        return maps == STATIC or (maps in NETWORKS and not self.design.folds)

    def _add(
        self,
        name: str,
        settings: Any,
        after: Sequence[str | None],
        work: Callable[[Path], object],
        estimate: Callable[[], Cost],
        **more: Any,
    ) -> None:
        """Names in `after` that are not stages, such as a static method's, are passed over."""
        earlier = [self.stages[each] for each in after if each in self.stages]
        self.stages[name] = Stage(self.root, name, settings, earlier, work, cache(estimate), **more)

    def _add_pictures(self, name: str, settings: Any, maps: str, samples: Sequence[Sample]) -> None:
        def work(folder: Path) -> None:
            PngFolder(folder).fill(samples, self._maker(maps))

        def estimate() -> Cost:
            if maps in NETWORKS:
                return self._network_cost(maps).of_maps(samples)
            return measure_maps(self._maker(maps), samples)

        self._add(name, settings, [maps], work, estimate)

    def _add_training_masks(self) -> Dataset:
        """The frames with masks that hold every boxed person."""
        frames = self.splits.mask_train
        masks = [(sample.read_mask, sample.boxes) for sample in frames if sample.read_mask]
        if masks and not any(len(unmasked_boxes(read_mask(), boxes)) for read_mask, boxes in masks):
            return frames
        return self._add_masks(frames)

    def _add_test_masks(self) -> Dataset:
        """Real test masks are left as they are, so that no model has a say in the score."""
        frames = self.splits.mask_test
        return frames if all(sample.read_mask for sample in frames) else self._add_masks(frames)

    def _add_masks(self, frames: Dataset) -> Dataset:
        settings = [self.design.masks, fingerprint(frames, masks=True)]
        masks = PngFolder(self.root / "masks")  # which puts each split in a folder of its name
        self._add(
            f"masks/{frames.samples[0].split}",
            settings,
            [],
            lambda _: masks.fill(frames, self._true_mask),
            partial(measure_maps, self._true_mask, frames.samples),
        )
        return masks.as_masks(frames)

    def _add_network(self, name: str, recipe: Recipe, given: Dataset, masked: Dataset) -> None:
        """`given` are its frames as the data set has them, and `masked` the same with whole masks."""
        work = partial(train, [masked], recipe, resume=True)
        self._add_training(name, recipe, [fingerprint(given, masks=True)], ["masks/train"], work, given)

    def _add_training(
        self,
        name: str,
        recipe: Recipe,
        settings: list[Any],
        after: Sequence[str | None],
        work: Callable[[Path], object],
        frames: Dataset,
    ) -> None:
        self._add(
            name,
            [deciding_settings(recipe), *settings],
            after,
            work,
            lambda: self._network_cost(recipe.network).of_training(recipe, frames),
            earlier_settings=partial(first_release_settings, recipe, settings),
        )

    def _add_training_maps(self, maps: str) -> None:
        if self._maps_all_frames_alike(maps):
            return
        name, frames = f"training-maps/{maps}", self.splits.train
        if maps in NETWORKS:
            self._add_out_of_fold_maps(name, maps)
        else:
            self._add_pictures(
                name, [self._maker_key(maps, frames), self._training_key], maps, frames.samples
            )

    def _add_out_of_fold_maps(self, name: str, network: str) -> None:
        frames, count = self.splits.train, self.design.folds
        recipe = fold_recipe(self.design.networks[network], count)
        given = split_into_folds(frames, self.splits.mask_train, count)
        folds: dict[str, Fold] = {}
        for number, fold in enumerate(split_into_folds(frames, self.mask_train, count)):
            stage = f"folds/{network}-{number + 1}"
            self._add_network(stage, recipe, given[number].masks, fold.masks)
            folds[stage] = fold

        def work(folder: Path) -> None:
            for stage, fold in folds.items():
                PngFolder(folder).fill(fold.mapped, self._network_maker(stage))

        settings = [self._training_key, [[sample.name for sample in fold.mapped] for fold in given]]
        self._add(
            name, settings, list(folds), work, lambda: self._network_cost(network).of_maps(frames.samples)
        )

    def _add_test_maps(self, maps: str, test_name: str) -> None:
        test, test_key = self.splits.tests[test_name], self._test_keys[test_name]
        samples, keys = [*test], [test_key]
        if test_name == self.splits.name and maps in self.scored_maps:
            samples, keys = [*samples, *self.splits.mask_test], [*keys, fingerprint(self.splits.mask_test)]
            if self._maps_all_frames_alike(maps):
                samples, keys = [*self.splits.train, *samples], [self._training_key, *keys]
        frames = replace(test, samples=list(dict.fromkeys(samples)))
        settings = [self._maker_key(maps, frames), *keys]
        self._add_pictures(self._on_test(test_name, f"maps/{maps}"), settings, maps, frames.samples)

    def _add_detector(self, arm: Arm, seed: int) -> None:
        changes = {"seed": seed, "input": arm.input, "saliency_from": self._saliency_from(arm.maps)}
        if arm.maps is None and hasattr(self.design.detector, "map_scale"):
            changes["map_scale"] = "fixed"  # it has no map, so that setting must not train it again
        recipe, stored_maps = load_recipe(self.design.detector, changes), None
        if arm.maps:
            folder = "maps" if self._maps_all_frames_alike(arm.maps) else "training-maps"
            stored_maps = self._reader(arm.maps, f"{folder}/{arm.maps}")
        self._add_training(
            self.detector_stage(arm, seed),
            recipe,
            [self._training_key, arm.maps == STATIC and self.design.static],
            [arm.maps, f"training-maps/{arm.maps}"],
            partial(train, [self.splits.train], recipe, resume=True, stored_maps=stored_maps),
            self.splits.train,
        )

    def _add_results(self, arm: Arm, seed: int, test_name: str) -> None:
        samples, detector = self.splits.tests[test_name].samples, self.detector_stage(arm, seed)

        def work(folder: Path) -> None:
            model = on_training_device(load_model(self.root / detector))
            if arm.maps:
                model = with_maps(model, map_lookup(samples, self.test_maps(arm.maps, test_name)))
            found = run_model(Detector(model, threads=torch.get_num_threads()), samples, LOWEST_SCORE)
            write_detections(folder, samples, found)

        def estimate() -> Cost:
            return Cost(self._network_cost(self.design.detector.network).frame_seconds * len(samples))

        # The detector's key already stands for the maker of the paper's maps.
        maps = None if arm.maps in PAPER_MAPS else self._on_test(test_name, f"maps/{arm.maps}")
        name = self.results_stage(arm, seed, test_name)
        self._add(name, self._test_keys[test_name], [detector, maps], work, estimate)

    def _saliency_from(self, maps: str | None) -> str | None:
        if maps in NETWORKS:
            return str((self.root / maps).resolve())
        return self.design.static if maps == STATIC else maps and SUPPLIED

    def _maker(self, maps: str) -> MapReader:
        if maps in NETWORKS:
            return self._network_maker(maps)
        if maps == STATIC:
            return FunctionMaps(SaliencyMaker(self.design.static))
        return self._true_mask if maps == TRUE_MASK else self._own_maps[maps]

    def _maker_key(self, maps: str, frames: Dataset) -> Any:
        """What decides these frames' maps, besides the frames and any network's stage."""
        if maps in NETWORKS:
            return None
        if maps == TRUE_MASK:
            return [self.design.masks, fingerprint(frames, masks=True)]
        return self.design.static if maps == STATIC else self._own_maps[maps].fingerprint(frames.samples)

    def _network_maker(self, stage: str) -> MapReader:
        model = on_training_device(load_model(self.root / stage))
        return FunctionMaps(SaliencyMaker(model, threads=torch.get_num_threads()))

    def _true_mask(self, sample: Sample) -> np.ndarray:
        return complete_mask(sample, read_frame(sample), self._box_method) * np.uint8(255)

    @cached_property
    def _box_method(self) -> BoxMethod:
        return box_method(self.design.masks, threads=torch.get_num_threads())

    def _measure_network(self, network: str) -> NetworkCost:
        if network in NETWORKS:
            return measure_network(self.design.networks[network], self.splits.mask_train)
        return measure_network(self.design.detector, self.splits.train)


def _blank_map(sample: Sample) -> np.ndarray:
    return np.zeros(sample.size[::-1], np.uint8)
