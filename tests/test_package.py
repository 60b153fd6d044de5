"""The names at the top of the package, its version, and the imports between its files."""

import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

import warmsight
from warmsight.extras import TRAINING_LIBRARIES

TRAINING_NAMES = ["export", "load_network", "load_recipe", "train"]


def run(script, without=()):
    """What a script prints in a new process, in which the libraries `without` seem not to be installed."""
    hide = f"import sys; sys.modules.update(dict.fromkeys({without!r}))\n"
    done = subprocess.run([sys.executable, "-c", hide + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_command_prints_the_version(cli):
    outcome = cli("--version")
    assert (outcome.status, outcome.out) == (0, f"warmsight {warmsight.__version__}\n")


def test_the_version_and_the_list_of_names_load_neither_numpy_nor_torch():
    script = """if True:
        import warmsight
        assert {"__version__", *warmsight.__all__} <= set(dir(warmsight))
        print(*sys.modules)
    """
    assert not {"numpy", "torch", "importlib.metadata"} & set(run(script).split())


def test_importing_every_plain_name_does_not_load_torch():
    loaded = run("from warmsight import *; print(*sys.modules)").split()
    assert "warmsight.labelling" in loaded
    assert "torch" not in loaded


def test_help_describes_every_plain_name_without_the_train_extra():
    page = run("import warmsight; help(warmsight)", without=TRAINING_LIBRARIES)
    assert [name for name in warmsight.__all__ if f"{name}(" not in page] == []


@pytest.mark.parametrize("name", TRAINING_NAMES)
def test_a_training_name_says_how_to_install_its_extra(name):
    script = f"""if True:
        try:
            from warmsight import {name}
        except ImportError as error:
            print(error)
    """
    message = run(script, without=TRAINING_LIBRARIES)
    assert message.startswith(f"warmsight.{name} needs ")
    assert 'pip install ".[train]"' in message


def test_having_only_torch_is_not_having_the_extra():
    assert "train" not in run("import warmsight; print(*dir(warmsight))", without=["timm"]).split()


@pytest.mark.parametrize("name", TRAINING_NAMES)
def test_the_extra_brings_the_training_names(name):
    pytest.importorskip("torch")
    assert name in dir(warmsight)
    assert getattr(warmsight, name).__name__ == name


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(warmsight, "Detecter")


def test_no_files_import_each_other_in_a_cycle():
    """Imports inside functions count, and so do those that are only for type checking."""
    graph = pytest.importorskip("grimp").build_graph("warmsight", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    in_order = list(TopologicalSorter(imports).static_order())  # its CycleError names the files
    assert in_order.index("warmsight.errors") < in_order.index("warmsight.cli.app")


@pytest.mark.parametrize("before", [["serve"], []])
def test_a_misplaced_address_is_not_repeated_with_its_password(cli, before):
    outcome = cli(*before, "rtsp://guard:s3cret@127.0.0.1/gate")
    assert outcome.status == 2 and "127.0.0.1/gate" in outcome.err and "s3cret" not in outcome.err
