"""The joint network's settings."""

from typing import Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from warmsight.models.manifest import Resize, Strict
from warmsight.networks.joint import Feedback
from warmsight.training.recipe import DetectorRecipe

SMALL_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


class Companion(Strict):
    """A trained joint network that stays frozen, and lends its features to the one that learns."""

    model: str = "default"  # where its weights come from; they are then stored with the new network's
    backbone: str = SMALL_BACKBONE
    width: int = Field(default=64, ge=8)
    dropout: float = Field(default=0.35, ge=0, lt=1)  # share of crops that are learnt without it


class Losses(Strict):
    """The weight of each term."""

    score: float = Field(default=2, ge=0)
    box: float = Field(default=2, ge=0)
    mask_entropy: float = Field(default=3, ge=0)
    mask_dice: float = Field(default=0.5, ge=0)


class Teacher(Strict):
    """A trained joint network, whose output on the same crops is learnt beside the labels."""

    model: str = "accurate"
    share: float = Field(default=0.25, gt=0, le=1)  # of each batch; the teacher is most of a step's cost
    repeats: int = Field(default=1, ge=1, le=16)  # times that each taught crop is shown
    weight: float = Field(default=1, ge=0)


class Augmentation(Strict):
    """Each share is of the frames that go into crops."""

    zoom: tuple[float, float] = (0.55, 1.7)  # around the scale at which the model sees the frame
    on_person: float = Field(default=0.75, ge=0, le=1)
    mosaic: float = Field(default=0.5, ge=0, le=1)  # crops made of two or three frames
    sensor: float = Field(default=0.85, ge=0, le=1)  # another gain curve, lens and noise
    inverted: float = Field(default=0.15, ge=0, le=1)  # of those
    weather: float = Field(default=0.2, ge=0, le=1)  # people faded, or colder than the ground
    false_colour: float = Field(default=0, ge=0, le=1)  # saved in a palette as JPEG, and read back
    compressed: float = Field(default=0, ge=0, le=1)  # saved as a poor JPEG, perhaps by a coarser sensor
    clutter: float = Field(default=0, ge=0, le=1)  # crops with another scene laid over their ground
    pasted: float = Field(default=0, ge=0, le=20)  # mean number of people and decoys added to a crop
    rendered: float = Field(default=0, ge=0, le=20)  # the same for rendered people, groups and decoys
    decoys: float = Field(default=0.3, ge=0, le=1)  # of those, animals and warm things
    empty_ground: float = Field(default=0, ge=0, le=1)  # crops of a made-up room or terrain
    turned: float = Field(default=0, ge=0, le=1)  # crops on their side or upside down
    raw: float = Field(default=0, ge=0, le=1)  # shown by our own gain, as raw counts are
    coarse: float = Field(default=0, ge=0, le=1)  # crops from a sensor with few pixels
    dazzled: float = Field(default=0, ge=0, le=1)  # crops whose contrast a fire or a sky has taken
    overlays: float = Field(default=0, ge=0, le=1)  # crops with crosshairs, captions, bars or borders


class Phase(Strict):
    """A stretch of training with its own data and crops; the rate moves in a straight line through it."""

    until: float = Field(default=1, gt=0, le=1)  # share of all steps
    rate: tuple[float, float] = (1, 0.02)  # times `learning_rate`, at its start and its end
    crop: int = Field(default=256, ge=64, le=1024, multiple_of=32)
    batch_size: int | None = Field(default=None, ge=1)
    weights: dict[str, float] = {}  # a data set's name -> factor on its weight
    augmentation: Augmentation = Augmentation()


class JointRecipe(DetectorRecipe):
    inherited = (
        *DetectorRecipe.inherited,
        "backbone",
        "companion",
        "normalise_features",
        "frozen",
        "backbone_rate",
        "width",
        "saliency",
        "feedback",
        "map_scale",
        "resize",
        "overview",
        "nms_iou",
        "best_heights",
    )

    network: Literal["joint"] = "joint"
    backbone: str = SMALL_BACKBONE
    companion: Companion | None = None
    normalise_features: bool = False  # a layer norm on each stage that the neck reads; ConvNeXt needs it
    frozen: list[str] = []  # patterns of the names of weights that do not learn
    backbone_rate: float | None = Field(default=None, gt=0)  # times `learning_rate`, and then by AdamW
    width: int = Field(default=64, ge=8)
    saliency: bool = True
    feedback: Feedback = "gate"
    map_scale: Literal["fixed", "shared"] = "fixed"  # shared: an input map is standardised with its frame
    losses: Losses = Losses()
    teacher: Teacher | None = None
    resize: Resize = Resize(min_short_side=480, max_short_side=640, max_enlargement=4)
    overview: Resize | None = None
    nms_iou: float = Field(default=0.5, gt=0, le=1)
    best_heights: tuple[PositiveInt, PositiveInt] = (32, 260)  # see the manifest's DetectorStage
    optimiser: Literal["muon", "adamw"] = "muon"
    learning_rate: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    warmup_steps: int = Field(default=60, ge=0)
    phases: list[Phase] = [Phase()]

    @field_validator("phases")
    @classmethod
    def _phases_fill_the_run(cls, phases: list[Phase]) -> list[Phase]:
        ends = [phase.until for phase in phases]
        if ends != sorted(set(ends)) or ends[-1:] != [1]:
            raise ValueError("`until` must rise from phase to phase, and end at 1")
        return phases

    @model_validator(mode="after")
    def _borrows_only_for_thermal_input(self) -> Self:
        if self.input != "thermal" and (self.teacher or self.companion):
            raise ValueError("a teacher or a companion needs input: thermal")
        return self

    @property
    def has_fixed_map(self) -> bool:
        return self.input != "thermal" and self.map_scale == "fixed"

    def named_datasets(self) -> set[str]:
        return super().named_datasets().union(*(phase.weights for phase in self.phases))
