"""A study's stages. Each has a folder, which remembers the settings that made it and whether it is whole."""

import hashlib
import json
import logging
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warmsight.errors import UsageError
from warmsight.files import write_atomically

log = logging.getLogger(__name__)

STUDY_VERSION = 1
MARKER = f".warmsight-study-{STUDY_VERSION}"
KEY, DONE = ".key", ".done"  # hidden, since a training run wants an empty folder
SUPERSEDED = "superseded"


def claim_folder(root: Path) -> None:
    """A study moves and replaces files in its folder, so that must be its own."""
    if not (root / MARKER).exists() and root.exists() and (root.is_file() or any(root.glob("[!.]*"))):
        raise UsageError(f"{root} is not an empty folder or a study of this version; choose another --out")
    write_atomically(root / MARKER, "")


@dataclass(frozen=True)
class Stage:
    root: Path
    name: str  # its folder under the root, such as maps/r3net
    settings: Any  # all that decides its result, besides the stages before it; must fit JSON
    after: Sequence["Stage"]
    work: Callable[[Path], object]  # fills the folder, and goes on from whatever a kill left there
    estimate: Callable[[], float]  # seconds, from the start

    @property
    def folder(self) -> Path:
        return self.root / self.name

    @property
    def finished(self) -> bool:
        """Whether this very work is done, here or among the superseded."""
        if not all(stage.finished for stage in self.after):
            return False
        return (self._place() / DONE).exists()

    def run(self) -> None:
        """Work done with other settings is set aside, and comes back if those are asked for again."""
        place, key = self._place(), self._key()
        if place != self.folder:
            if self.folder.exists():
                aside = self._aside(_read(self.folder / KEY) or secrets.token_hex(6))
                log.info("%s: its settings or inputs changed; the earlier work goes to %s", self.name, aside)
                _move(self.folder, aside)
            if place.exists():
                _move(place, self.folder)
        if not (self.folder / DONE).exists():
            write_atomically(self.folder / KEY, key)
            self.work(self.folder)
            # A new token each time: training again may give other weights, which later stages must notice.
            write_atomically(self.folder / DONE, secrets.token_hex(6))

    def _key(self) -> str:
        inputs = [_read(stage._place() / DONE) for stage in self.after]
        return hashlib.sha256(json.dumps([self.settings, inputs], sort_keys=True).encode()).hexdigest()[:12]

    def _place(self) -> Path:
        """Where the work with these settings lies, if there is any."""
        key = self._key()
        return self.folder if _read(self.folder / KEY) == key else self._aside(key)

    def _aside(self, key: str) -> Path:
        return self.root / SUPERSEDED / f"{self.name}-{key}"


def _read(path: Path) -> str:
    return path.read_text() if path.is_file() else ""


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
