"""Finding a data set's files, whatever their letter case, and leaving out what is hidden."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import unquote

from warmsight.errors import InputError
from warmsight.frames import IMAGE_SUFFIXES
from warmsight.frames.colour_folders import THERMAL_WORD, colour_counterparts
from warmsight.frames.drawings import without_drawings
from warmsight.frames.sources import MAPS_MARKER

MASK_FOLDERS = ("masks", "mask", "segmentationclass")
SPLITS = ("train", "val", "test")
_NOT_FRAMES = {*MASK_FOLDERS, "segmentationobject"}
_SPLIT_WORD = re.compile(
    r"(?<![a-z])(?:(train)(?:ing|val)?|(val)(?:id|idation)?|(test)(?:ing)?)(?:set)?(?![a-z])"
)
# Words that may follow a split's name. Any other makes it an ordinary name, such as train_station.
_QUALIFIER = re.compile(
    r"(set|split|part|data|dataset|dev|list|file|all|v|image|img|frame|video|label|annotation|anno?|gt|mask"
    r"|coco|yolo|voc|json|thermal|ir|lwir|infrared|day|night)s?"
)
_SPELLINGS = ("train", "training", "val", "valid", "validation", "test", "testing")
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(?:-|__)")  # Label Studio's
_BAND_FOLDER = "lwir"  # a video's thermal frames lie in it, and their labels or masks need not
_LEVELS_ABOVE = 2  # how far up to look from a folder outside the root


def fold(name: str) -> str:
    """A name without its letter case, and with accents stored one way (macOS has another)."""
    return unicodedata.normalize("NFC", name.strip()).casefold()


@lru_cache(maxsize=4096)
def split_named(name: str) -> str | None:
    """train, val or test from a name such as `valid`, `train2017` or `instances_test`."""
    following = re.findall(r"[^\W\d_]+", _SPLIT_WORD.split(fold(name))[-1])
    return _split_word(name) if all(map(_QUALIFIER.fullmatch, following)) else None


def _split_word(name: str) -> str | None:
    named = {"".join(match) for match in _SPLIT_WORD.findall(fold(name))}
    return named.pop() if len(named) == 1 else None


def _as_uploaded(stem: str) -> str:
    """A stem as Label Studio keeps it."""
    return re.sub(r"[^-\w.]", "", fold(stem).replace(" ", "_"))


def name_parts(file_name: str) -> list[str]:
    """The folders and the stem of a path as a label file gives it, perhaps from Windows."""
    *folders, name = [part for part in re.split(r"[\\/]", file_name.strip()) if part not in ("", ".")] or [""]
    stem, _, suffix = name.rpartition(".")
    return [*folders, stem if f".{suffix.lower()}" in IMAGE_SUFFIXES else name]


def entries(folder: Path) -> list[os.DirEntry[str]]:
    """What a folder holds, by name, without hidden files and the leavings of macOS."""
    try:
        with os.scandir(folder) as found:
            visible = [entry for entry in found if not entry.name.startswith((".", "__MACOSX"))]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(visible, key=lambda entry: entry.name)


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The files below a folder, but no hidden ones, colour copies or maps. Links are followed once."""
    real = folder.resolve()
    if any(visited.is_relative_to(real) for visited in above) or (above and (folder / MAPS_MARKER).exists()):
        return
    inside = entries(folder)
    colour_copies = colour_counterparts([entry.name for entry in inside])
    for entry in inside:
        if entry.name in colour_copies:
            continue
        if entry.is_dir():
            yield from walk(folder / entry.name, above | {real})
        elif entry.is_file() or not Path(entry).exists():  # a broken link is a missing file; a pipe is none
            yield folder / entry.name


def shared_depth(file: Path, other: Path) -> int:
    """How many folders two files have in common."""
    return sum(other.is_relative_to(parent) for parent in file.parents)


def frames_among(files: Iterable[Path], root: Path) -> list[Path]:
    """The images that are neither masks nor what `--draw` wrote."""
    images = [
        str(file)
        for file in files
        if file.suffix.lower() in IMAGE_SUFFIXES
        and _NOT_FRAMES.isdisjoint(part.lower() for part in file.parts[len(root.parts) : -1])
    ]
    return list(map(Path, without_drawings(images)))


