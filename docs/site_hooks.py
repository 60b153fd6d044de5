"""MkDocs hooks that make a site of pages which are written to be read on a git host."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
PAGES_OUTSIDE_DOCS = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "contributing.md",
    "CHANGELOG.md": "changelog.md",
}
LINK_TARGET = re.compile(r"(?<=\]\()[^)#]+")
HIDDEN_DIRECTIVE = re.compile(r"^<!-- (::: \S+) -->$", re.MULTILINE)


def on_files(files, config):
    for name, name_on_site in PAGES_OUTSIDE_DOCS.items():
        files.append(File.generated(config, name_on_site, abs_src_path=str(ROOT / name)))


def on_page_markdown(markdown, page, **_):
    """On the site, all pages lie in one folder, and the comments in reference.md become its entries."""
    way_to_docs = "docs/" if page.file.src_uri in PAGES_OUTSIDE_DOCS.values() else ""

    def on_site(target):
        from_root = target[0].removeprefix("../")
        return PAGES_OUTSIDE_DOCS.get(from_root, target[0].removeprefix(way_to_docs))

    return HIDDEN_DIRECTIVE.sub(r"\1\n", LINK_TARGET.sub(on_site, markdown))
