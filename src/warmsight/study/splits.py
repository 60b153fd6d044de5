"""The frames that a study trains and scores on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from warmsight.datasets import Dataset, Sample, load_dataset, load_evaluation_split
from warmsight.datasets.checks import mend_dataset
from warmsight.datasets.folder import Folder
from warmsight.datasets.mask_files import MaskFiles
from warmsight.datasets.pixels import read_frame, require_picture
from warmsight.datasets.recognition import data_root
from warmsight.errors import UsageError
from warmsight.study import kaist


@dataclass(frozen=True)
class Splits:
    """A mask split holds the frames that have masks or, if none has, those to derive masks for."""

    train: Dataset
    test: Dataset
    mask_train: Dataset
    mask_test: Dataset
    further_tests: dict[str, Dataset] = field(default_factory=dict)  # other data sets' test frames, by name

    @property
    def name(self) -> str:
        """Of the data set that is trained on."""
        return dataset_name(self.train)

    @property
    def tests(self) -> dict[str, Dataset]:
        """Every test set by name, the data set's own first."""
        return {self.name: self.test, **self.further_tests}

    def counts(self) -> dict[str, int]:
        """The number of frames in each of the data set's own splits."""
        return {name: len(getattr(self, name)) for name in ("train", "test", "mask_train", "mask_test")}


def load_splits(
    path: str | Path,
    person: str | None = None,
    images: str | Path | None = None,
    test_labels: str | Path | None = None,
    further_tests: Sequence[str | Path | Dataset] = (),
) -> Splits:
    """Read and check all the data, so that a fault stops the study before any work. See `run_study`."""
    load = load_test = partial(load_dataset, path, person=person, images=images)
    if test_labels is None:
        test = load_evaluation_split(path, None, person, images=images)
        if test.split is None:
            raise UsageError(f"a study needs a train split and a test (or val) split, and {path} lacks one")
        train = load("train")
    else:
        train, root = load("train"), data_root(Path(path).absolute())
        frames = images or kaist.frames_folder(train) or root
        load_test = partial(load_dataset, test_labels, person=person, images=frames)
        test = _as_test(load_evaluation_split(test_labels, None, person, images=frames), root)
    mask_train = _mask_frames(train, kaist.mask_candidates(train, "train", load, load))
    mask_test = _mask_frames(test, kaist.mask_candidates(test, "test", load_test, load))

    kept = _names_kept_apart(train, [*train, *mask_train], [*test, *mask_test])
    train, mask_train = (
        replace(dataset, samples=[sample for sample in dataset if sample.name in kept])
        for dataset in (train, mask_train)
    )
    _require_people(train, "training")
    _require_people(test, "test")
    if not (len(mask_train) and len(mask_test)):
        raise UsageError(f"the mask subsets of {path} are empty: it has too few frames with people")
    return Splits(train, test, mask_train, mask_test, _load_further_tests(further_tests, train))


def dataset_name(dataset: Dataset) -> str:
    """The name of a data set's folder."""
    return data_root(dataset.path.resolve()).name


def fingerprint(dataset: Dataset, *, masks: bool = False) -> str:
    """Changes with any frame or label, and not with where the data set lies."""
    digest = hashlib.sha256()
    for sample in dataset:
        digest.update(repr((sample.name, sample.boxes.tolist(), sample.ignore.tolist())).encode())
        digest.update(read_frame(sample).tobytes() if sample.video else require_picture(sample).read_bytes())
        if masks and sample.read_mask:
            digest.update(np.packbits(sample.read_mask()).tobytes())
    return digest.hexdigest()


def _as_test(test: Dataset, root: Path) -> Dataset:
    """A label file that lies apart may not name its split, and does not lead to the masks under `root`."""
    if any(sample.split == "train" for sample in test):
        raise UsageError(f"{test.path} labels training frames; --test-labels takes those of the test frames")
    mask_files, samples = MaskFiles(Folder(root)), []
    for sample in test:
        if sample.image and not sample.read_mask:
            file, read, by_model = mask_files.find(sample.image, sample.boxes)
            sample = replace(sample, mask_file=file, read_mask=read, mask_is_model_labelled=by_model)
        samples.append(replace(sample, split=sample.split or "test"))
    return replace(test, samples=samples, split=test.split or "test")


def _mask_frames(split: Dataset, candidates: Sequence[Sample]) -> Dataset:
    masked = {sample.name: sample for sample in (*split, *candidates) if sample.read_mask}
    with_people = [sample for sample in candidates if len(sample.boxes)]
    return replace(split, samples=list(masked.values()) or with_people)


def _names_kept_apart(dataset: Dataset, training: Sequence[Sample], scored: Sequence[Sample]) -> set[str]:
    """Check all these frames, and name the training frames that are not copies of scored ones."""
    # A `val` split that is scored must outrank `train`, as `test` does.
    as_test = [replace(sample, split="test") for sample in dict.fromkeys(scored)]
    mended = mend_dataset(replace(dataset, samples=[*dict.fromkeys(training), *as_test]))
    return {sample.name for sample in mended if sample.split != "test"}


def _load_further_tests(sources: Sequence[str | Path | Dataset], train: Dataset) -> dict[str, Dataset]:
    tests: dict[str, Dataset] = {}
    for source in sources:
        test = source if isinstance(source, Dataset) else load_evaluation_split(source)
        _require_people(test, "test")
        if copies := len(train) - len(_names_kept_apart(test, train.samples, test.samples)):
            raise UsageError(f"{test.path} holds {copies} of the training frames, so it is no test set")
        taken = {name.casefold() for name in (dataset_name(train), *tests)}
        name = dataset_name(test)
        while name.casefold() in taken:
            name += "-2"
        tests[name] = test
    return tests


def _require_people(dataset: Dataset, role: str) -> None:
    if not any(len(sample.boxes) for sample in dataset):
        raise UsageError(f"the {role} frames of {dataset.path} hold no labelled person")
