"""The pytest plugin with which `.ci/run` saves time."""

import inspect
import os
from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--record-passed", type=Path, help="list the tests that pass in this file")
    parser.addoption("--leave-out-passed", type=Path, help="leave out the tests that this file lists")


def pytest_configure(config):
    """Each worker and its child processes keep to cores of their own, or their threads would compete."""
    if worker := getattr(config, "workerinput", None):
        number = int(worker["workerid"].removeprefix("gw"))
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[number :: worker["workercount"]] or cores)


def pytest_collection_modifyitems(config, items):
    """A test that mentions torch stays: "PyTorch is not loaded" proves nothing where it is not installed."""
    if record := config.getoption("leave_out_passed"):
        passed = set(record.read_text().splitlines())
        items[:] = [
            item for item in items if item.nodeid not in passed or "torch" in inspect.getsource(item.function)
        ]


def pytest_terminal_summary(terminalreporter, config):
    record = config.getoption("record_passed")
    if record and not hasattr(config, "workerinput"):
        record.write_text("".join(f"{report.nodeid}\n" for report in terminalreporter.getreports("passed")))
