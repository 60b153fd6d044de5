"""The list, model-labelled.txt, that marks a folder's masks or label files as made by a model."""

from pathlib import Path

from warmsight.datasets.folder import Folder
from warmsight.datasets.parsing import read_lines

MODEL_LABELLED = "model-labelled"
MODEL_LABELLED_LIST = f"{MODEL_LABELLED}.txt"
_LIST_HEADER = (
    "# A model made the files that are listed here. Remove each name once you vouch for its file.\n"
)
EVERY_FILE = "*"  # in the list's folder and below it


class ModelLabelledFiles:
    """`file in` it says whether a list in a data set's folder marks that file."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._listed: dict[Path, set[str]] = {}

    def __contains__(self, file: Path) -> bool:
        listed = self._listed_in(file.parent)
        return file.name in listed or EVERY_FILE in listed

    def _listed_in(self, place: Path) -> set[str]:
        if place not in self._listed:
            note = self._folder.child(place, MODEL_LABELLED_LIST)
            names = {line for _, line in read_lines(note, names_files=True)} if note else set()
            if self._folder.root in place.parents:
                names |= self._listed_in(place.parent) & {EVERY_FILE}
            self._listed[place] = names
        return self._listed[place]


def mark_model_labelled(file: Path) -> None:
    """Add a file to its folder's list. For a folder that is still a draft."""
    with (file.parent / MODEL_LABELLED_LIST).open("a", encoding="utf-8", errors="surrogateescape") as note:
        note.write(f"{'' if note.tell() else _LIST_HEADER}{file.name}\n")
