import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def released_files(tmp_path, monkeypatch):
    """The working folder holds what `make_fixtures.py` made with the released code."""
    shutil.unpack_archive(Path(__file__).with_name("7523490.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
