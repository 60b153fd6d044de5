import logging
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from warmsight.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real thermal data sets, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip("needs the real data sets in ../shared/data")
    return DATA


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("detect", path)`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    yield run
    log = logging.getLogger("warmsight")
    log.handlers, log.propagate = [], True
