"""What a study compares, and the settings that it does so with."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from warmsight.errors import UsageError
from warmsight.saliency.dataset_masks import METHODS as MASK_METHODS
from warmsight.saliency.pipeline import InputKind
from warmsight.saliency.static import STATIC_METHODS
from warmsight.training.recipe import DetectorRecipe, Recipe
from warmsight.training.tasks import load_recipe

MAPS = {"static": "Static", "picanet": "PiCANet", "r3net": "R3Net"}  # a name on disk, and one to show
NETWORKS = ("picanet", "r3net")

PRESETS = {
    "paper": {"picanet": "picanet", "r3net": "r3net", "detector": "faster-rcnn"},
    "small": {"picanet": "picanet-light", "r3net": "r3net-light", "detector": "joint-light"},
}
PRESET_CHANGES = {"paper": {"validation.fraction": 0}}  # the paper keeps no frames back
CHOICES = {"static": tuple(STATIC_METHODS), "masks": MASK_METHODS}  # the first of each is the default


@dataclass(frozen=True)
class Input:
    """What one of the seven detectors sees."""

    kind: InputKind
    maps: str | None = None

    @property
    def name(self) -> str:
        return self.kind if self.maps is None else f"{self.maps}-{self.kind}"

    @property
    def title(self) -> str:
        if self.maps is None:
            return "Thermal"
        return f"{MAPS[self.maps]} + thermal" if self.kind == "fused" else f"{MAPS[self.maps]} maps"


INPUTS = (Input("thermal"), *(Input(kind, maps) for maps in MAPS for kind in ("saliency", "fused")))


@dataclass(frozen=True)
class Design:
    preset: str
    static: str  # the static saliency method
    masks: str  # how masks are derived from boxes, where the data set has none
    networks: dict[str, Recipe]
    detector: DetectorRecipe  # the same for all seven inputs

    def as_dict(self) -> dict[str, Any]:
        recipes = {**self.networks, "detector": self.detector}
        settings = {name: recipe.model_dump(mode="json") for name, recipe in recipes.items()}
        return {"preset": self.preset, "static": self.static, "masks": self.masks, **settings}


def load_design(preset: str, changes: Mapping[str, Any] | None = None) -> Design:
    """A preset with changes, such as `static`, `detector.seed`, or `r3net` for another recipe as a whole."""
    if preset not in PRESETS:
        raise UsageError(f"there is no preset {preset}; choose {' or '.join(PRESETS)}")
    left = dict(changes or {})
    chosen = {key: left.pop(key, choices[0]) for key, choices in CHOICES.items()}
    for key, value in chosen.items():
        if value not in CHOICES[key]:
            raise UsageError(f"{key} must be one of {', '.join(CHOICES[key])}, not {value}")
    recipes = {}
    for part, recipe in PRESETS[preset].items():
        own = {key.partition(".")[2]: left.pop(key) for key in list(left) if key.startswith(f"{part}.")}
        recipes[part] = load_recipe(str(left.pop(part, recipe)), PRESET_CHANGES.get(preset, {}) | own)
    if left:
        starts = ", ".join([*CHOICES, *recipes])
        raise UsageError(f"a study has no setting {next(iter(left))}; its settings start with {starts}")
    detector = recipes.pop("detector")
    if getattr(detector, "input", None) != "thermal":
        raise UsageError("detector needs a detector's recipe with thermal input; the study varies the input")
    for part, network in recipes.items():
        if network.network != part:
            raise UsageError(f"{part} needs a recipe for {part}, not for {network.network}")
    return Design(preset, chosen["static"], chosen["masks"], recipes, cast(DetectorRecipe, detector))
