import pytest

from warmsight.errors import UsageError
from warmsight.files import atomic_path, refuse_overwriting, write_atomically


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
