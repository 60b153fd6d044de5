"""Writing files so that a crash leaves the old one whole, no input is lost, and jobs keep apart."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from warmsight.errors import UsageError

LOCK, DRAFT = ".lock-warmsight", ".draft-warmsight"
LONGEST_NAME = 200  # bytes; with a prefix it stays within the usual limit of 255


class OutputInUse(UsageError):
    """Another job is writing to the same file or folder."""


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Be the only writer of a file or folder, which need not exist yet, or raise `OutputInUse` at once.

    The system frees a killed job's lock, and the next job clears away its draft. A second block on the same
    path is refused even within one thread. Pipes and devices are not locked.
    """
    if _is_stream(path):
        yield
        return
    real = Path(os.path.realpath(path))
    with ExitStack() as locks:
        # A folder holds its own lock, as its parent may be read-only. The job that made it still has the
        # lock beside it.
        if not real.is_dir() or _beside(real, LOCK).exists():
            locks.enter_context(_locked(_beside(real, LOCK), path))
            _remove(_beside(real, DRAFT))
        if real.is_dir():
            locks.enter_context(_locked(real / LOCK, path))
            _remove(real / DRAFT)
        yield


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden path, with the same suffix, that replaces `path` when the block ends without error.

    The name is the same each time, so a repeated job takes over a killed one's draft. Hold `exclusive` on
    the file, or on the folder of outputs that it is part of.
    """
    if _is_stream(path):
        yield path  # a pipe or a device, such as /dev/stdout, must not be replaced
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _beside(path, DRAFT)
    draft.unlink(missing_ok=True)  # a link of that name must not be written through
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder whose content becomes that of `path`, which is missing or empty."""
    path = path.resolve()
    draft = path / DRAFT if path.exists() else _beside(path, DRAFT)
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():  # it may be a mount point, or where the user stands
            for item in draft.iterdir():
                item.rename(path / item.name)
        else:
            draft.rename(path)
    finally:
        _remove(draft)


def is_vacant(folder: Path) -> bool:
    """Whether `folder` is missing, or holds nothing but its own lock and draft."""
    return not folder.exists() or (
        folder.is_dir() and all(item.name in (LOCK, DRAFT) for item in folder.iterdir())
    )


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, whole or not at all. File names in the text keep their own bytes."""
    with atomic_path(path) as draft:
        draft.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)


def refuse_overwriting(output: Path, inputs: Iterable[str | Path]) -> None:
    """Stop if `output` is one of `inputs`, under any name."""
    if not output.exists():
        return
    written = output.stat()
    for source in map(Path, inputs):
        if source.exists() and os.path.samestat(written, source.stat()):
            raise UsageError(f"{output} is an input of this job; choose another place for the output")


@contextmanager
def _locked(lock_file: Path, output: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to load, and many jobs write no file

    lock = FileLock(lock_file, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise OutputInUse(
            f"another job is writing to {output}; wait for it to end, or choose another output"
        ) from None
    try:
        yield
    finally:
        # Removed while held, or the next job's lock could go instead. Windows refuses, and filelock does it.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()


def _beside(path: Path, prefix: str) -> Path:
    name = os.fsencode(path.name)
    short = path.name if len(name) <= LONGEST_NAME else hashlib.sha256(name).hexdigest() + path.suffix[:8]
    return path.parent / f"{prefix}-{short}"


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


def _remove(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    draft.unlink(missing_ok=True)
