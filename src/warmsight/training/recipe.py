"""Recipes: the typed settings of a training run. Each network's task adds its own to these."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from warmsight.models.manifest import Strict


class Validation(Strict):
    """Which training frames are kept back to score the run and choose its threshold."""

    fraction: float = Field(default=0.1, ge=0, lt=1)
    most_frames: int = Field(default=200, ge=1)  # for each data set
    hold_out: dict[str, list[str]] = {}  # a data set's name -> frame name patterns; replaces the fraction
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
    mixed_precision: Literal["auto", "no", "bf16", "fp16"] = "auto"
    compile: bool = False  # torch.compile: quicker steps after a slow start; needs a C++ compiler
    checkpoint_seconds: float = Field(default=120, ge=0)
    validation: Validation = Validation()
    terms: dict[str, str] = {}  # a data set's name -> its credit and terms, for the manifest

    @model_validator(mode="after")
    def _has_a_length(self) -> Self:
        if self.steps is None and self.epochs is None:
            raise ValueError("give steps or epochs")
        return self

    def named_datasets(self) -> set[str]:
        return {*self.validation.hold_out, *self.terms}


class DetectorRecipe(Recipe):
    inherited: ClassVar[tuple[str, ...]] = ("input", "saliency_from")

    input: Literal["thermal", "saliency", "fused"] = "thermal"
    saliency_from: str | None = None  # a static method or a saliency model, for the last two inputs

    @model_validator(mode="after")
    def _has_its_saliency(self) -> Self:
        if (self.input == "thermal") != (self.saliency_from is None):
            raise ValueError("saliency_from goes with input: saliency or fused, and only with those")
        return self
