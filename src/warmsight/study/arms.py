"""The inputs that a study compares. Each is an arm, and gets detectors of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from warmsight.errors import UsageError
from warmsight.saliency.pipeline import InputKind

STATIC, BLANK, TRUE_MASK = "static", "blank", "true-mask"
NETWORKS = ("picanet", "r3net")
PAPER_MAPS = (STATIC, *NETWORKS)
CONTROLS = (BLANK, TRUE_MASK)
TITLES = {
    STATIC: "Static",
    "picanet": "PiCANet",
    "r3net": "R3Net",
    BLANK: "Blank map",
    TRUE_MASK: "True mask",
}
MAP_INPUTS: tuple[InputKind, ...] = ("saliency", "fused")


@dataclass(frozen=True)
class Arm:
    """What a detector sees: the thermal frame, a kind of map, or both fused."""

    input: InputKind
    maps: str | None = None

    @property
    def name(self) -> str:
        """As `--arms` and the study's folders spell it."""
        if self.maps is None or self.maps in CONTROLS:
            return self.maps or self.input
        return f"{self.maps}-{self.input}"

    @property
    def title(self) -> str:
        """As tables and figures show it."""
        if self.maps is None:
            return "Thermal"
        return maps_title(self.maps) + (" + thermal" if self.input == "fused" else " maps")


THERMAL = Arm("thermal")
PAPER_ARMS = (THERMAL, *(Arm(kind, maps) for maps in PAPER_MAPS for kind in MAP_INPUTS))
CONTROL_ARMS = tuple(Arm("fused", maps) for maps in CONTROLS)


def maps_title(maps: str) -> str:
    """A kind of map, as tables show it. A researcher's own keeps its name."""
    return TITLES.get(maps, maps)


def choose_arms(names: Sequence[str] | None, own_maps: Sequence[str] = ()) -> tuple[Arm, ...]:
    """The named arms, or else the paper's seven, with thermal first.

    Each of `own_maps` that no name mentions adds its fused arm.
    """
    _check_own_names(own_maps)
    own_arms = [Arm(kind, maps) for maps in own_maps for kind in MAP_INPUTS]
    known = {arm.name: arm for arm in (*PAPER_ARMS, *CONTROL_ARMS, *own_arms)}
    for name in names or ():
        if name not in known:
            raise UsageError(f"there is no arm {name!r}; choose from {', '.join(known)}")
    chosen = list(PAPER_ARMS) if names is None else [known[name] for name in dict.fromkeys(names)]
    mentioned = {arm.maps for arm in chosen}
    chosen += [Arm("fused", maps) for maps in own_maps if maps not in mentioned]
    if not chosen:
        raise UsageError(f"name at least one arm of {', '.join(known)}")
    return tuple(sorted(chosen, key=lambda arm: arm != THERMAL))


def _check_own_names(names: Sequence[str]) -> None:
    """The names become folders, perhaps on a disk that ignores letter case."""
    taken = set(TITLES)
    for name in names:
        if not re.fullmatch(r"[^\W_][\w-]{0,39}", name):
            raise UsageError(f"name your saliency with up to 40 letters, digits and hyphens, not {name!r}")
        if name.casefold() in taken:
            raise UsageError(f"the name {name} is taken; give your saliency another")
        taken.add(name.casefold())
