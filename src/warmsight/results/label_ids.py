"""The ids that a data set's labels give to a job's frames, so that its own scorer takes the results."""

from collections.abc import Sequence
from pathlib import Path

from warmsight.datasets import load_dataset
from warmsight.datasets.formats.kaist import frame_name, official_index
from warmsight.datasets.frame_names import find_frames
from warmsight.errors import UsageError
from warmsight.frames.sources import Source
from warmsight.results.frame_result import CocoIds


def ids_in_kaist_test(sources: Sequence[Source]) -> dict[str, CocoIds]:
    """By source, if all are KAIST's frames. Those that are not in its test list are left out."""
    by_index: dict[int, str] = {}
    for source in sources:
        if not source.is_file or (name := frame_name(_whole_path(source))) is None:
            return {}
        index = official_index(name)
        if index is not None and by_index.setdefault(index, source.name) != source.name:
            raise UsageError(f"{by_index[index]} and {source.name} are the same KAIST frame; give only one")
    return {name: CocoIds(index) for index, name in by_index.items()}


def ids_in_labels(sources: Sequence[Source], labels: Path, person: str | None) -> dict[str, CocoIds]:
    """By source. Frames that the labels do not list are left out, as pycocotools refuses them."""
    dataset = load_dataset(labels, person=person)
    if dataset.format not in ("coco", "kaist"):
        raise UsageError(f"{labels} holds no COCO labels; make some with warmsight dataset convert")
    stills = {_whole_path(source): source.name for source in sources if source.kind == "stills"}
    positions = find_frames(stills, dataset.samples, lambda _: (), lambda problem, _: UsageError(problem))
    samples = {stills[path]: dataset.samples[position] for path, position in positions.items()}
    category = 1 if dataset.category_id is None else dataset.category_id
    ids = {
        name: CocoIds(each.image_id, category) for name, each in samples.items() if each.image_id is not None
    }
    if not ids:
        raise UsageError(f"{labels} lists none of these frames; its names are like {dataset.samples[0].name}")
    label_files = sorted({str(sample.label_file) for sample in samples.values()})
    if len(label_files) > 1 and dataset.format == "coco":
        raise UsageError(f"these frames are in {label_files[0]} and {label_files[1]}; give one as --labels")
    return ids


def _whole_path(source: Source) -> str:
    return str(Path(source.location).absolute())
