from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from warmsight.cli.evaluate import Images, Person


def command(
    dataset: Annotated[Path, Argument(metavar="DATASET", help="A data set with train and test splits.")],
    preset: Annotated[
        str, Option(metavar="paper|small", help="The paper's networks, for a GPU; or light ones, for a CPU.")
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The study's folder. Stages finished there are kept.")],
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change one setting, such as detector.seed=1."),
    ] = None,
    protocol: Annotated[
        str | None, Option(metavar="P", help="Who counts. [default: reasonable on KAIST, all elsewhere]")
    ] = None,
    person: Person = None,
    images: Images = None,
) -> None:
    """Run the paper's experiment: two saliency networks, seven detectors, and a report."""
    from warmsight.study.experiment import run_study
    from warmsight.training.tasks import parse_changes

    settings = parse_changes(changes or [])
    findings = run_study(
        dataset, preset, out, changes=settings, protocol=protocol, person=person, images=images
    )
    print(findings.saliency_table(), findings.detection_table(), "\n".join(findings.verdicts()), sep="\n\n")
