"""The paper's experiment as a list of stages, run in order."""

import json
import logging
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from warmsight.datasets import Dataset
from warmsight.datasets.recognition import data_root
from warmsight.detection.detections import Detections
from warmsight.detection.detector import Detector
from warmsight.errors import InputError, UsageError
from warmsight.evaluation.comparison import compare
from warmsight.evaluation.model_runs import run_model
from warmsight.evaluation.protocols import Protocol, choose_protocol
from warmsight.evaluation.saliency_scores import score_saliency
from warmsight.files import exclusive, write_atomically
from warmsight.models.model import load_model
from warmsight.progress import with_progress
from warmsight.results.frame_result import FrameResult
from warmsight.results.jsonl import json_record
from warmsight.saliency.dataset_masks import add_masks
from warmsight.saliency.fusion import to_8_bit
from warmsight.saliency.pipeline import SaliencyMaker
from warmsight.study.design import INPUTS, MAPS, NETWORKS, Design, Input, load_design
from warmsight.study.findings import Findings
from warmsight.study.material import Material, Pictures, fingerprint, has_masks, load_material
from warmsight.study.report import write_report
from warmsight.study.running import Cost, for_this_machine, measure_cost, seconds_for, training_device
from warmsight.study.stages import Stage, claim_folder
from warmsight.training.inputs import read_frame
from warmsight.training.train import train

log = logging.getLogger(__name__)

LOWEST_SCORE = 0.001  # as in the authors' code
DETECTIONS = "detections.jsonl"


