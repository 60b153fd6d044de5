from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    out: Annotated[Path, Option(metavar="RUN", help="The folder for checkpoints, curves and the model.")],
    datasets: Annotated[
        list[Path] | None,
        Argument(metavar="DATASET", help="Folders or label files, as they lie; a recipe may name more."),
    ] = None,
    recipe: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="A shipped recipe or a YAML file. [default: joint; finetune with --from]",
        ),
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="M", help="Start from this model's weights, such as default.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint in RUN.")] = False,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting, such as steps=500.")
    ] = None,
    person: Annotated[str | None, Option(metavar="CLASS", help="The class that means a person.")] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="The frames, if they lie elsewhere.")] = None,
    threads: Annotated[int | None, Option(metavar="N", min=1, help="[default: all cores]")] = None,
) -> None:
    """Train a network, or fine-tune one, on labelled frames."""
    from warmsight.training.tasks import load_recipe, parse_changes
    from warmsight.training.train import train

    settings = load_recipe(recipe or ("finetune" if start_from else "joint"), parse_changes(changes or []))
    train(
        datasets or [],
        settings,
        out,
        start_from=start_from,
        resume=resume,
        person=person,
        images=images,
        threads=threads,
    )
