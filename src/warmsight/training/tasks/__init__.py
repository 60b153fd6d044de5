"""The networks that can be trained, and reading the recipes that name them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from warmsight.errors import InputError, UsageError
from warmsight.models.manifest import LearnedSaliencyStage, describe_errors
from warmsight.models.model import Model
from warmsight.training.recipe import Recipe, upgrade_recipe, upgrade_stored_recipe
from warmsight.training.task import Task
from warmsight.training.tasks.faster_rcnn import FasterRCNNTask
from warmsight.training.tasks.joint import JointTask
from warmsight.training.tasks.picanet import PiCANetTask
from warmsight.training.tasks.r3net import R3NetTask

TASKS: dict[str, type[Task[Any]]] = {
    "joint": JointTask,
    "picanet": PiCANetTask,
    "r3net": R3NetTask,
    "faster-rcnn": FasterRCNNTask,
}
RECIPES = Path(__file__).parents[1] / "recipes"


def load_recipe(recipe: str | Path | Recipe, changes: Mapping[str, Any] | None = None) -> Recipe:
    """Read the settings of a training run.

    Args:
        recipe: A shipped recipe's name, a YAML file, or a recipe to copy.
        changes: Settings to replace. A key may be a path, such as `validation.every`.

    Examples:
        >>> load_recipe("finetune", {"steps": 500}).steps
        500
    """
    fields = _given_fields(recipe) if isinstance(recipe, Recipe) else _read_fields(recipe)
    for key, value in (changes or {}).items():
        *parents, last = key.split(".")
        place: Any = fields
        try:
            for parent in parents:
                place = place[int(parent)] if isinstance(place, list) else place.setdefault(parent, {})
            place[last] = value
        except (AttributeError, LookupError, TypeError, ValueError):
            raise UsageError(f"the recipe has no setting {key}") from None
    return parse_recipe(fields, recipe.network if isinstance(recipe, Recipe) else str(recipe))


def inherit(recipe: Recipe, model: Model) -> Recipe:
    """Where the recipe is silent, take the network's shape and input from the model it starts from."""
    start = model.manifest
    if start.recipe.get("network") != recipe.network:
        raise UsageError(
            f"the recipe trains {recipe.network}, and --from is a {start.recipe.get('network')} model"
        )
    settings = parse_stored_recipe(start.recipe, f"of {model.name}").model_dump()
    settings |= start.stages.detector.model_dump() if start.stages.detector else {}
    if recipe.model_dump(exclude_unset=True).get("input") == "thermal":
        settings["saliency_from"] = None
    elif isinstance(start.stages.saliency, LearnedSaliencyStage):
        settings["saliency_from"] = model.name  # it holds its own copy of that network
    return load_recipe(
        recipe, {key: settings[key] for key in recipe.inherited if key not in recipe.model_fields_set}
    )


def parse_changes(changes: Iterable[str]) -> dict[str, Any]:
    """Read `key=value` settings, whose values are YAML."""
    parsed = {}
    for change in changes:
        try:
            key, value = change.split("=", 1)
            parsed[key.strip()] = yaml.safe_load(value)
        except (ValueError, yaml.YAMLError):
            raise UsageError(f"--set {change}: write a setting as key=value, such as steps=500") from None
    return parsed


def parse_recipe(fields: Mapping[str, Any], name: str) -> Recipe:
    task = TASKS.get(str(fields.get("network")))
    if task is None:
        raise UsageError(f"recipe {name}: network must be one of {', '.join(TASKS)}")
    try:
        return task.recipe_type.model_validate(upgrade_recipe(dict(fields)))
    except (AttributeError, TypeError):
        raise UsageError(f"recipe {name}: give terms, photos and hold_out under datasets") from None
    except ValidationError as error:
        raise UsageError(f"recipe {name}: {describe_errors(error)}") from None


def parse_stored_recipe(fields: Mapping[str, Any], name: str) -> Recipe:
    """The recipe in a model's manifest or a run's plan, of any format version."""
    return parse_recipe(upgrade_stored_recipe(fields), name)


def _given_fields(recipe: Recipe) -> dict[str, Any]:
    fields: dict[str, Any] = recipe.model_dump(exclude_unset=True) | {"network": recipe.network}
    for name, entry in recipe.datasets.items():
        fields["datasets"][name]["path"] = entry.path  # which a dump leaves out
    return fields


def _read_fields(recipe: str | Path) -> dict[str, Any]:
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.yaml"))}
    path = shipped.get(str(recipe), Path(recipe))
    if not path.is_file():
        raise UsageError(f"no recipe {recipe}; give a YAML file or one of {', '.join(shipped)}")
    try:
        fields = yaml.safe_load(path.read_bytes())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(f"not valid YAML: {error.problem}", path, line) from None
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML: {error}", path) from None
    if not isinstance(fields, dict):
        raise InputError("a recipe is a YAML mapping, such as `network: joint`", path)
    return fields
