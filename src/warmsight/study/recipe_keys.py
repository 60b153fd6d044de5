"""What a recipe adds to the key of the stage that trains it."""

import json
from pathlib import Path
from typing import Any

from warmsight.errors import WarmsightError
from warmsight.training.recipe import Recipe
from warmsight.training.run import MAY_CHANGE, Run
from warmsight.training.tasks import parse_stored_recipe


def deciding_settings(recipe: Recipe) -> dict[str, Any]:
    """Those that have a say in the weights. Defaults are left out, so that a new setting changes no key.

    So is the path in `saliency_from`: a detector's maps are known by the stages that made them.
    """
    settings = recipe.model_dump(mode="json", exclude={*MAY_CHANGE, "saliency_from"}, exclude_defaults=True)
    return settings | {"network": recipe.network}


def first_release_settings(recipe: Recipe, others: list[Any], folder: Path) -> list[Any] | None:
    """The first release put a whole recipe in the key. Rebuild that from the run, if it means `recipe`."""
    try:
        plan = json.loads(Run(folder).plan.read_bytes())
        stored = {key: value for key, value in plan.items() if key not in ("version", "data", "from")}
        if deciding_settings(parse_stored_recipe(stored, folder.name)) != deciding_settings(recipe):
            return None
    except (OSError, ValueError, WarmsightError):
        return None
    if "input" in stored:  # every arm had the thermal detector's recipe in its key
        stored |= {"input": "thermal", "saliency_from": None}
    return [stored, *others]
