"""KAIST's results count frames by their place in its list of 2,252 test frames, in any copy of it."""

from collections.abc import Sequence
from pathlib import Path

from warmsight.datasets.dataset import Dataset, Sample
from warmsight.datasets.kaist.names import FORMAT, TEST_FRAMES, frame_name, official_index
from warmsight.errors import UsageError
from warmsight.frames.sources import Source
from warmsight.results.result_file import ResultFile

SMALL_COPY = 0.5  # a copy has less than this share of a result file's frames; a misnumbered file has no more


def indices_of_sources(sources: Sequence[Source]) -> dict[str, int]:
    """Each source's place in the test list, from 0, if all are KAIST's frames. Unlisted ones are left out."""
    by_index: dict[int, str] = {}
    for source in sources:
        name = frame_name(str(Path(source.location).absolute())) if source.is_file else None
        if name is None:
            return {}
        index = official_index(name)
        if index is not None and by_index.setdefault(index, source.name) != source.name:
            raise UsageError(f"{by_index[index]} and {source.name} are the same KAIST frame; give only one")
    return {name: index for index, name in by_index.items()}


def positions_by_index(samples: Sequence[Sample]) -> dict[int, int]:
    """From a place in the test list to a position in `samples`, for those that are in that list."""
    positions = {}
    for position, sample in enumerate(samples):
        name = frame_name(sample.name) or frame_name(str(sample.image))
        if name and (index := official_index(name)) is not None:
            positions[index] = position
    return positions


def whole_test_list(dataset: Dataset) -> dict[int, int]:
    """`positions_by_index`, with the frames that a small copy lacks put past its end."""
    return dict.fromkeys(range(TEST_FRAMES), len(dataset)) | positions_by_index(dataset.samples)


def is_small_copy(dataset: Dataset, file: ResultFile) -> bool:
    """Whether the results cover far more of the benchmark than these labels do, as published ones may."""
    return dataset.format == FORMAT and len(dataset) < SMALL_COPY * len(file.locations)


def names_beyond_copy(names: list[str], dataset: Dataset, file: ResultFile) -> list[str]:
    """Those of `names` that may be missing from the labels, because those are only a small copy."""
    return [name for name in names if frame_name(name)] if is_small_copy(dataset, file) else []


def kit_offset(path: str) -> int:
    """The pixels by which the benchmark's kit moves the boxes of a frame's own result file."""
    return 1 if frame_name(path) else 0
