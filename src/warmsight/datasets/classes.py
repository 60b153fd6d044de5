"""Which of a data set's classes are people, and which mark regions to ignore."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from warmsight.datasets.folder import fold
from warmsight.datasets.labels import UNNAMED
from warmsight.errors import UsageError

PERSON_NAMES = {"person", "persons", "people", "pedestrian", "pedestrians", "human", "humans"}
_ONE_NAMELESS_CLASS = ({UNNAMED}, {"0"}, {"1"}, {"255"})  # a bare shape, a class number or a mask's value
_IGNORE_NAME = re.compile(r"_*(ignored?([ _-]?regions?)?|don'?t[ _-]?care|crowd|person\?)_*")


def is_ignore_class(name: str) -> bool:
    """For a class that was not chosen. If it is another word for people, a hit on it is no false alarm."""
    return fold(name) in PERSON_NAMES or bool(_IGNORE_NAME.fullmatch(fold(name)))


def person_classes(
    names: Collection[str], numbers: Mapping[str, str], person: str | None, source: Path
) -> set[str]:
    """Those of `names` that are people. `person` holds names or class numbers, with commas between them."""
    known = {fold(name) for name in names}
    listing = ", ".join(sorted(names, key=fold)[:100]) or "none"
    if person is not None:
        wanted = [fold(person)] if fold(person) in known else [fold(name) for name in person.split(",")]
        chosen = {name if name in known else fold(numbers.get(name, name)) for name in wanted}
        if names and (unknown := sorted(chosen - known)):
            raise UsageError(f"{source} has no class {unknown[0]!r}; its classes are: {listing}")
    else:
        labelled = {name for name in known if not _IGNORE_NAME.fullmatch(name)}
        chosen = labelled if labelled in _ONE_NAMELESS_CLASS else known & PERSON_NAMES
        if labelled and len(chosen) != 1:
            raise UsageError(
                f"cannot tell which class of {source} is people; its classes are: {listing}. "
                "Name it with --person NAME (several: --person NAME,NAME)"
            )
    return {name for name in names if fold(name) in chosen}
