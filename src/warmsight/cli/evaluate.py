import json
import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DatasetPath = Annotated[Path, Argument(metavar="DATASET", help="A folder or label file, as it lies.")]
Split = Annotated[
    str | None, Option(metavar="S", help="A split or subset. [default: test, else val, else everything]")
]
Person = Annotated[str | None, Option(metavar="CLASS", help="The person class; commas between several.")]
Images = Annotated[Path | None, Option(metavar="DIR", help="The frames' folder, if it lies elsewhere.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON, with scores as fractions.")]


def command(
    dataset: DatasetPath,
    results: Annotated[
        list[Path] | None,
        Argument(
            metavar="RESULTS",
            help="KAIST text, COCO JSON, a folder with a file for each image, or what detect writes.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="M",
            help="Run this model on the frames; may be repeated. [default: default, without RESULTS]",
        ),
    ] = None,
    split: Split = None,
    protocol: Annotated[
        str | None,
        Option(
            metavar="P",
            help="Who counts: all, reasonable, reasonable-50, near, medium, far, no-occlusion, "
            "partial-occlusion or heavy-occlusion. [default: reasonable on KAIST, else all]",
        ),
    ] = None,
    min_height: Annotated[
        float | None, Option(metavar="PX", help="Count only people at least this tall.")
    ] = None,
    false_alarms: Annotated[
        float, Option(metavar="RATE", help="Show the threshold that gives this many false alarms per frame.")
    ] = 0.1,
    intervals: Annotated[
        bool | None, Option(help="95% bootstrap intervals. [default: with several results, or --report]")
    ] = None,
    as_json: AsJson = False,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write a page with the table, plots and worst mistakes.")
    ] = None,
    person: Person = None,
    images: Images = None,
    category: Annotated[
        list[str] | None,
        Option(
            metavar="CLASS", help="The person class in results that have several; once, or once for each."
        ),
    ] = None,
    threshold: Annotated[
        float, Option(metavar="T", min=0, max=1, help="A model's lowest score to keep.")
    ] = 0.01,
    no_motion: Annotated[
        bool, Option("--no-motion", help="A model judges each frame of a video alone.")
    ] = False,
    threads: Annotated[
        int | None, Option(metavar="N", min=1, help="For a model. [default: all cores]")
    ] = None,
    device: Annotated[str, Option(metavar="D", help="For a model: cpu, cuda or cuda:1.")] = "cpu",
) -> None:
    """Score detections against labels: miss rate, AP50 and COCO AP."""
    from warmsight.errors import UsageError
    from warmsight.evaluation import evaluate
    from warmsight.files import exclusive
    from warmsight.reports.tables import comparison_tables

    if report and report.exists() and not report.is_dir():
        raise UsageError(f"{report} is a file; --report takes a folder")
    with exclusive(report) if report else nullcontext():
        comparison = evaluate(
            dataset,
            results or [],
            model=model or [],
            split=split,
            protocol=protocol,
            min_height=min_height,
            false_alarms=false_alarms,
            intervals=True if report and intervals is None else intervals,
            person=person,
            images=images,
            category=category,
            threshold=threshold,
            motion=not no_motion,
            threads=threads,
            device=device,
        )
        print(
            json.dumps(comparison.as_dict())
            if as_json
            else "\n\n".join(map(str, comparison_tables(comparison)))
        )
        if report:
            from warmsight.reports.evaluation_report import write_page_and_plots

            page = write_page_and_plots(comparison, report, f"Detection scores on {dataset.resolve().name}")
            logging.getLogger(__name__).info("wrote %s", page)
