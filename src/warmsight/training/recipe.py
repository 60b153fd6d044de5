"""Recipes: the typed settings of a training run. Each network's task adds its own to these."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from warmsight.frames import FrameOptions
from warmsight.models.manifest import Strict


class Unlabelled(Strict):
    """Video or stills without labels, which a model labels before the run starts, as `label` does."""

    model: str = "accurate"
    frames: int = Field(default=300, ge=1)  # the most to choose
    skip: list[str] = []  # patterns of the names of files to leave out


class DatasetEntry(Strict):
    """All that a recipe says about one data set."""

    # Never stored: a run resumes wherever its data now lies, and a model does not tell of its maker's disk.
    path: Path | None = Field(default=None, exclude=True)
    person: str | None = None  # the classes that are people, where their names do not show it
    frames: FrameOptions = FrameOptions()  # a stated polarity or palette is not guessed
    unlabelled: Unlabelled | None = None
    photos: bool = False  # ordinary photos, not thermal frames
    terms: str = "not stated"  # credit and terms, for the manifest
    hold_out: list[str] | None = None  # patterns of the frame names to validate on; replaces the fraction
    weight: float = Field(default=1, ge=0)  # factor on its share, which is the root of its frame count


class Validation(Strict):
    """Which training frames are kept back to score the run and choose its threshold."""

    fraction: float = Field(default=0.1, ge=0, lt=1)
    most_frames: int = Field(default=200, ge=1)  # for each data set
    every: int | None = Field(default=None, ge=1)  # steps; the end is always validated
    false_alarms_per_frame: float = Field(default=0.1, gt=0)


class Recipe(Strict):
    inherited: ClassVar[tuple[str, ...]] = ()  # unless given, these follow the model that a run starts from

    network: str
    steps: int | None = Field(default=None, ge=1)
    epochs: float | None = Field(default=None, gt=0)  # used when `steps` is not given
    batch_size: int = Field(ge=1)  # over all processes, rounded up to a multiple of them
    seed: int = Field(default=0, ge=0)
    pretrained: bool = True  # start the backbone from ImageNet weights, which are downloaded once
    max_gradient_norm: float | None = Field(default=None, gt=0)
    average_decay: float = Field(default=0, ge=0, lt=1)  # of the moving average of weights; 0 keeps the last
    start_share: float = Field(default=0, ge=0, lt=1)  # of the first weights, averaged into the result
    mixed_precision: Literal["auto", "no", "bf16", "fp16"] = "auto"
    compile: bool = False  # torch.compile: quicker steps after a slow start; needs a C++ compiler
    checkpoint_seconds: float = Field(default=120, ge=0)
    validation: Validation = Validation()
    datasets: dict[str, DatasetEntry] = {}  # by name; one without a path must be given to `train`

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if self.steps is None and self.epochs is None:
            raise ValueError("give steps or epochs")
        return self

    def named_datasets(self) -> set[str]:
        return set(self.datasets)


class DetectorRecipe(Recipe):
    inherited: ClassVar[tuple[str, ...]] = ("input", "saliency_from")

    input: Literal["thermal", "saliency", "fused"] = "thermal"
    saliency_from: str | None = None  # a static method or a saliency model, for the last two inputs

    @model_validator(mode="after")
    def _has_its_saliency(self) -> Self:
        if (self.input == "thermal") != (self.saliency_from is None):
            raise ValueError("saliency_from goes with input: saliency or fused, and only with those")
        return self


def upgrade_recipe(fields: dict[str, Any]) -> dict[str, Any]:
    """Runs and models of format version 1 spread a data set's entry over three settings."""
    fields, validation = dict(fields), fields.get("validation")
    moved = {"terms": fields.pop("terms", {}), "photos": dict.fromkeys(fields.pop("photos", ()), True)}
    if isinstance(validation, dict) and "hold_out" in validation:
        fields["validation"] = dict(validation)
        moved["hold_out"] = fields["validation"].pop("hold_out")
    for setting, by_name in moved.items():
        for name, value in by_name.items():
            entries = fields.get("datasets", {})
            fields["datasets"] = entries | {name: entries.get(name, {}) | {setting: value}}
    return fields


def upgrade_stored_recipe(fields: Mapping[str, Any]) -> dict[str, Any]:
    """A run or a model lists every setting, so one that it lacks came later, and keeps its old meaning."""
    reads_a_map = fields.get("network") == "joint" and fields.get("input", "thermal") != "thermal"
    return upgrade_recipe({"map_scale": "shared", **fields} if reads_a_map else dict(fields))
