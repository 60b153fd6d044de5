from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Precision(StrEnum):
    fp32 = "fp32"
    int8 = "int8"


def command(
    model: Annotated[str, Argument(metavar="M", help="A shipped name, a run's folder or an export.")],
    out: Annotated[
        Path, Option(metavar="FILE", help="A .zip holds the whole model, an .onnx just its graph.")
    ],
    precision: Annotated[Precision | None, Option(help="Build the graph anew. [default: keep it]")] = None,
    calibrate: Annotated[
        list[Path] | None,
        Option(metavar="DATASET", help="Its training frames set int8's ranges. Repeatable."),
    ] = None,
    person: Annotated[str | None, Option(metavar="CLASS", help="The class that means a person.")] = None,
) -> None:
    """Write a model as one file, checked against PyTorch."""
    from warmsight.training.export import export

    export(model, out, precision=precision and precision.value, calibrate=calibrate or (), person=person)
