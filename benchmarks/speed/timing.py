"""Contestants run in processes of their own, one at a time and in turns. Run as a script, this serves one.

Only the standard library is imported here: a child's peak memory starts at its parent's.
"""

import os
import shutil
import subprocess
import sys
import time
from importlib import import_module
from statistics import median

SECONDS_PER_TURN = 0.3


class Contestant:
    turns = 7
    megabytes = 0

    def __init__(self, *arguments: object) -> None:
        self.arguments = [str(argument) for argument in arguments]
        self.times: list[float] = []

    @property
    def seconds(self) -> float:
        return median(self.times)

    def turn(self) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        pass

    def _reap(self, process: subprocess.Popen) -> None:
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"failed: {' '.join(self.arguments)}")
        self.megabytes = max(self.megabytes, round(usage.ru_maxrss * 1024 / 1e6))


class Command(Contestant):
    """A whole command, from start to exit."""

    def __init__(self, *arguments: object, turns: int = 3) -> None:
        super().__init__(*arguments)
        self.turns = turns

    def turn(self) -> None:
        shutil.rmtree("out", ignore_errors=True)
        start = time.perf_counter()
        self._reap(subprocess.Popen(self.arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.times.append(time.perf_counter() - start)


class Call(Contestant):
    """`Call(python, module, function, *arguments)`: the function sets up, and returns what is timed."""

    process: subprocess.Popen | None = None

    def turn(self) -> None:
        if self.process is None:
            command = [self.arguments[0], __file__, *self.arguments[1:]]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print(file=self.process.stdin, flush=True)
        self.times.append(float(self.process.stdout.readline()))
        if self.times[-1] > 2:
            self.turns = 2
        time.sleep(0.1)  # lets its idle threads stop spinning

    def finish(self) -> None:
        self.process.stdin.close()
        self._reap(self.process)


def take_turns(contestants: list[Contestant]) -> None:
    while waiting := [each for each in contestants if len(each.times) < each.turns]:
        for contestant in waiting:
            contestant.turn()
    for contestant in contestants:
        contestant.finish()


def serve(module: str, function: str, *arguments: str) -> None:
    answers, sys.stdout = sys.stdout, open(os.devnull, "w")  # noqa: SIM115, PTH123
    call = getattr(import_module(module), function)(*arguments)
    call()
    for _ in sys.stdin:
        marks = [time.perf_counter()]
        while marks[-1] - marks[0] < SECONDS_PER_TURN:
            call()
            marks.append(time.perf_counter())
        print((marks[-1] - marks[0]) / (len(marks) - 1), file=answers, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
