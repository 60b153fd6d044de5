import pytest

from warmsight.errors import UsageError
from warmsight.study.stages import Cost, Stage, claim_folder


def run_chain(root, first_setting, second_setting="b", fail=None):
    """Run two stages, the second after the first. Gives the names of those that did work."""
    worked = []

    def stage(name, setting, after):
        def work(folder):
            with (folder / "result").open("a") as file:
                file.write(setting)
            if name == fail:
                raise KeyboardInterrupt
            worked.append(name)

        return Stage(root, name, setting, after, work, lambda: Cost(0))

    first = stage("first", first_setting, [])
    stages = [first, stage("later/second", second_setting, [first])]
    waiting = [each.name for each in stages if not each.finished]
    for each in stages:
        each.run()
    assert worked == waiting
    return worked


def test_finished_stages_are_kept(tmp_path):
    assert run_chain(tmp_path, "a") == ["first", "later/second"]
    assert run_chain(tmp_path, "a") == []


def test_a_change_redoes_its_stage_and_those_after_it(tmp_path):
    run_chain(tmp_path, "a")
    assert run_chain(tmp_path, "a", "other") == ["later/second"]
    assert run_chain(tmp_path, "other", "other") == ["first", "later/second"]
    assert (tmp_path / "first" / "result").read_text() == "other"


def test_superseded_work_comes_back_with_its_settings(tmp_path):
    run_chain(tmp_path, "a")
    run_chain(tmp_path, "mistyped")
    assert run_chain(tmp_path, "a") == []
    assert (tmp_path / "first" / "result").read_text() == "a"


def test_a_stopped_stage_goes_on_from_what_it_left(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run_chain(tmp_path, "a", fail="later/second")
    assert run_chain(tmp_path, "a") == ["later/second"]
    assert (tmp_path / "later" / "second" / "result").read_text() == "bb"


def test_a_stage_that_is_done_again_renews_those_after_it(tmp_path):
    run_chain(tmp_path, "a")
    (tmp_path / "first").rename(tmp_path / "elsewhere")
    assert run_chain(tmp_path, "a") == ["first", "later/second"]


def test_only_an_empty_folder_or_a_study_is_taken(tmp_path):
    claim_folder(tmp_path / "study")
    (tmp_path / "study" / "index.html").touch()
    claim_folder(tmp_path / "study")
    with pytest.raises(UsageError, match="not an empty folder"):
        claim_folder(tmp_path)
