"""Choosing frames: by condition, by a list, and by the paper's rule for its saliency data set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.folder import fold, name_parts
from warmsight.datasets.parsing import read_lines
from warmsight.errors import InputError, UsageError


def mask_subset(dataset: Dataset, day_step: int = 15, night_step: int = 10) -> Dataset:
    """The paper's sample of each split's frames with people: every 10th at night, else every 15th."""
    with_people = [sample for sample in dataset if len(sample.boxes)]
    return replace(dataset, samples=thin_by_condition(with_people, day_step, night_step))


def thin_by_condition(samples: Sequence[Sample], day_step: int = 15, night_step: int = 10) -> list[Sample]:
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
    """The text that `listed_subset` reads. KAIST's names already tell their split."""
    plain = dataset.format == "kaist"
    return "".join(f"{s.name}\n" if plain or not s.split else f"{s.split}/{s.name}\n" for s in dataset)
