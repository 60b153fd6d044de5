"""Writing files so that a crash leaves the old one whole, and an input is never lost."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from warmsight.errors import UsageError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden path, with the same suffix, that replaces `path` when the block ends without error."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # a pipe or a device, such as /dev/stdout, must not be replaced
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{secrets.token_hex(6)}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write text (as UTF-8) or bytes to `path`, whole or not at all."""
    with atomic_path(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def refuse_overwriting(output: Path, inputs: Iterable[str | Path]) -> None:
    """Stop if `output` is one of `inputs`, under any name."""
    if not output.exists():
        return
    written = output.stat()
    for source in map(Path, inputs):
        if source.exists() and os.path.samestat(written, source.stat()):
            raise UsageError(f"{output} is an input of this job; choose another place for the output")
