from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from warmsight.cli.evaluate import Images, Person
from warmsight.errors import UsageError


def command(
    dataset: Annotated[Path, Argument(metavar="DATASET", help="A data set with train and test splits.")],
    preset: Annotated[
        str, Option(metavar="paper|small", help="The paper's networks, for a GPU; or light ones, for a CPU.")
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The study's folder. Stages finished there are kept.")],
    arms: Annotated[
        list[str] | None,
        Option(
            metavar="ARM,...",
            help="The inputs to compare: thermal; static, picanet or r3net with -fused or -saliency; "
            "blank; true-mask. [default: the paper's seven]",
        ),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="How many detectors to train for each arm.")] = 1,
    tests: Annotated[
        list[Path] | None,
        Option("--test", metavar="DATASET", help="Also score on this data set; may be repeated."),
    ] = None,
    saliency: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=MAPS",
            help="Your own method as one more arm: a folder of maps, or a function as in method.py:make_map.",
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Change one setting, such as folds=0 or detector.steps=500."
        ),
    ] = None,
    test_labels: Annotated[
        Path | None, Option(metavar="FILE", help="Labels of the test frames, in place of the data set's own.")
    ] = None,
    protocol: Annotated[
        str | None, Option(metavar="P", help="Who counts. [default: reasonable on KAIST, all elsewhere]")
    ] = None,
    person: Person = None,
    images: Images = None,
) -> None:
    """Run the paper's experiment: train detectors with and without saliency maps, and compare them."""
    from warmsight.study.experiment import run_study
    from warmsight.study.tables import as_text_table, study_tables
    from warmsight.training.tasks import parse_changes

    findings = run_study(
        dataset,
        preset,
        out,
        arms=[name.strip() for listed in arms for name in listed.split(",")] if arms else None,
        seeds=seeds,
        tests=tests or (),
        saliency=_by_name(saliency or []),
        changes=parse_changes(changes or []),
        test_labels=test_labels,
        protocol=protocol,
        person=person,
        images=images,
    )
    for table in study_tables(findings).values():
        print(as_text_table(table), end="\n\n")
    print(*findings.verdicts(), sep="\n")


def _by_name(methods: list[str]) -> dict[str, str]:
    named = {}
    for method in methods:
        name, _, source = method.partition("=")
        if not source or name in named:
            raise UsageError(f"--saliency {method}: give each method a name of its own, as in mine=maps")
        named[name] = source
    return named
