"""Running a study from start to end."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from warmsight.datasets import Dataset
from warmsight.datasets.recognition import data_root
from warmsight.errors import UsageError
from warmsight.evaluation.protocols import choose_protocol
from warmsight.files import exclusive
from warmsight.study.arms import choose_arms
from warmsight.study.costs import announce, duration_text
from warmsight.study.design import load_design
from warmsight.study.findings import Findings, score_study
from warmsight.study.own_saliency import OwnSaliency, open_own_saliency
from warmsight.study.plan import Plan
from warmsight.study.report import write_report
from warmsight.study.splits import load_splits
from warmsight.study.stages import claim_folder

log = logging.getLogger(__name__)


def run_study(
    dataset: str | Path,
    preset: str,
    out: str | Path,
    *,
    arms: Sequence[str] | None = None,
    seeds: int = 1,
    tests: Sequence[str | Path | Dataset] = (),
    saliency: Mapping[str, OwnSaliency] | None = None,
    changes: Mapping[str, Any] | None = None,
    test_labels: str | Path | None = None,
    protocol: str | None = None,
    person: str | None = None,
    images: str | Path | None = None,
) -> Findings:
    """Do the stages that `out` does not hold yet, and write the report there, as the `study` command does.

    Args:
        dataset: A data set with a train split, and a test or val split.
        preset: `paper`, for a GPU, or `small`, for a CPU.
        out: The study's folder.
        arms: The inputs to compare, such as `thermal`, `r3net-fused`, `blank` and `true-mask`. The default is
            the paper's seven.
        seeds: How many detectors to train for each arm.
        tests: Further data sets to score on.
        saliency: Your own methods by name. Each is a folder of maps, or a function from an (H, W) uint8
            white-hot frame to its (h, w) map, which is uint8, or float from 0 to 1.
        changes: Settings to replace, such as `{"folds": 0, "detector.steps": 500}`.
        test_labels: A file or folder with labels of the test frames, to use in place of the data set's.
        protocol: Which labelled people count. The default is `reasonable` on KAIST, and else `all`.
        person: The class of `dataset` that means a person, where its name does not show it.
        images: The folder of its frames, if they lie apart from the labels.

    Returns:
        The scores. `findings.comparison.results[0]["night"].lamr` is the first arm's miss rate at night.
    """
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise UsageError("a study runs in one process; start it without accelerate launch or torchrun")
    saliency, root = saliency or {}, Path(out).absolute()
    design = load_design(preset, changes, choose_arms(arms, list(saliency)), seeds)
    counted = choose_protocol(protocol) if protocol else None
    splits = load_splits(dataset, person, images, test_labels, tests)
    for each in (splits.train, *splits.further_tests.values()):
        if root.resolve().is_relative_to(data_root(each.path.absolute()).resolve()):
            raise UsageError(f"--out {out} lies in the data set, where its maps would be read as frames")
    for source in saliency.values():
        if not callable(source) and Path(source).is_dir() and _nested(Path(source), root):
            raise UsageError(
                f"the maps in {source} and the study in {out} need folders apart from each other"
            )

    own_maps = {name: open_own_saliency(source, splits) for name, source in saliency.items()}
    plan = Plan(design, splits, root, own_maps)
    with exclusive(root):
        claim_folder(root)
        _run_stages(plan)
        findings = score_study(plan, counted)
        log.info("the report is %s", write_report(findings, plan))
    return findings


def _run_stages(plan: Plan) -> None:
    stages = plan.stages.values()
    if costs := [stage.estimate() for stage in stages if not stage.finished]:
        announce(costs, len(stages), plan.root)
    for number, stage in enumerate(stages, 1):
        state = "finished already" if stage.finished else f"about {duration_text(stage.estimate().seconds)}"
        log.info("stage %d of %d, %s: %s", number, len(stages), stage.name, state)
        stage.run()


def _nested(first: Path, second: Path) -> bool:
    first, second = first.resolve(), second.resolve()
    return first.is_relative_to(second) or second.is_relative_to(first)