def run_study(
    dataset: str | Path,
    preset: str,
    out: str | Path,
    *,
    changes: Mapping[str, Any] | None = None,
    protocol: str | None = None,
    person: str | None = None,
    images: str | Path | None = None,
) -> Findings:
    """Do the stages that `out` does not hold yet, then write `index.html` and `results.json` there."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise UsageError("a study runs in one process; start it without accelerate launch or torchrun")
    design, root = load_design(preset, changes), Path(out).absolute()
    material = load_material(dataset, person, images)
    counted = choose_protocol(protocol or ("reasonable" if material.test.format == "kaist" else "all"))
    if root.resolve().is_relative_to(data_root(Path(dataset).absolute()).resolve()):
        raise UsageError(f"--out {out} lies in the data set, where its maps would be read as frames")
    with exclusive(root):
        claim_folder(root)
        return _run_stages(Experiment(design, material, root), counted)


def _run_stages(experiment: "Experiment", protocol: Protocol) -> Findings:
    waiting = [stage for stage in experiment.stages.values() if not stage.finished]
    if waiting:
        log.info(
            "expected time: about %s on this %s, for %d of the %d stages",
            _duration(sum(stage.estimate() for stage in waiting)),
            "CPU" if training_device().type == "cpu" else "GPU",
            *map(len, (waiting, experiment.stages)),
        )
    for number, stage in enumerate(experiment.stages.values(), 1):
        state = "finished already" if stage.finished else f"about {_duration(stage.estimate())}"
        log.info("stage %d of %d, %s: %s", number, len(experiment.stages), stage.name, state)
        stage.run()

    findings = experiment.findings(protocol)
    log.info("the report is %s", write_report(findings, experiment.root))
    return findings


class Experiment:
    def __init__(self, design: Design, material: Material, root: Path) -> None:
        self.design, self.material, self.root = design, material, root
        self.stages: dict[str, Stage] = {}
        self._cost = cache(self._measure)
        self._frames = [*material.train, *material.test, *material.mask_test]
        self._frames = list({(sample.split, sample.name): sample for sample in self._frames}.values())
        training, test = fingerprint(material.train), fingerprint(material.test)
        self._mask_train = self._add_masks(material.mask_train)
        self._mask_test = self._add_masks(material.mask_test)

        masks = fingerprint(material.mask_train, masks=True)
        for name, recipe in design.networks.items():
            self._add(
                name,
                [recipe.model_dump(mode="json"), masks],
                ["masks/train"],
                partial(train, [self._mask_train], recipe, resume=True),
                partial(self._seconds, name, training=True),
            )
        for maps in MAPS:
            self._add(
                f"maps/{maps}",
                [
                    design.static if maps == "static" else None,
                    training,
                    test,
                    fingerprint(material.mask_test),
                ],
                [maps],
                partial(self._make_maps, maps),
                partial(self._seconds, maps, frames=len(self._frames)),
            )
        for each in INPUTS:
            self._add(
                f"detectors/{each.name}",
                [design.detector.model_dump(mode="json"), training, each.maps == "static" and design.static],
                [str(each.maps)],
                partial(self._train_detector, each),
                partial(self._seconds, "detector", training=True),
            )
            self._add(
                f"results/{each.name}",
                test,
                [f"detectors/{each.name}"],
                partial(self._detect, each),
                partial(self._seconds, "detector", *filter(None, [each.maps]), frames=len(material.test)),
            )

    def findings(self, protocol: Protocol) -> Findings:
        maps = {name: Pictures(self.root / "maps" / name) for name in MAPS}
        masks = [(sample, sample.read_mask) for sample in self._mask_test if sample.read_mask]
        found = {each: _read_detections(self.root / "results" / each.name / DETECTIONS) for each in INPUTS}
        test = self.material.test
        return Findings(
            self.design,
            replace(self.material, mask_train=self._mask_train, mask_test=self._mask_test),
            {
                name: score_saliency((read(each), mask()) for each, mask in masks)
                for name, read in maps.items()
            },
            replace(
                compare(test.samples, {each.title: found[each] for each in INPUTS}, protocol),
                split=test.split,
            ),
            maps,
            found,
            {each: load_model(self.root / "detectors" / each.name).manifest.threshold for each in INPUTS},
        )

    def _add(
        self,
        name: str,
        settings: Any,
        after: list[str],
        work: Callable[[Path], object],
        estimate: Callable[[], float],
    ) -> None:
        """Names in `after` that are not stages, such as a static method's, are passed over."""
        earlier = [self.stages[each] for each in after if each in self.stages]
        self.stages[name] = Stage(self.root, name, settings, earlier, work, estimate)

    def _add_masks(self, dataset: Dataset) -> Dataset:
        """The frames with their own masks, or else with those that a new stage derives from boxes."""
        if has_masks(dataset):
            return dataset
        derive = partial(add_masks, method=self.design.masks, threads=torch.get_num_threads())
        masks, few = Pictures(self.root / "masks"), replace(dataset, samples=dataset.samples[:10])

        def work(_: Path) -> None:
            for sample in derive(dataset, progress=with_progress):
                assert sample.read_mask is not None
                masks.write(sample, sample.read_mask().astype(np.uint8) * 255)

        estimate = cache(lambda: seconds_for(lambda: derive(few), repeats=1) * len(dataset) / len(few))
        self._add(
            f"masks/{dataset.samples[0].split}", [self.design.masks, fingerprint(dataset)], [], work, estimate
        )
        return masks.as_masks(dataset)

    def _make_maps(self, maps: str, folder: Path) -> None:
        source = self.design.static if maps == "static" else for_this_machine(load_model(self.root / maps))
        make, store = SaliencyMaker(source, threads=torch.get_num_threads()), Pictures(folder)
        for sample in with_progress([sample for sample in self._frames if not store.path(sample).exists()]):
            store.write(sample, to_8_bit(make(read_frame(sample))))

    def _train_detector(self, each: Input, folder: Path) -> None:
        recipe, stored = self.design.detector, None
        if each.maps is not None:
            source = self.design.static if each.maps == "static" else str((self.root / each.maps).resolve())
            recipe = recipe.model_copy(update={"input": each.kind, "saliency_from": source})
            stored = Pictures(self.root / "maps" / each.maps)
        train([self.material.train], recipe, folder, resume=True, stored_maps=stored)

    def _detect(self, each: Input, folder: Path) -> None:
        """The whole model runs, with its own saliency stage: what is scored is what a user would get."""
        earlier = [load_model(self.root / each.maps)] if each.maps in NETWORKS else []
        model = for_this_machine(load_model(self.root / "detectors" / each.name), *earlier)
        samples = self.material.test.samples
        found = run_model(Detector(model, threads=torch.get_num_threads()), samples, LOWEST_SCORE)
        records = (
            json_record(
                FrameResult(
                    str(sample.picture_file),
                    sample.place if sample.video else 0,
                    number,
                    *sample.size,
                    people,
                )
            )
            for number, (sample, people) in enumerate(zip(samples, found, strict=True), 1)
        )
        write_atomically(folder / DETECTIONS, "".join(json.dumps(record) + "\n" for record in records))

    def _seconds(self, *parts: str, training: bool = False, frames: int = 0) -> float:
        return sum(self._cost(part).training * training + self._cost(part).frame * frames for part in parts)

    def _measure(self, part: str) -> Cost:
        if part == "static":
            make, sample = SaliencyMaker(self.design.static), self.material.train.samples[0]
            return Cost(0, seconds_for(lambda: make(read_frame(sample))))
        if part == "detector":
            return measure_cost(self.design.detector, self.material.train)
        return measure_cost(self.design.networks[part], self.material.mask_train)


def _read_detections(path: Path) -> list[Detections]:
    try:
        frames = [json.loads(line)["people"] for line in path.read_bytes().splitlines()]
    except (ValueError, KeyError) as error:
        raise InputError(
            f"damaged ({error}); remove its folder, and the study makes it again", path
        ) from None
    rows = (
        np.array([[*person["box"], person["score"]] for person in people]).reshape(-1, 5) for people in frames
    )
    return [Detections(each[:, :4], each[:, 4]) for each in rows]


def _duration(seconds: float) -> str:
    if seconds < 2 * 3600:
        return f"{math.ceil(seconds / 60)} min"
    return f"{seconds / 3600:.0f} hours" if seconds < 3 * 86400 else f"{seconds / 86400:.0f} days"