class Folder:
    """The files below `root`. Frames are looked for there too, unless `image_root` is given."""

    def __init__(self, root: Path, image_root: Path | None = None) -> None:
        self.root = root
        self.image_root = image_root or root
        self._splits: dict[Path, str | None] = {}
        self._listings: dict[Path, dict[str, str]] = {}
        self._mirrors: dict[tuple[Path, tuple[str, ...]], list[Path]] = {}

    @cached_property
    def files(self) -> list[Path]:
        return list(walk(self.root))

    @cached_property
    def files_beside_frames(self) -> list[Path]:
        """The files below `image_root`."""
        return self.files if self.image_root == self.root else list(walk(self.image_root))

    @cached_property
    def images(self) -> list[Path]:
        return frames_among(self.files_beside_frames, self.image_root)

    @cached_property
    def images_by_folder(self) -> dict[Path, list[Path]]:
        index = defaultdict(list)
        for image in self.images:
            index[image.parent].append(image)
        return dict(index)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        """The files with one of these lower-case suffixes."""
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def child(self, folder: Path, *names: str) -> Path | None:
        """The first of `names` that is in a folder, in any letter case."""
        if folder not in self._listings:
            self._listings[folder] = {fold(entry.name): entry.name for entry in entries(folder)}
        listing = self._listings[folder]
        return next((folder / listing[key] for key in map(fold, names) if key in listing), None)

    def descend(self, folder: Path, names: Iterable[str]) -> Path | None:
        """The path that `names` lead to from a folder, in any letter case."""
        for name in names:
            found = folder.parent if name == ".." else self.child(folder, name)
            if found is None:
                return None
            folder = found
        return folder

    def split_of(self, folder: Path) -> str | None:
        """The split that the nearest folder names. The root counts only if it is just a split's name."""
        if folder not in self._splits:
            self._splits[folder] = self._find_split(folder)
        return self._splits[folder]

    def _find_split(self, folder: Path) -> str | None:
        is_inside = folder.is_relative_to(self.root)
        depth = len(folder.parts) - len(self.root.parts) if is_inside else _LEVELS_ABOVE
        for each in [folder, *folder.parents][:depth]:
            if split := self.split_at(each):
                return split
        return split_named(self.root.name) if _SPLIT_WORD.fullmatch(fold(self.root.name)) else None

    def split_at(self, path: Path, name: str | None = None) -> str | None:
        """The split of one file or folder. train_gate is one only if there is a val_gate or test_gate."""
        name = name or path.name
        if (named := split_named(name)) or not (word := _split_word(name)):
            return named
        others = [_SPLIT_WORD.sub(each, fold(path.name)) for each in _SPELLINGS if _split_word(each) != word]
        return word if self.child(path.parent, *others) else None

    def paired_file(self, image: Path, folders: tuple[str, ...], names: Collection[str]) -> Path | None:
        """A frame's label or mask file: one of `names`, in a tree called one of `folders` beside its own."""
        files = (self.child(mirror, *names) for mirror in self.mirror_folders(image.parent, folders))
        return next(filter(None, files), None)

    def mirror_folders(self, folder: Path, names: tuple[str, ...]) -> list[Path]:
        """The folders that mirror a folder of frames, in trees called one of `names`."""
        if (folder, names) not in self._mirrors:
            self._mirrors[folder, names] = list(self._find_mirrors(folder, names))
        return self._mirrors[folder, names]

    def _find_mirrors(self, folder: Path, names: tuple[str, ...]) -> Iterator[Path]:
        for parent in (folder, *folder.parents):
            below = folder.parts[len(parent.parts) :]
            if mirror := self.child(parent, *names):
                # Beside the images' own folder (images/train, masks/train), or above it (train, masks/train).
                tails = [below] if not below or split_named(below[0]) else [below, below[1:]]
                tails += [tail[:-1] for tail in tails if tail[-1:] == (_BAND_FOLDER,)]
                yield from filter(None, (self.descend(mirror, tail) for tail in tails))
            if parent == self.root or (len(below) > _LEVELS_ABOVE and not parent.is_relative_to(self.root)):
                return

    @cached_property
    def _by_tail(self) -> dict[tuple[str, ...], list[Path]]:
        index = defaultdict(list)
        for image in self.images:
            parts = (*map(fold, image.parts[len(self.image_root.parts) : -1]), fold(image.stem))
            for start in range(len(parts)):
                index[parts[start:]].append(image)
        return index

    @cached_property
    def _splits_with_images(self) -> set[str | None]:
        return {self.split_of(folder) for folder in self.images_by_folder}

    def find_image(self, file_name: str, label_file: Path, split: str | None = None) -> Path | None:
        """The image whose path ends most like the one that a label file gives."""
        wanted = tuple(map(fold, [*label_file.parent.parts, *name_parts(file_name)]))
        for start in range(len(wanted)):
            found = self._by_tail.get(wanted[start:], [])
            if split and split in self._splits_with_images:  # never another split's frame of the same name
                found = [image for image in found if self.split_of(image.parent) in (split, None)]
            if found:
                return found[0] if len(found) == 1 else self._likeliest(found, file_name, label_file)
        return None

    @cached_property
    def _by_upload_key(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for image in self.images:
            index[_as_uploaded(image.stem)].append(image)
        return index

    def find_upload(self, file_name: str, label_file: Path, split: str | None = None) -> Path | None:
        """The image that was uploaded to Label Studio and got this name there."""
        stem = _UPLOAD_PREFIX.sub("", unquote(name_parts(file_name)[-1]))
        found = self._by_upload_key.get(_as_uploaded(stem), [])
        found = [image for image in found if not split or self.split_of(image.parent) in (split, None)]
        return self._likeliest(found, file_name, label_file) if found[1:] else next(iter(found), None)

    def _likeliest(self, images: list[Path], file_name: str, label_file: Path) -> Path:
        def likeness(image: Path) -> tuple[int, ...]:
            return (
                shared_depth(image, label_file),
                bool(THERMAL_WORD.search(fold(str(image.parent.relative_to(self.image_root))))),
                fold(file_name).endswith(fold(image.name)),
                image.parent == label_file.parent,
                "annotated" not in fold(image.parent.name),  # FLIR ships copies with the boxes drawn in
            )

        best, second, *_ = sorted(images, key=likeness, reverse=True)
        if likeness(best) == likeness(second):
            problem = f"{file_name} could be {best} or {second}; name the frames' folder with --images"
            raise InputError(problem, label_file)
        return best
