"""warmsight evaluate: score result files and models against labels."""

import json
import logging
import os
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from warmsight.errors import UsageError

log = logging.getLogger(__name__)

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
        list[str] | None,
        Argument(
            metavar="[NAME=]RESULTS",
            help="KAIST text, COCO JSON, a folder with a file for each image, or what detect writes. "
            "NAME stands in tables and legends.",
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]M",
            help="Run this model on the frames; may be repeated. [default: default, without RESULTS]",
        ),
    ] = None,
    split: Split = None,
    protocol: Annotated[
        list[str] | None,
        Option(
            metavar="P",
            help="Who counts: all, reasonable, reasonable-50, near, medium, far, no-occlusion, "
            "partial-occlusion or heavy-occlusion; commas between several. "
            "[default: reasonable on KAIST, else all]",
        ),
    ] = None,
    min_height: Annotated[
        float | None, Option(metavar="PX", help="Count only people at least this tall.")
    ] = None,
    false_alarms: Annotated[
        float, Option(metavar="RATE", help="Show the threshold that gives this many false alarms per frame.")
    ] = 0.1,
    intervals: Annotated[
        bool | None,
        Option(
            help="95% bootstrap intervals. "
            "[default: with several results or --report, but not in the table for a paper]"
        ),
    ] = None,
    as_json: AsJson = False,
    table: Annotated[
        str | None, Option(metavar="FORMAT", help="Print a table for a paper, as latex, markdown or csv.")
    ] = None,
    metric: Annotated[
        list[str] | None,
        Option(metavar="M", help="That table's scores: lamr, ap50 or coco_ap. [default: lamr,ap50]"),
    ] = None,
    report: Annotated[
        Path | None,
        Option(metavar="DIR", help="Write a page with plots and worst mistakes, and the table for a paper."),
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
    from warmsight.evaluation import evaluate
    from warmsight.evaluation.evaluator import short_names
    from warmsight.evaluation.protocols import choose_protocol
    from warmsight.files import exclusive
    from warmsight.reports.paper_tables import choose_format
    from warmsight.reports.score_table import DEFAULT_METRICS, choose_metrics, score_table
    from warmsight.reports.tables import comparison_tables

    if table and as_json:
        raise UsageError("give --table or --json, not both; --report writes the tables to files")
    if metric and not (table or report):
        raise UsageError("--metric chooses the columns of the table for a paper; add --table or --report")
    table_format = table and choose_format(table)
    metrics = choose_metrics(_listed(metric) or DEFAULT_METRICS)
    protocols = list(dict.fromkeys(choose_protocol(name, min_height) for name in _listed(protocol)))
    files = _by_name(results or [], lambda paths: short_names([Path(path) for path in paths]))
    models = _by_name(model or [], list)
    table_has_intervals = bool(intervals)
    if intervals is None and (report or table):
        intervals = report is not None
    if report:
        _check_report_folder(report, [dataset, *files.values()])

    with exclusive(report) if report else nullcontext():
        first = evaluate(
            dataset,
            files,
            model=models,
            split=split,
            protocol=protocols[0] if protocols else None,
            min_height=min_height,
            false_alarms=false_alarms,
            intervals=intervals,
            person=person,
            images=images,
            category=category,
            threshold=threshold,
            motion=not no_motion,
            threads=threads,
            device=device,
        )
        comparisons = [first, *map(first.under, protocols[1:])]
        paper_table = score_table(comparisons, metrics, intervals=table_has_intervals)
        if table_format:
            print(paper_table.text(table_format), end="")
        elif as_json:
            print("\n".join(json.dumps(each.as_dict()) for each in comparisons))
        else:
            print("\n\n".join(str(text) for each in comparisons for text in comparison_tables(each)))
        if report:
            from warmsight.reports.evaluation_report import write_page_and_plots

            title = f"Detection scores on {dataset.resolve().name}"
            log.info("wrote %s", write_page_and_plots(comparisons, report, title, paper_table))


def _listed(values: list[str] | None) -> list[str]:
    """The words of an option that may be repeated, or hold several with commas between them."""
    return [word for value in values or [] for word in value.replace(",", " ").split()]


def _by_name(arguments: list[str], default_names: Callable[[list[str]], list[str]]) -> dict[str, str]:
    """Paths or models by name, in their order, from arguments of the form [NAME=]VALUE."""
    pairs = [_name_and_value(argument) for argument in arguments]
    defaults = iter(default_names([value for name, value in pairs if not name]))
    named: dict[str, str] = {}
    for name, value in pairs:
        name = name or next(defaults)
        if name in named:
            raise UsageError(f"two results are called {name}; give each its own name, as NAME={value}")
        named[name] = value
    return named


def _name_and_value(argument: str) -> tuple[str, str]:
    """Names and paths may both hold an equals sign, so the longest path that exists is taken."""
    if "=" not in argument or Path(argument).exists():
        return "", argument
    parts = argument.split("=")
    for cut in range(1, len(parts)):
        name = "=".join(parts[:cut]).strip()
        value = os.path.expanduser("=".join(parts[cut:]))  # noqa: PTH111 (Path's raises for an unknown user)
        if Path(value).exists():
            break
    if not value:
        raise UsageError(f"{argument} names nothing; write NAME=FILE without spaces around the sign")
    return name, value


def _check_report_folder(folder: Path, inputs: list[str | Path]) -> None:
    from warmsight.reports.evaluation_report import refuse_report_over

    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file; --report takes a folder")
    refuse_report_over(folder, inputs)
