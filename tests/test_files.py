import os
import subprocess
import sys
from pathlib import Path

import pytest

from warmsight.errors import UsageError
from warmsight.files import OutputInUse, atomic_path, exclusive, refuse_overwriting, write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "new folder" / "a.txt"
    write_atomically(path, "old")
    with pytest.raises(OSError, match="full"), atomic_path(path) as draft:
        draft.write_text("half")
        raise OSError("full")
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_an_input_is_known_under_another_name(tmp_path):
    (tmp_path / "a").write_text("input")
    (tmp_path / "b").hardlink_to(tmp_path / "a")
    refuse_overwriting(tmp_path / "c", [tmp_path / "a"])
    with pytest.raises(UsageError, match="is an input"):
        refuse_overwriting(tmp_path / "b", [tmp_path / "a"])


@pytest.mark.parametrize("name", ["new", "file", "folder", "deep/er/new", "n" * 250 + ".txt"])
def test_an_output_has_one_writer_under_any_name_and_no_lock_stays(name, tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / name)
    for _ in range(2):
        with exclusive(tmp_path / name), exclusive(tmp_path / "another"):
            for second in (name, "link"):
                with pytest.raises(OutputInUse, match=second), exclusive(tmp_path / second):
                    pass
    assert not list(tmp_path.rglob(".*"))


def test_a_folder_stays_locked_once_its_job_has_made_it(tmp_path):
    with exclusive(tmp_path / "run"):
        (tmp_path / "run").mkdir()
        with pytest.raises(OutputInUse), exclusive(tmp_path / "run"):
            pass


def test_a_folder_that_exists_needs_nothing_of_its_parent(tmp_path):
    (tmp_path / "volume").mkdir()
    with exclusive(tmp_path / "volume"):
        assert [item.name for item in tmp_path.iterdir()] == ["volume"]


def test_pipes_and_devices_take_any_number_of_writers(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", Path(os.devnull)):
        with exclusive(path), exclusive(path), atomic_path(path) as draft:
            assert draft == path
    assert not list(tmp_path.glob(".*"))


def test_writers_that_race_never_hold_one_lock_together(tmp_path):
    script = """if True:
        import contextlib, pathlib
        from warmsight.files import OutputInUse, exclusive
        held, inside = 0, pathlib.Path("inside")
        while held < 200:
            with contextlib.suppress(OutputInUse), exclusive(pathlib.Path("out")):
                inside.mkdir()
                inside.rmdir()
                held += 1
    """
    writers = [subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert not list(tmp_path.iterdir())
