"""The manual's `sh` and `python` blocks run, page by page, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import av
import cv2
import pytest

from warmsight.frames.generated_scene import generate_scene

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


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
    script = ""
    for language, code in blocks(page):
        if re.search(r"warmsight[ .](train|export|study)", code):
            pytest.importorskip("torch")
        script += code if language == "python" else ""  # a later block may use the names of an earlier one
        command = (
            [sys.executable, "-c", script]
            if language == "python"
            else ["bash", "-euo", "pipefail", "-c", code]
        )
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@each_page
def test_the_options_that_are_named_exist(page, cli):
    """This also covers the examples that need a camera or hours of work."""
    for command, rest in re.findall(
        r"^(?:\$ )?warmsight ((?:dataset )?[a-z-]+) (.*)", page.read_text(), re.MULTILINE
    ):
        described = cli(*command.split(), "--help")
        assert described.status == 0, command
        assert set(re.findall(r" (--[a-z-]+)", f" {rest}")) <= set(re.findall(r"--[a-z-]+", described.out))


@each_page
def test_the_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
