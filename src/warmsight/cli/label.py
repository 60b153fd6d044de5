from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from warmsight.cli.detect import parse_size


def command(
    sources: Annotated[list[str], Argument(metavar="SOURCE", help="Videos, images, folders or patterns.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the data set.")],
    frames: Annotated[int, Option(metavar="N", help="The most frames to label.")] = 300,
    model: Annotated[str, Option(metavar="M", help="The model that labels.")] = "accurate",
    format: Annotated[str, Option(metavar="F", help="cvat, label-studio, coco, via or yolo.")] = "cvat",
    masks: Annotated[bool, Option("--masks", help="Also outline the people.")] = False,
    polarity: Annotated[str, Option(metavar="P", help="As for detect.")] = "auto",
    palette: Annotated[str, Option(metavar="NAME", help="As for detect.")] = "auto",
    gain: Annotated[tuple[float, float] | None, Option(metavar="LOW HIGH", help="As for detect.")] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="As for detect.")] = None,
    threads: Annotated[int | None, Option(metavar="N", min=1, help="As for detect.")] = None,
) -> None:
    """Choose frames and let a model label them, to train on or to correct."""
    from warmsight.frames import FrameOptions
    from warmsight.labelling import label

    options = FrameOptions(polarity.lower(), palette.lower(), gain, parse_size(size))
    label(
        sources,
        out,
        frames=frames,
        model=model,
        format=format.lower(),
        masks=masks,
        options=options,
        threads=threads,
    )
