"""A teacher's output on training crops. It costs far more than a small network's step, so crops come back."""

import math
from collections import OrderedDict

import numpy as np
import torch
from torch import Tensor

from warmsight.errors import UsageError
from warmsight.networks.joint import JointOutput
from warmsight.training.hardware import has_bf16
from warmsight.training.joint_recipe import Teacher
from warmsight.training.shipped_networks import load_network

REPEAT_GAP = 150  # steps between two showings of a crop


class Teaching:
    """The first slots of each batch are taught."""

    def __init__(self, settings: Teacher) -> None:
        predictor = load_network(settings.model)
        if predictor.network.channels != 1 or predictor.last_is_map:
            raise UsageError(f"teacher: {settings.model} does not read thermal frames alone")
        self.settings, self.network = settings, predictor.network
        self._remembered: OrderedDict[int, list[Tensor]] = OrderedDict()

    def slots(self, batch_size: int) -> int:
        return math.ceil(self.settings.share * batch_size)

    def generator(self, seed: int, step: int, slot: int) -> np.random.Generator:
        """What makes the crop of a taught slot. Neighbouring slots meet the same one, `REPEAT_GAP` apart."""
        place, showing = divmod(slot, self.settings.repeats)
        return np.random.default_rng([seed, step + showing * REPEAT_GAP, place])

    def output(self, batch: Tensor) -> JointOutput:
        """The teacher's output on the taught crops of a batch."""
        crops = batch[: self.slots(len(batch))]
        if self.settings.repeats == 1:
            return self._run(crops)
        keys = [hash(crop.cpu().numpy().tobytes()) for crop in crops]
        if new := [slot for slot, key in enumerate(keys) if key not in self._remembered]:
            levels, mask_logits = self._run(crops[new])
            parts = levels if mask_logits is None else [*levels, mask_logits]
            self._remembered.update(
                {keys[slot]: [part[row] for part in parts] for row, slot in enumerate(new)}
            )
        parts = [torch.stack(each) for each in zip(*(self._remembered[key] for key in keys), strict=True)]
        for key in keys:
            self._remembered.move_to_end(key)
        while len(self._remembered) > (REPEAT_GAP + 1) * len(crops):
            self._remembered.popitem(last=False)
        return (
            JointOutput(parts, None)
            if self.network.saliency_head is None
            else JointOutput(parts[:-1], parts[-1])
        )

    @torch.no_grad()
    def _run(self, crops: Tensor) -> JointOutput:
        with torch.autocast(crops.device.type, torch.bfloat16, enabled=has_bf16(crops.device)):
            return self.network.to(crops.device)(crops)
