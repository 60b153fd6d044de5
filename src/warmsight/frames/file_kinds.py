"""Telling pictures and recordings from the other files in a folder, and from each other."""

from pathlib import Path, PurePath
from typing import Literal

from warmsight.errors import InputError
from warmsight.frames.formats import arrays, dumps, flir, tables, unread
from warmsight.frames.stills import (
    DUMP_SUFFIXES,
    IMAGE_SUFFIXES,
    PERHAPS_DUMP_SUFFIXES,
    TABLE_SUFFIXES,
    first_bytes,
    is_image,
    naming_errors,
)

DOWNLOAD_SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mpeg"})
RECORDER_SUFFIXES = {".ts", ".mts", ".m2ts", ".dav", ".asf", ".flv", ".nut", ".ogv", ".3gp", ".gif", ".ravi"}
BARE_SUFFIXES = {".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
FLIR_VIDEO_SUFFIXES = {".seq", ".csq"}
VIDEO_SUFFIXES = DOWNLOAD_SUFFIXES | RECORDER_SUFFIXES | BARE_SUFFIXES
STILL_SUFFIXES = IMAGE_SUFFIXES | DUMP_SUFFIXES | {".fff"}
SUFFIXES = STILL_SUFFIXES | VIDEO_SUFFIXES | FLIR_VIDEO_SUFFIXES
# Labels and results, sound, and the previews, backups and unfinished copies of other files.
NEVER_FRAMES = frozenset(
    {".json", ".jsonl", ".xml", ".yaml", ".yml", ".md", ".progress", ".m4a"}
    | {".thm", ".lrv", ".lrf", ".scr", ".ovr", ".bak", ".tmp", ".part", ".crdownload"}
)
VIDEO_MAGIC = ((4, b"ftyp"), (8, b"AVI "), (0, b"\x1a\x45\xdf\xa3"))


def file_kind(path: str, dump_size: tuple[int, int] | None) -> Literal["stills", "video"]:
    """Which reader gets the file. That of stills also names the formats that are not read."""
    suffix = PurePath(path).suffix.lower()
    if suffix in SUFFIXES:
        return "stills" if suffix in STILL_SUFFIXES else "video"
    if not Path(path).is_file():  # a pipe can be read only once
        return "video"
    if suffix in {".npz", *TABLE_SUFFIXES, *unread.BY_SUFFIX, *unread.WHEN_NAMED}:
        return "stills"
    if dump_size and suffix in PERHAPS_DUMP_SUFFIXES:
        return "stills"
    return _kind_by_content(Path(path)) or "video"


def holds_frames(path: str, dump_size: tuple[int, int] | None) -> bool:
    """Whether a file in a folder looks like a picture or a recording, even one that cannot be read."""
    suffix = PurePath(path).suffix.lower()
    if suffix in SUFFIXES or suffix in unread.BY_SUFFIX:
        return True
    if dump_size and suffix and suffix in PERHAPS_DUMP_SUFFIXES:
        return True
    if suffix in NEVER_FRAMES or suffix.endswith(("~", "_original")) or not Path(path).is_file():
        return False
    if dump_size and not suffix and Path(path).stat().st_size >= dump_size[0] * dump_size[1]:
        return True
    return _kind_by_content(Path(path)) is not None


def _kind_by_content(path: Path) -> Literal["stills", "video"] | None:
    suffix = path.suffix.lower()
    try:
        with naming_errors(path):
            if suffix == ".npz":
                return "stills" if arrays.npz_holds_frames(path) else None
            if suffix in {".dat", *TABLE_SUFFIXES} and tables.looks_like_table(path):
                return "stills"
            if suffix in TABLE_SUFFIXES:
                return None
            start = first_bytes(path)
            if is_image(start) or start.startswith(flir.MAGIC):
                return "stills"
            if any(start.startswith(magic, offset) for offset, magic in VIDEO_MAGIC):
                return "video"
            return "stills" if suffix in PERHAPS_DUMP_SUFFIXES and dumps.looks_like_dump(path) else None
    except InputError:
        return "stills" if suffix == ".npz" else None  # a broken archive is named when its turn comes
