"""Choosing frames: by condition, by a list, and by the paper's rule for its saliency data set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.folder import fold, name_parts
from warmsight.datasets.parsing import read_lines
from warmsight.errors import InputError, UsageError

DAY_STEP, NIGHT_STEP = 15, 10  # the paper's


def mask_subset(dataset: Dataset, day_step: int = DAY_STEP, night_step: int = NIGHT_STEP) -> Dataset:
    """The frames that the paper would draw masks for: a sample of each split's frames with people.

    Args:
        dataset: The frames to choose from.
        day_step: One frame in this many is kept, unless its condition is `night`.
        night_step: One night frame in this many is kept.

    Returns:
        The chosen frames, in their order.
    """
    with_people = [sample for sample in dataset if len(sample.boxes)]
    return replace(dataset, samples=thin_by_condition(with_people, day_step, night_step))


def thin_by_condition(
    samples: Sequence[Sample], day_step: int = DAY_STEP, night_step: int = NIGHT_STEP
) -> list[Sample]:
    """One in so many of each split's day frames, and of its night frames."""
    if min(day_step, night_step) < 1:
        raise UsageError("a step must be 1 or more")
    seen: Counter[tuple[str | None, bool]] = Counter()
    chosen = []
    for sample in samples:
        night = "night" in map(fold, sample.conditions)
        if seen[sample.split, night] % (night_step if night else day_step) == 0:
            chosen.append(sample)
        seen[sample.split, night] += 1
    return chosen


def listed_subset(samples: Sequence[Sample], list_file: Path) -> list[Sample]:
    """The frames that a text file names, one on each line, perhaps after their split or folder."""
    spellings = [{fold(sample.name), fold(f"{sample.split}/{sample.name}")} for sample in samples]
    names = set().union(*spellings)
    wanted = set()
    for line_number, line in read_lines(list_file, names_files=True):
        parts = [fold(part) for part in name_parts(line)]
        tails = ("/".join(parts[start:]) for start in range(len(parts)))
        if (name := next((tail for tail in tails if tail in names), None)) is None:
            raise InputError(f"the data set has no frame {line}", list_file, line_number)
        wanted.add(name)
    return [sample for sample, own in zip(samples, spellings, strict=True) if own & wanted]


def frame_list(dataset: Dataset) -> str:
    """The text that `listed_subset` reads. A benchmark's frames keep the plain names of its own lists."""
    if dataset.is_benchmark:
        names = [sample.name for sample in dataset]
    else:
        names = [f"{sample.split}/{sample.name}" if sample.split else sample.name for sample in dataset]
    return "".join(f"{name}\n" for name in names)
