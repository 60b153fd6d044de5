"""The examples in the manual and in docstrings run, and the manual's links lead somewhere."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from itertools import groupby, takewhile
from pathlib import Path

import av
import cv2
import pytest

import warmsight
from warmsight.frames.generated_scene import generate_scene

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
PACKAGE = Path(warmsight.__file__).parent  # the installed one, which may be a wheel
USES_TORCH = re.compile(r"warmsight[ .](train|networks|export|study|load_network|load_recipe)")
INTERPRETERS = {"python": [sys.executable, "-c"], "sh": ["bash", "-euo", "pipefail", "-c"]}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def scripts(page):
    """Blocks of one language that follow each other run as one, so a block may use the names of the last."""
    runnable = takewhile(lambda block: find_spec("torch") or not USES_TORCH.search(block[1]), blocks(page))
    for language, group in groupby(runnable, key=lambda block: block[0]):
        yield language, "".join(code for _, code in group)


def modules_with_examples():
    for file in sorted(PACKAGE.rglob("*.py")):
        if b">>> " in file.read_bytes():
            parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__")


@pytest.fixture(scope="module")
def desk(tmp_path_factory, scenes):
    """The files that the examples name."""
    desk = tmp_path_factory.mktemp("desk")
    shutil.copytree(scenes, desk / "my-data")
    shutil.copytree(scenes / "images/test", desk / "frames")
    frame, boxes = generate_scene()
    with av.open(desk / "gate.mp4", "w") as clip:
        video = clip.add_stream("mpeg4", rate=10, width=640, height=512)
        for picture in [av.VideoFrame.from_ndarray(frame, "gray") for _ in range(8)] + [None]:
            clip.mux(video.encode(picture))
    rows = "".join(f"person {x} {y} {x2 - x} {y2 - y} 0 0 0 0 0 0 0\n" for x, y, x2, y2 in boxes.astype(int))
    for part in ("set00", "set03", "set06", "set09"):
        for name in ("I00019", "I00039"):
            image = desk / f"kaist/images/{part}/V000/lwir/{name}.jpg"
            labels = desk / f"kaist/annotations/{part}/V000/{name}.txt"
            for file in (image, labels):
                file.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(image), frame)
            labels.write_text(f"% bbGt version=3\n{rows}")
    return desk


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, desk, tmp_path):
    shutil.copytree(desk, tmp_path, dirs_exist_ok=True)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in scripts(page):
        command = [*INTERPRETERS[language], code]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"
    if any(USES_TORCH.search(code) for _, code in blocks(page)):
        pytest.importorskip("torch")  # says that the page did not run to its end


@pytest.mark.parametrize("module", list(modules_with_examples()))
def test_the_examples_in_docstrings_run(module, desk, tmp_path, monkeypatch):
    if USES_TORCH.match(module):
        pytest.importorskip("torch")
    shutil.copytree(desk, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    leniency = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    outcome = doctest.testmod(import_module(module), verbose=False, optionflags=leniency)
    assert outcome.failed == 0 < outcome.attempted


@each_page
def test_the_options_that_are_named_exist(page, cli):
    """This also covers the examples that need a camera or hours of work."""
    code = "".join(page.read_text().split("```")[1::2])
    for command, rest in re.findall(r"^(?:\$ )?warmsight ((?:dataset )?[a-z-]+) (.*)", code, re.MULTILINE):
        described = cli(*command.split(), "--help")
        assert described.status == 0, command
        assert set(re.findall(r" (--[a-z-]+)", f" {rest}")) <= set(re.findall(r"--[a-z-]+", described.out))


@each_page
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
