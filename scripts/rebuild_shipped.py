"""Train the shipped network and write its three models into the package. Repeat it to resume.

python scripts/rebuild_shipped.py PATH/TO/data [--run runs/shipped]
"""

import argparse
import math
from pathlib import Path

from warmsight.files import write_atomically
from warmsight.models.manifest import Resize
from warmsight.models.model import SHIPPED, Model, load_model
from warmsight.training.export import rebuild, with_stage
from warmsight.training.run import Run
from warmsight.training.sources import load_sources
from warmsight.training.tasks import load_recipe
from warmsight.training.train import train
from warmsight.training.validation import validate

THERMAL = ("msrs", "camel", "ltd", "hit-uav")
UNSEEN_SCENES = "camel"  # the recipe keeps whole sequences of it back
OVERVIEW = Resize(min_short_side=192, max_short_side=192, max_enlargement=2)
LOOKS = {
    "default": {
        "resize": Resize(min_short_side=512, max_short_side=512, max_enlargement=4),
        "overview": OVERVIEW,
    },
    "fast": {"resize": Resize(min_short_side=384, max_short_side=384, max_enlargement=3)},
    "fine": {
        "resize": Resize(min_short_side=704, max_short_side=704, max_enlargement=4),
        "overview": OVERVIEW,
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--run", type=Path, default=Path("runs/shipped"))
    options = parser.parse_args()
    recipe, thermal = load_recipe("shipped"), [options.data / name for name in THERMAL]
    if not Run(options.run).finished:
        train(
            [*thermal, options.data / "coco-grey", options.data / "dogs-people"],
            recipe,
            options.run,
            resume=True,
        )

    trained = load_model(options.run)
    quantised = rebuild(trained, "int8", thermal)
    sources = load_sources(thermal, recipe)
    unseen = [source for source in sources if source.name == UNSEEN_SCENES]
    alarms = recipe.validation.false_alarms_per_frame
    for name, looks in LOOKS.items():
        model = with_stage(quantised, nms_iou=0.45, **looks)
        figures = validate(model, sources, alarms)
        # False alarms must be rare on all validation frames together, and on the unseen scenes alone.
        threshold = max(figures["threshold"], validate(model, unseen, alarms)["threshold"])
        figures["threshold"] = math.ceil(100 * threshold) / 100
        print(name, "int8", figures)
        print(name, "fp32", validate(with_stage(trained, nms_iou=0.45, **looks), sources, alarms))
        ship(name, model, figures)


def ship(name: str, model: Model, figures: dict[str, float]) -> None:
    manifest = model.manifest.model_copy(update={"threshold": figures["threshold"], "validation": figures})
    for file_name in manifest.file_names():
        write_atomically(SHIPPED / file_name, model.read(file_name))
    write_atomically(SHIPPED / f"{name}.json", manifest.model_dump_json(indent=2) + "\n")


if __name__ == "__main__":
    main()
