"""warmsight dataset: check, describe, convert and sample a data set, and make masks from its boxes."""

import json
import logging
import signal
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from warmsight.cli.evaluate import DatasetPath, Images, Person
from warmsight.progress import with_progress

if TYPE_CHECKING:
    from warmsight.datasets import Dataset

log = logging.getLogger(__name__)
command = typer.Typer(
    help="Check, describe, convert or sample a data set, or make masks from its boxes.", no_args_is_help=True
)

Split = Annotated[
    str | None,
    typer.Option(help="train, val, test, a subset such as test-night or train-masks, or a list of frames."),
]
NewFolder = Annotated[Path, typer.Option(help="A new or empty folder.")]


@command.callback()
def _clean_up_when_terminated(context: typer.Context) -> None:
    # By default SIGTERM ends Python on the spot, which would leave half a data set as a hidden draft.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    context.call_on_close(lambda: signal.signal(signal.SIGTERM, before))


@command.command()
def check(source: DatasetPath, split: Split = None, person: Person = None, images: Images = None) -> None:
    """Name every flaw. The exit status is 1 if there is one that training cannot mend."""
    from warmsight.datasets.checks import check_dataset
    from warmsight.datasets.stats import model_labelled_share

    dataset, problems = check_dataset(source, split, person, images=images)
    for problem in problems:
        print(f"{'mendable' if problem.mended else 'error'}: {problem.message}")
    mendable = Counter(problem.mended for problem in problems if problem.mended)
    errors = len(problems) - mendable.total()
    people = sum(len(sample.boxes) for sample in dataset)
    print(f"{dataset.format}: {len(dataset):,} frames, {people:,} people; errors: {errors:,}")
    if share := model_labelled_share(dataset.samples):
        print(share)
    if dataset.other_classes:
        print(f"classes that are not people: {', '.join(dataset.other_classes)}")
    for kind, count in mendable.items():
        print(f"mendable, {kind}: {count:,}")
    raise typer.Exit(1 if errors else 0)


@command.command()
def stats(
    source: DatasetPath,
    split: Split = None,
    person: Person = None,
    images: Images = None,
    out: Annotated[Path | None, typer.Option(help="A folder for the plots and the contact sheet.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Count frames and people by split and condition, and draw them."""
    from warmsight.datasets import load_dataset
    from warmsight.datasets.stats import describe
    from warmsight.reports.dataset_figures import write_figures
    from warmsight.reports.tables import stats_table

    dataset = load_dataset(source, split, person, images=images)
    rows = describe(dataset)
    print(json.dumps({"format": dataset.format, "groups": rows}) if as_json else stats_table(dataset, rows))
    if out:
        log.info("wrote %s", ", ".join(map(str, write_figures(dataset, out))))


@command.command()
def convert(
    source: DatasetPath,
    format: Annotated[str, typer.Option("--format", "--to", help="coco, yolo, via, cvat or label-studio.")],
    out: NewFolder,
    split: Split = None,
    person: Person = None,
    images: Images = None,
) -> None:
    """Write a copy of the people, frames and masks in another format."""
    from warmsight.datasets import load_dataset

    _write(load_dataset(source, split, person, images=images), out, format.lower())


@command.command()
def subset(
    source: DatasetPath,
    split: Split = None,
    step: Annotated[int, typer.Option(min=1, help="Keep one frame in this many.")] = 1,
    for_masks: Annotated[
        bool, typer.Option("--for-masks", help="Keep every 15th day and 10th night frame with people.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="A .txt file for the list, or a new folder for a copy.")
    ] = None,
    format: Annotated[
        str, typer.Option(help="The copy's format: coco, yolo, via, cvat or label-studio.")
    ] = "coco",
    person: Person = None,
    images: Images = None,
) -> None:
    """List the frames of a subset, for use as --split, or copy them."""
    from warmsight.datasets import load_dataset, mask_subset
    from warmsight.datasets.subsets import frame_list
    from warmsight.errors import UsageError
    from warmsight.files import exclusive, write_atomically

    dataset = load_dataset(source, split, person, images=images)[::step]
    dataset = mask_subset(dataset) if for_masks else dataset
    if out is None:
        print(frame_list(dataset), end="")
    elif out.suffix.lower() != ".txt":
        _write(dataset, out, format.lower())
    else:
        with exclusive(out):
            if out.exists():  # it may be one of the data set's own lists or label files
                raise UsageError(f"{out} is already there; name a new file")
            write_atomically(out, frame_list(dataset))
        log.info("listed %d frames in %s", len(dataset), out)


@command.command()
def masks(
    source: DatasetPath,
    out: NewFolder,
    split: Split = None,
    method: Annotated[str, typer.Option(help="learned, threshold or grabcut.")] = "learned",
    model: Annotated[str, typer.Option(help="The joint network of the learned method.")] = "default",
    overwrite: Annotated[bool, typer.Option("--all", help="Also for frames that have a mask.")] = False,
    threads: Annotated[int | None, typer.Option(min=1, help="CPU threads; all cores by default.")] = None,
    person: Person = None,
    images: Images = None,
) -> None:
    """Make a person mask from each box, as PNG files and as a VIA project to correct them in."""
    from warmsight.datasets import load_dataset
    from warmsight.datasets.writing import VIA_PROJECT, fill_folder, new_folder
    from warmsight.saliency.dataset_masks import add_masks

    with new_folder(out, source) as draft:
        given = load_dataset(source, split, person, images=images)
        dataset = add_masks(
            given, method, model=model, threads=threads, overwrite=overwrite, progress=with_progress
        )
        losses = fill_folder(draft, dataset, out, "via", with_progress)
    _tell(dataset, out, losses)
    made = sum(new is not old for new, old in zip(dataset, given, strict=True))
    kept = f" and kept {len(given) - made} (--all makes those anew)" if made < len(given) else ""
    log.info("made %d model-labelled masks%s; to correct them, open %s in VIA", made, kept, out / VIA_PROJECT)


def _write(dataset: "Dataset", out: Path, format: str) -> None:
    from warmsight.datasets.writing import write_dataset

    _tell(dataset, out, write_dataset(dataset, out, format, with_progress))


def _tell(dataset: "Dataset", out: Path, losses: list[str]) -> None:
    for loss in losses:
        log.info("note: %s", loss)
    log.info("wrote %d frames to %s", len(dataset), out)
