"""The ids that a data set's labels give to a job's frames, so that its own scorer takes the results."""

from collections.abc import Sequence
from pathlib import Path

from warmsight.datasets import load_dataset
from warmsight.datasets.frame_names import find_frames
from warmsight.errors import UsageError
from warmsight.frames.sources import Source
from warmsight.results.frame_result import CocoIds


def ids_in_labels(sources: Sequence[Source], labels: Path, person: str | None) -> dict[str, CocoIds]:
    """By source. Frames that the labels do not list are left out, as pycocotools refuses them."""
    dataset = load_dataset(labels, person=person)
    if dataset.format != "coco" and not dataset.is_benchmark:
        raise UsageError(f"{labels} holds no COCO labels; make some with warmsight dataset convert")
    stills = {str(Path(each.location).absolute()): each.name for each in sources if each.kind == "stills"}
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
