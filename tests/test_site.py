"""The docs site builds strictly, describes every public name, and loads nothing from the network."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import warmsight

pytest.importorskip("mkdocs")
ROOT = Path(__file__).parents[1]
REMOTE_FILE = re.compile(r"""(?:\bsrc=|<link\b[^>]*\bhref=|url\(|@import )["']?(?:https?:)?//[^\s>]*""")


def build(folder, site):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", site]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    done = build(ROOT, site)
    assert done.returncode == 0, done.stderr
    return site


def test_the_reference_has_every_public_name(site):
    entries = re.findall(r'<h3 id="warmsight\.(\w+)"', (site / "reference.html").read_text())
    assert sorted(entries) == sorted(warmsight._MODULE_OF)


def test_nothing_is_loaded_from_the_network(site):
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert site / "index.html" in files
    assert [address for file in files for address in REMOTE_FILE.findall(file.read_text())] == []


def test_a_broken_anchor_fails_the_build(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    for file in [ROOT / "mkdocs.yml", *ROOT.glob("*.md")]:
        shutil.copy(file, tmp_path)
    (tmp_path / "src").mkdir()
    (tmp_path / "docs/reference.md").write_text("# Reference\n\n[Lost](installing.md#nowhere)\n")
    done = build(tmp_path, "site")
    assert done.returncode != 0
    assert re.search(r"WARNING.*#nowhere", done.stderr)
