"""Opening and saving models: a shipped name, a run, a folder, a ZIP archive or a single ONNX file."""

import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from warmsight.errors import InputError, UsageError
from warmsight.files import atomic_path, write_atomically
from warmsight.models.manifest import FORMAT_VERSION, Manifest, describe_errors
from warmsight.runtime import Graph

MANIFEST = "manifest.json"
RUN_MODEL = "model"  # the folder in a training run that holds its result
ONNX_METADATA_KEY = "warmsight"
SHIPPED = Path(__file__).parent / "shipped"
SHIPPED_NAMES = ("default", "fast", "fine", "accurate")
MAX_FILE_BYTES = 2**31  # also ONNX's own limit


@dataclass(frozen=True)
class Model:
    """A manifest, and the graphs and weights that it names, read when asked for."""

    name: str
    manifest: Manifest
    read: Callable[[str], bytes] = field(repr=False)

    def open_graph(self, file_name: str, *, threads: int | None = None, device: str = "cpu") -> Graph:
        return Graph(self.read(file_name), f"{self.name} ({file_name})", threads=threads, device=device)

    def save_folder(self, folder: Path) -> None:
        """The manifest goes last, so that a folder which has one is whole."""
        for file_name in self.manifest.file_names():
            write_atomically(folder / file_name, self.read(file_name))
        write_atomically(folder / MANIFEST, self.manifest.model_dump_json(indent=2) + "\n")

    def save_archive(self, path: Path) -> None:
        with atomic_path(path) as draft, zipfile.ZipFile(draft, "w") as archive:
            archive.writestr(MANIFEST, self.manifest.model_dump_json(indent=2))
            for file_name in self.manifest.file_names():
                archive.writestr(file_name, self.read(file_name))


def load_model(model: "str | Path | Model") -> Model:
    """Open a shipped name, a training run's folder, a model's folder or an export."""
    if isinstance(model, Model):
        return model
    if model in SHIPPED_NAMES:
        return _from_manifest_file(SHIPPED / f"{model}.json", str(model))
    path = Path(model)
    if not path.exists():
        raise UsageError(f"no model at {path}; give {', '.join(SHIPPED_NAMES)}, a run's folder or an export")
    if path.is_dir():
        for manifest in (path / MANIFEST, path / RUN_MODEL / MANIFEST):
            if manifest.is_file():
                return _from_manifest_file(manifest, str(path))
        raise InputError(f"no {MANIFEST} here; if this is an unfinished run, go on with train --resume", path)
    if path.suffix.lower() == ".onnx":
        return _from_onnx(path)
    return _from_archive(path)


def _from_manifest_file(path: Path, name: str) -> Model:
    def read(file_name: str) -> bytes:
        if not (path.parent / file_name).is_file():
            raise InputError(f"the model lacks {file_name}", name)
        return (path.parent / file_name).read_bytes()

    return Model(name, _parse_manifest(path.read_bytes(), path), read)


def _from_archive(path: Path) -> Model:
    def read(file_name: str) -> bytes:
        try:
            with zipfile.ZipFile(path) as archive:
                if archive.getinfo(file_name).file_size > MAX_FILE_BYTES:
                    raise InputError(f"{file_name} is larger than the limit of 2 GiB", path)
                return archive.read(file_name)
        except KeyError:
            raise InputError(f"not a whole warmsight model: it lacks {file_name}", path) from None
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise InputError(f"not a warmsight model, or a damaged one ({error})", path) from None

    return Model(str(path), _parse_manifest(read(MANIFEST), path), read)


def _from_onnx(path: Path) -> Model:
    graph = path.read_bytes()
    manifest = Graph(graph, str(path), threads=1).metadata.get(ONNX_METADATA_KEY)
    if manifest is None:
        raise InputError("this ONNX file was not written by warmsight export", path)
    return Model(str(path), _parse_manifest(manifest.encode(), path), lambda _: graph)


def _parse_manifest(text: bytes, source: Path) -> Manifest:
    try:
        fields = json.loads(text)
    except ValueError as error:
        raise InputError(f"the model's manifest is damaged ({error})", source) from None
    if not isinstance(fields, dict) or fields.get("format") != "warmsight-model":
        raise InputError("not a warmsight model", source)
    if fields.get("version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"the model has format version {fields.get('version')}, and this warmsight reads up to "
            f"{FORMAT_VERSION}; install a newer warmsight",
            source,
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"the model's manifest is wrong: {describe_errors(error)}", source) from None
