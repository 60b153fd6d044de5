"""What a run shows of itself: a progress bar, lines for a log file, and TensorBoard curves."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from torch.utils.tensorboard import SummaryWriter

from warmsight.training.run import Run

log = logging.getLogger(__name__)

STEPS_PER_POINT = 25
SECONDS_PER_LINE = 60


class Monitor:
    """Only the active one, in the main process, shows or writes anything."""

    def __init__(self, run: Run, first_step: int, steps: int, active: bool) -> None:
        console = Console(stderr=True)
        self._steps = steps
        self._curves = SummaryWriter(str(run.curves), purge_step=first_step + 1) if active else None
        columns = (BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), "left  {task.description}")
        self._bar = Progress(*columns, console=console, disable=not (active and console.is_terminal))
        self._row = self._bar.add_task("", total=steps, completed=first_step)
        self._losses: dict[str, list[float]] = defaultdict(list)
        self._line_step, self._line_time, self._data_seconds = first_step, time.monotonic(), 0.0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        if self._curves:
            self._curves.close()

    def timed(self, batches: Iterable[Any]) -> Iterator[Any]:
        """Pass batches on, adding up the time spent waiting for them."""
        asked = time.monotonic()
        for batch in batches:
            self._data_seconds += time.monotonic() - asked
            yield batch
            asked = time.monotonic()

    def stepped(self, step: int, losses: dict[str, float], rate: float) -> None:
        if self._curves is None:
            return
        self._bar.update(self._row, completed=step)
        for name, value in losses.items():
            self._losses[name].append(value)
        seconds = time.monotonic() - self._line_time
        line_due = seconds >= SECONDS_PER_LINE or step == self._steps
        if step % STEPS_PER_POINT and not line_due:
            return
        means = {name: sum(values) / len(values) for name, values in self._losses.items()}
        self._losses.clear()
        for name, value in means.items():
            self._curves.add_scalar(f"loss/{name}", value, step)
        self._curves.add_scalar("learning_rate", rate, step)
        self._bar.update(self._row, description=_listed(means))
        if line_due:
            data_share = self._data_seconds / seconds
            self._curves.add_scalar("share_of_time_on_data", data_share, step)
            if self._bar.disable:
                left = timedelta(seconds=round(seconds / (step - self._line_step) * (self._steps - step)))
                log.info(
                    "step %d/%d, %s left: %s; %.0f%% of time on data",
                    *(step, self._steps, left, _listed(means), 100 * data_share),
                )
            self._line_step, self._line_time, self._data_seconds = step, time.monotonic(), 0.0

    def validated(self, step: int, figures: dict[str, float]) -> None:
        if self._curves is None or not figures:
            return
        for name, value in figures.items():
            self._curves.add_scalar(f"validation/{name}", value, step)
        show = log.info if self._bar.disable else self._bar.console.out
        show(f"validation at step {step}: {_listed(figures)}")


def _listed(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
