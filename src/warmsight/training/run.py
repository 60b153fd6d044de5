"""A training run's folder: what it was asked to do, and the checkpoint to go on from."""

import json
import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from warmsight.errors import InputError, UsageError
from warmsight.files import atomic_path, write_atomically
from warmsight.models.model import MANIFEST, RUN_MODEL
from warmsight.training.tasks import parse_stored_recipe
from warmsight.training.weights import deserialise, serialise

RUN_VERSION = 2
MAY_CHANGE = ("checkpoint_seconds",)  # on resuming; they have no say in the weights


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = folder / "run.json"
        self.checkpoint = folder / "checkpoint.safetensors"
        self.curves = folder / "tensorboard"
        self.model_labels = folder / "model-labelled"
        self.model = folder / RUN_MODEL

    @property
    def finished(self) -> bool:
        return (self.model / MANIFEST).is_file()

    def stored_plan(self, resume: bool) -> dict[str, Any] | None:
        """What the run in this folder was started with. A folder that holds anything else is refused."""
        if not self.plan.exists():
            others = (path for path in self.folder.glob("[!.]*") if path != self.model_labels)
            if self.folder.is_file() or any(others):
                raise UsageError(
                    f"{self.folder} is not an empty folder or a training run; choose another --out"
                )
            return None
        if not resume:
            raise UsageError(f"{self.folder} already holds a run; add --resume, or choose another --out")
        try:
            stored = json.loads(self.plan.read_bytes())
        except ValueError as error:
            raise InputError(f"damaged ({error})", self.plan) from None
        if stored.get("version") not in range(1, RUN_VERSION + 1):
            raise InputError(
                f"has format version {stored.get('version')}; install a newer warmsight", self.plan
            )
        recipe = {key: value for key, value in stored.items() if key not in ("version", "data", "from")}
        return stored | parse_stored_recipe(recipe, str(self.plan)).model_dump(mode="json")

    def check(self, plan: dict[str, Any], resume: bool) -> None:
        """Refuse to go on with another plan than the stored one."""
        stored = self.stored_plan(resume) or plan
        changed = [key for key, value in plan.items() if stored.get(key) != value and key not in MAY_CHANGE]
        if changed:
            raise UsageError(
                f"{self.folder} was started with another {', '.join(changed)} (see {self.plan.name}); "
                "resume it as it was started, or choose another --out"
            )

    def begin(self, plan: dict[str, Any]) -> None:
        write_atomically(self.plan, json.dumps({"version": RUN_VERSION, **plan}, indent=2) + "\n")

    def save(
        self, step: int, parts: dict[str, nn.Module], optimiser: torch.optim.Optimizer, scaler: Any
    ) -> None:
        """One file, so that a kill or a full disk leaves either the last checkpoint or this one."""
        tensors = {"step": torch.tensor(step)}
        for part, network in parts.items():
            tensors |= {f"{part}/{name}": value for name, value in network.state_dict().items()}
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {
                f"optimiser/{index}/{name}": value for name, value in state.items() if value is not None
            }
        if scaler is not None:
            tensors |= {f"scaler/{name}": torch.tensor(value) for name, value in scaler.state_dict().items()}
        with atomic_path(self.checkpoint) as draft, draft.open("wb") as file:
            file.write(serialise(tensors))
            file.flush()
            os.fsync(file.fileno())

    def restore(self, parts: dict[str, nn.Module], optimiser: torch.optim.Optimizer, scaler: Any) -> int:
        """Load the checkpoint into its arguments, and give the number of steps done."""
        tensors = deserialise(self.checkpoint.read_bytes(), str(self.checkpoint))

        def under(part: str) -> dict[str, Tensor]:
            return {
                name.split("/", 1)[1]: value for name, value in tensors.items() if name.startswith(f"{part}/")
            }

        for part, network in parts.items():
            network.load_state_dict(under(part))
        weights = [weight for group in optimiser.param_groups for weight in group["params"]]
        states: dict[int, dict[str, Tensor]] = {}
        for key, value in under("optimiser").items():
            index, name = key.split("/")
            if value.shape == weights[int(index)].shape:  # the memory layout decides the rounding
                value = torch.empty_like(weights[int(index)]).copy_(value)
            states.setdefault(int(index), {})[name] = value
        optimiser.load_state_dict({**optimiser.state_dict(), "state": states})
        if scaler is not None and under("scaler"):
            scaler.load_state_dict({name: value.item() for name, value in under("scaler").items()})
        return int(tensors["step"])
