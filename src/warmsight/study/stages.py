"""A study's stages. Each has a folder, which remembers the settings that made it and whether it is whole."""

import glob
import hashlib
import json
import logging
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from warmsight.errors import UsageError
from warmsight.files import write_atomically

log = logging.getLogger(__name__)

STUDY_VERSION = 1
MARKER = f".warmsight-study-{STUDY_VERSION}"
KEY, DONE = ".key", ".done"  # hidden, since a training run wants an empty folder
KEY_LENGTH = 12
SUPERSEDED = "superseded"


def claim_folder(root: Path) -> None:
    """A study moves and replaces files in its folder, so that must be its own."""
    if not (root / MARKER).exists() and root.exists() and (root.is_file() or any(root.glob("[!.]*"))):
        raise UsageError(f"{root} is not an empty folder or a study of this version; choose another --out")
    write_atomically(root / MARKER, "")


class Cost(NamedTuple):
    """What a stage is expected to take."""

    seconds: float
    disk_bytes: float = 0


@dataclass(frozen=True)
class Stage:
    """A piece of work that is done once for the same settings and inputs."""

    root: Path
    name: str  # its folder under the root, such as maps/r3net
    settings: Any  # all that decides its result, besides the stages before it; must fit JSON
    after: Sequence["Stage"]
    work: Callable[[Path], object]  # fills the folder, and goes on from whatever a kill left there
    estimate: Callable[[], Cost]
    # `settings` as an earlier version would have written them for a folder, if its work means the same.
    earlier_settings: Callable[[Path], Any] = lambda folder: None

    @property
    def folder(self) -> Path:
        return self.root / self.name

    @property
    def finished(self) -> bool:
        """Whether this very work is done, here or among the superseded."""
        return all(stage.finished for stage in self.after) and (self._place() / DONE).exists()

    def run(self) -> None:
        """Work done with other settings is set aside, and comes back if those are asked for again."""
        place = self._place()
        if place != self.folder:
            if self.folder.exists():
                aside = self._aside(_read(self.folder / KEY) or _new_token())
                log.info("%s: its settings or inputs changed; the earlier work goes to %s", self.name, aside)
                _move(self.folder, aside)
            if place.exists():
                _move(place, self.folder)
        if not (self.folder / DONE).exists():
            write_atomically(self.folder / KEY, self._key(self.settings, self._inputs()))
            self.work(self.folder)
            # A new token each time: training again may give other weights, which later stages must notice.
            write_atomically(self.folder / DONE, _new_token())

    def _inputs(self) -> list[str]:
        return [_read(stage._place() / DONE) for stage in self.after]

    @staticmethod
    def _key(settings: Any, inputs: list[str]) -> str:
        return hashlib.sha256(json.dumps([settings, inputs], sort_keys=True).encode()).hexdigest()[
            :KEY_LENGTH
        ]

    def _place(self) -> Path:
        """Where the work with these settings lies, if there is any."""
        inputs = self._inputs()
        key = self._key(self.settings, inputs)
        superseded = (self.root / SUPERSEDED).glob(f"{glob.escape(self.name)}-{'?' * KEY_LENGTH}")
        for folder in (self.folder, *sorted(superseded)):
            stored = _read(folder / KEY)
            if stored == key:
                return folder
            earlier = self.earlier_settings(folder)
            if earlier is not None and stored == self._key(earlier, inputs):
                return folder
        return self._aside(key)

    def _aside(self, key: str) -> Path:
        return self.root / SUPERSEDED / f"{self.name}-{key}"


def _new_token() -> str:
    return secrets.token_hex(KEY_LENGTH // 2)


def _read(path: Path) -> str:
    return path.read_text() if path.is_file() else ""


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)
