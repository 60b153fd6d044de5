"""Opening a data set: a folder or a label file, as its makers ship it."""

import os
from pathlib import Path

from warmsight.datasets.dataset import Dataset
from warmsight.datasets.kaist.labels import find_kaist
from warmsight.datasets.kaist.subsets import KaistReader
from warmsight.datasets.label_reader import LabelReader
from warmsight.errors import InputError, UsageError

Reader = LabelReader | KaistReader


def load_dataset(
    path: str | Path,
    split: str | None = None,
    person: str | None = None,
    *,
    images: str | Path | None = None,
    faults: list[InputError] | None = None,
) -> Dataset:
    """Read the labels in a folder or file of any known format. Images and masks are read only when used.

    Args:
        path: The data set's folder, or one of its label files.
        split: `train`, `val` or `test`; a condition (`night`, `test-night`); a mask subset (`train-masks`);
            a text file of frame names; or None for every frame.
        person: The class that is people, where its name does not show it; commas between several.
        images: The frames' folder, if it lies apart from the labels.
        faults: With a list, files that cannot be read are added to it and left out, and raise nothing.

    Returns:
        The labelled frames, each with (N, 4) boxes as x1, y1, x2, y2 in pixels.

    Raises:
        UsageError: The path, the split or the person class is not there.
        InputError: A label file cannot be used; the message names it.

    Examples:
        A YOLO data set of one frame, with a person in its middle:

        >>> import tempfile
        >>> from PIL import Image
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     Image.new("L", (200, 100)).save(Path(folder, "gate.png"))
        ...     _ = Path(folder, "gate.txt").write_text("0 0.5 0.5 0.1 0.6")
        ...     dataset = load_dataset(folder)
        >>> dataset.format, len(dataset), dataset[0].name, dataset[0].size
        ('yolo', 1, 'gate', (200, 100))
        >>> dataset[0].boxes.tolist()
        [[90.0, 20.0, 110.0, 80.0]]
    """
    return _select(_reader(path, person, images, faults), split, faults)


def load_evaluation_split(
    path: str | Path, split: str | None = None, person: str | None = None, *, images: str | Path | None = None
) -> Dataset:
    """`load_dataset`, but with no `split` it takes test, else val, else every frame.

    Returns:
        The frames that `evaluate` scores. Their `split` says which they are.
    """
    reader = _reader(path, person, images, None)
    if split is None and (dataset := reader.select("test") or reader.select("val")):
        return dataset
    return _select(reader, split, None)


def _select(reader: Reader, split: str | None, faults: list[InputError] | None) -> Dataset:
    """No frames is an error, unless `faults` already say why there are none."""
    dataset = reader.select(split)
    if len(dataset) or faults:
        return dataset
    if split is None:
        raise InputError("these labels name no frame", dataset.path)
    raise UsageError(f"{dataset.path} has no frames in {split!r}; {reader.describe()}")


def _reader(
    path: str | Path, person: str | None, images: str | Path | None, faults: list[InputError] | None
) -> Reader:
    for each in filter(None, (path, images)):
        if not Path(each).exists():
            raise UsageError(f"there is no file or folder {each}")
    absolute = Path(os.path.abspath(path))  # noqa: PTH100 (resolving links would part images from their labels)
    image_root = Path(images).absolute() if images else None
    if labels := find_kaist(absolute, image_root):
        return KaistReader(Path(path), labels, person, faults)
    return LabelReader(Path(path), absolute, image_root, person, faults)
