"""A researcher's own saliency, as a folder of maps or as a Python function."""

import hashlib
import importlib
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from warmsight.datasets import Sample
from warmsight.datasets.folder import walk
from warmsight.datasets.frame_names import find_frames
from warmsight.datasets.pixels import read_frame
from warmsight.errors import InputError, UsageError
from warmsight.evaluation.saliency_maps import read_map
from warmsight.frames.stills import IMAGE_SUFFIXES
from warmsight.saliency.fusion import fit_map
from warmsight.saliency.supplied_maps import MapFunction
from warmsight.study.splits import Splits

PROBE_FRAMES = 16

OwnSaliency = str | Path | MapFunction  # a folder, `module:function`, `file.py:function`, or the function


class FunctionMaps:
    """Maps from a function of the prepared frame."""

    def __init__(self, make_map: MapFunction) -> None:
        self._make_map = make_map

    def __call__(self, sample: Sample) -> np.ndarray:
        """The (H, W) uint8 map."""
        grey = read_frame(sample)
        saliency = self._make_map(grey)
        try:
            return fit_map(saliency, grey.shape)
        except UsageError as error:
            raise UsageError(f"on the frame {sample.name}: {error}") from None

    def fingerprint(self, samples: Sequence[Sample]) -> str:
        """A function is known by its maps of a few frames, which show new weights as well as new code."""
        probes = samples[:: max(len(samples) // PROBE_FRAMES, 1)]
        return _digest(self(sample).tobytes() for sample in probes)


class FolderMaps:
    """Maps in files that are named as their frames. A further test set's lie in a subfolder of its name."""

    def __init__(self, folder: Path, splits: Splits) -> None:
        files = [file for file in walk(folder) if file.suffix.lower() in IMAGE_SUFFIXES]
        self._files: dict[Sample, Path] = {}
        for name, test in splits.further_tests.items():
            self._match(folder / name, files, test.samples)
            files = [file for file in files if not file.is_relative_to(folder / name)]
        self._match(folder, files, [*splits.train, *splits.test, *splits.mask_test])
        maps = map(read_map, self._files.values())
        self._is_binary = all(each.dtype == np.uint8 and each.max() <= 1 for each in maps)

    def __call__(self, sample: Sample) -> np.ndarray:
        """The (H, W) uint8 map. Files that hold only 0 and 1 are read as black and white."""
        saliency = read_map(self._files[sample])
        return fit_map(saliency > 0 if self._is_binary else saliency, sample.size[::-1])

    def fingerprint(self, samples: Sequence[Sample]) -> str:
        """Changes with any of these frames' files."""
        return _digest(self._files[sample].read_bytes() for sample in samples)

    def _match(self, folder: Path, files: Sequence[Path], samples: Sequence[Sample]) -> None:
        frames = list({(sample.split, sample.name): sample for sample in samples}.values())
        names = [str(file.relative_to(folder)) for file in files if file.is_relative_to(folder)]
        positions = find_frames(names, frames, lambda _: [], lambda problem, _: InputError(problem, folder))
        found = {(frames[n].split, frames[n].name): folder / name for name, n in positions.items()}
        if absent := [frame for frame in frames if (frame.split, frame.name) not in found]:
            example = Path(absent[0].split or "", f"{absent[0].name}.png")
            raise InputError(f"{len(absent)} of {len(frames)} frames have no map, such as {example}", folder)
        self._files |= {sample: found[sample.split, sample.name] for sample in samples}


def open_own_saliency(source: OwnSaliency, splits: Splits) -> FunctionMaps | FolderMaps:
    """Find the function, or a file for every frame."""
    if callable(source):
        return FunctionMaps(source)
    if Path(source).is_dir():
        return FolderMaps(Path(source), splits)
    return FunctionMaps(_import_function(str(source)))


def _import_function(address: str) -> MapFunction:
    module, _, name = address.rpartition(":")
    is_file = module.endswith(".py") and Path(module).is_file()
    if not (name.isidentifier() and (is_file or all(map(str.isidentifier, module.split("."))))):
        raise UsageError(f"{address} is not a folder of maps, nor a function named as in method.py:make_map")
    # As when Python itself runs a script or a module, it can import its neighbours.
    sys.path.insert(0, str(Path(module).resolve().parent if is_file else Path.cwd()))
    try:
        names = vars(importlib.import_module(Path(module).stem if is_file else module))
    except ImportError as error:
        raise UsageError(f"cannot load {module}: {error}") from None
    if not callable(names.get(name)):
        raise UsageError(f"{module} has no function {name}")
    return names[name]


def _digest(contents: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for content in contents:
        digest.update(content)
    return digest.hexdigest()
