"""The note that marks a folder's masks or label files as made by a model."""

from pathlib import Path

from warmsight.datasets.folder import Folder
from warmsight.datasets.parsing import read_lines

MODEL_LABELLED = "model-labelled"
NOTE = f"{MODEL_LABELLED}.txt"
NOTE_HEAD = "# A model made the files that are listed here. Remove each name once you vouch for its file.\n"
EVERY_FILE = "*"  # in the note's folder and below it


class Marks:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._listed: dict[Path, set[str]] = {}

    def __contains__(self, file: Path) -> bool:
        listed = self._listed_in(file.parent)
        return file.name in listed or EVERY_FILE in listed

    def _listed_in(self, place: Path) -> set[str]:
        if place not in self._listed:
            note = self._folder.child(place, NOTE)
            names = {line for _, line in read_lines(note, names_files=True)} if note else set()
            if self._folder.root in place.parents:
                names |= self._listed_in(place.parent) & {EVERY_FILE}
            self._listed[place] = names
        return self._listed[place]


def mark(file: Path) -> None:
    """Add a file to its folder's note. For a folder that is still a draft."""
    with (file.parent / NOTE).open("a", encoding="utf-8", errors="surrogateescape") as note:
        note.write(f"{'' if note.tell() else NOTE_HEAD}{file.name}\n")
