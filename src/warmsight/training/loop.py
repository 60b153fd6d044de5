"""The one training loop, on Accelerate: one process or many, on CPUs or GPUs."""

import time
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, send_to_device
from torch import Tensor, nn

from warmsight.errors import WarmsightError
from warmsight.models.model import Model
from warmsight.training.batches import load_batches
from warmsight.training.in_memory_model import in_memory_model
from warmsight.training.inputs import DetectorTask
from warmsight.training.monitor import Monitor
from warmsight.training.run import Run
from warmsight.training.task import Task
from warmsight.training.validation import validate
from warmsight.training.weights import load_weights


def fit(
    task: Task[Any], network: nn.Module, run: Run, accelerator: Accelerator, start: Model | None
) -> tuple[nn.Module, dict[str, float]]:
    """Train from the run's checkpoint, or from the start. Gives the averaged network and its validation."""
    recipe = task.recipe
    average = deepcopy(network).to(accelerator.device).eval()
    optimiser = task.optimiser(network.to(accelerator.device))
    rates = [group["lr"] for group in optimiser.param_groups]
    parts = {"network": network, "average": average} if recipe.average_decay else {"network": network}
    step = run.restore(parts, optimiser, accelerator.scaler) if run.checkpoint.exists() else 0
    if recipe.compile:
        network.compile(dynamic=False)
    wrapped, optimiser = accelerator.prepare(network.train(), optimiser)

    def validated(is_final: bool = False) -> dict[str, float]:
        if not recipe.average_decay:
            average.load_state_dict(network.state_dict())
        if is_final and start and recipe.start_share:
            first = deepcopy(average)
            load_weights(first, start)
            _move_average(average, first, 1 - recipe.start_share)
        for statistic in average.buffers() if accelerator.num_processes > 1 else ():
            torch.distributed.broadcast(statistic, 0)  # each process has its own batch statistics
        model: Model = in_memory_model(task, average)
        if isinstance(task, DetectorTask):
            model = task.for_validation(model)
        figures = validate(model, task.training_sets, recipe.validation.false_alarms_per_frame)
        monitor.validated(step, figures)
        return figures

    with Monitor(run, step, task.steps, active=accelerator.is_main_process) as monitor:
        saved_at = time.monotonic()
        for loaded in monitor.timed(load_batches(task, step, accelerator)):
            if isinstance(loaded, WarmsightError):
                raise loaded
            names, batch = loaded
            torch.manual_seed(
                np.random.SeedSequence([recipe.seed, step, accelerator.process_index]).generate_state(1)[0]
            )
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * task.rate_factor(step)

            losses = task.losses(wrapped, send_to_device(batch, accelerator.device, non_blocking=True))
            loss = torch.stack(list(losses.values())).sum()
            accelerator.backward(loss)
            norm = accelerator.clip_grad_norm_(network.parameters(), recipe.max_gradient_norm or float("inf"))
            # With fp16 an overflowing gradient is ordinary, and the scaler skips that step.
            _stop_unless_finite(loss if accelerator.scaler else loss + norm, names, step, run, accelerator)
            optimiser.step()
            optimiser.zero_grad()
            step += 1
            if recipe.average_decay:
                _move_average(average, network, min(recipe.average_decay, step / (step + 10)))

            monitor.stepped(
                step, {name: term.item() for name, term in losses.items()}, optimiser.param_groups[0]["lr"]
            )
            due = time.monotonic() - saved_at >= recipe.checkpoint_seconds or step == task.steps
            if due and accelerator.is_main_process:
                run.save(step, parts, optimiser, accelerator.scaler)
                saved_at = time.monotonic()
            if step % (recipe.validation.every or task.steps) == 0 and step < task.steps:
                validated()
        return average, validated(is_final=True)


def _stop_unless_finite(
    value: Tensor, names: list[str], step: int, run: Run, accelerator: Accelerator
) -> None:
    broken = ~value.detach().isfinite()
    if accelerator.reduce(broken.float()).item():
        frames = "; ".join(dict.fromkeys(gather_object(names if broken else [])))
        kept = (
            f"the last good checkpoint is {run.checkpoint}"
            if run.checkpoint.exists()
            else "nothing was saved"
        )
        raise WarmsightError(f"the loss is not finite at step {step + 1}, on frames {frames}; {kept}")


@torch.no_grad()
def _move_average(average: nn.Module, network: nn.Module, decay: float) -> None:
    old, new = (
        [*each.parameters(), *filter(torch.is_floating_point, each.buffers())] for each in (average, network)
    )
    torch._foreach_lerp_(old, new, 1 - decay)
