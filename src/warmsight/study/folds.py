"""Out-of-fold maps: each training frame gets its map from a network that did not learn it.

A network's maps of its own training frames are better than those of new frames. A detector that is
trained on them learns to trust the map too far.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from warmsight.datasets import Dataset, Sample
from warmsight.errors import UsageError
from warmsight.training.recipe import Recipe
from warmsight.training.tasks import load_recipe


class Fold(NamedTuple):
    mapped: list[Sample]  # the training frames whose maps its network makes
    masks: Dataset  # the frames that its network learns from


def split_into_folds(train: Dataset, masks: Dataset, count: int) -> list[Fold]:
    """Cut each condition into `count` stretches of time, with equal shares of its masks.

    Neighbouring frames show the same people, so folds drawn at random would not keep them apart.
    """
    masked = {sample.name for sample in masks}
    by_condition = defaultdict(list)
    for sample in sorted({each.name: each for each in (*train, *masks)}.values(), key=_time_order):
        by_condition[sample.conditions].append(sample.name)

    fold_of = {}
    # Each condition starts at another fold, or those with a single mask would all fall in the first.
    for first_fold, names in enumerate(by_condition.values()):
        total, passed = max(len(masked.intersection(names)), 1), 0
        for name in names:
            stretch = min(passed, total - 1) * count // total
            fold_of[name] = (first_fold + stretch) % count
            passed += name in masked

    folds = []
    for number in range(count):
        mapped = [sample for sample in train if fold_of[sample.name] == number]
        learnt = [sample for sample in masks if fold_of[sample.name] != number]
        if mapped and not learnt:
            raise UsageError(f"{len(masks)} mask is too few for out-of-fold maps; add --set folds=0")
        if mapped:
            folds.append(Fold(mapped, replace(masks, samples=learnt)))
    return folds


def fold_recipe(recipe: Recipe, count: int) -> Recipe:
    """As many epochs as the final network gets, and no frames kept back, since the fold is."""
    steps = recipe.steps and max(round(recipe.steps * (count - 1) / count), 1)
    return load_recipe(recipe, {"steps": steps, "validation.fraction": 0, "datasets": {}})


def _time_order(sample: Sample) -> tuple[str, int, str]:
    """By sequence and place where the labels tell them, and else by name, with 2 before 10."""
    return (
        sample.sequence or "",
        sample.place,
        re.sub(r"\d+", lambda digits: digits[0].zfill(20), sample.name),
    )
