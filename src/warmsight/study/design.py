"""What a study compares, and the settings that it does so with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from warmsight.errors import UsageError
from warmsight.saliency.dataset_masks import METHODS as MASK_METHODS
from warmsight.saliency.static import STATIC_METHODS
from warmsight.study.arms import PAPER_ARMS, Arm
from warmsight.training.recipe import DetectorRecipe, Recipe
from warmsight.training.tasks import load_recipe


class Preset(NamedTuple):
    recipes: dict[str, str]  # of the two saliency networks and the detector
    changes: dict[str, Any]  # to each of those recipes
    folds: int


PRESETS = {
    # The paper keeps no frames back, and makes its training maps with the network that learnt those frames.
    "paper": Preset(
        {"picanet": "picanet", "r3net": "r3net", "detector": "faster-rcnn"}, {"validation.fraction": 0}, 0
    ),
    "small": Preset({"picanet": "picanet-light", "r3net": "r3net-light", "detector": "joint-light"}, {}, 3),
}
CHOICES = {"static": tuple(STATIC_METHODS), "masks": MASK_METHODS}  # the first of each is the default


@dataclass(frozen=True)
class Design:
    """All of a study's settings but its data."""

    preset: str
    arms: tuple[Arm, ...]
    seeds: tuple[int, ...]  # each arm gets one detector for each
    static: str  # the static saliency method
    masks: str  # how masks are derived from boxes
    folds: int  # of the networks that make the training frames' maps; 0 uses the final network
    networks: dict[str, Recipe]
    detector: DetectorRecipe  # the same for all arms

    @property
    def maps(self) -> list[str]:
        """The kinds of map that the arms need."""
        return list(dict.fromkeys(arm.maps for arm in self.arms if arm.maps))

    def as_dict(self) -> dict[str, Any]:
        """The settings, with the recipes that the arms need."""
        recipes = {name: recipe for name, recipe in self.networks.items() if name in self.maps}
        recipes["detector"] = self.detector
        return {
            "preset": self.preset,
            "arms": [arm.name for arm in self.arms],
            "seeds": list(self.seeds),
            "static": self.static,
            "masks": self.masks,
            "folds": self.folds,
            **{name: recipe.model_dump(mode="json") for name, recipe in recipes.items()},
        }


def load_design(
    preset: str, changes: Mapping[str, Any] | None = None, arms: Sequence[Arm] = PAPER_ARMS, seeds: int = 1
) -> Design:
    """A preset with changes, such as `folds`, `detector.steps`, or `r3net` for another recipe as a whole."""
    if preset not in PRESETS:
        raise UsageError(f"there is no preset {preset}; choose {' or '.join(PRESETS)}")
    if seeds < 1:
        raise UsageError(f"seeds must be 1 or more, not {seeds}")
    unread = dict(changes or {})
    static, masks = _take_choice(unread, "static"), _take_choice(unread, "masks")
    folds = unread.pop("folds", PRESETS[preset].folds)
    if not isinstance(folds, int) or folds < 0 or folds == 1:
        raise UsageError(f"folds must be 0, for none, or else 2 or more, not {folds}")
    recipes = {part: _take_recipe(unread, PRESETS[preset], part) for part in PRESETS[preset].recipes}
    if unread:
        starts = ", ".join([*CHOICES, "folds", *recipes])
        raise UsageError(f"a study has no setting {next(iter(unread))}; its settings start with {starts}")

    detector = cast(DetectorRecipe, recipes.pop("detector"))
    if getattr(detector, "input", None) != "thermal":
        raise UsageError("detector needs a detector's recipe with thermal input; the study varies the input")
    for part, network in recipes.items():
        if network.network != part:
            raise UsageError(f"{part} needs a recipe for {part}, not for {network.network}")
    seed_numbers = tuple(range(detector.seed, detector.seed + seeds))
    return Design(preset, tuple(arms), seed_numbers, static, masks, folds, recipes, detector)


def _take_choice(unread: dict[str, Any], key: str) -> str:
    value = unread.pop(key, CHOICES[key][0])
    if value not in CHOICES[key]:
        raise UsageError(f"{key} must be one of {', '.join(CHOICES[key])}, not {value}")
    return value


def _take_recipe(unread: dict[str, Any], preset: Preset, part: str) -> Recipe:
    keys = [key for key in unread if key.startswith(f"{part}.")]
    changes = {key.removeprefix(f"{part}."): unread.pop(key) for key in keys}
    recipe = load_recipe(str(unread.pop(part, preset.recipes[part])), preset.changes | changes)
    if any(entry.path for entry in recipe.datasets.values()):
        raise UsageError(f"the recipe for {part} names data of its own; a study trains on one data set")
    return recipe
