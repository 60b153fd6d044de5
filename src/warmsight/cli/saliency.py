import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from warmsight.cli.detect import parse_size

log = logging.getLogger(__name__)


def command(
    sources: Annotated[list[str], Argument(metavar="SOURCE", help="Images, videos, folders or patterns.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the PNG files.")],
    method: Annotated[
        str, Option(metavar="M", help="fine-grained, spectral-residual, motion, or a model that makes maps.")
    ] = "default",
    fuse: Annotated[bool, Option("--fuse", help="Write the frame, with the map as its red channel.")] = False,
    crf: Annotated[
        bool | None, Option("--crf/--no-crf", help="Refine with the dense CRF. [default: as the model says]")
    ] = None,
    polarity: Annotated[str, Option(metavar="P", help="As for detect.")] = "auto",
    palette: Annotated[str, Option(metavar="NAME", help="As for detect.")] = "auto",
    gain: Annotated[tuple[float, float] | None, Option(metavar="LOW HIGH", help="As for detect.")] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="As for detect.")] = None,
    threads: Annotated[int | None, Option(metavar="N", min=1, help="As for detect.")] = None,
    device: Annotated[str, Option(metavar="D", help="As for detect.")] = "cpu",
) -> None:
    """Write each frame's saliency map, or the frame fused with it, as PNG."""
    from warmsight.frames import FrameOptions
    from warmsight.progress import with_progress
    from warmsight.saliency.map_files import MapFiles
    from warmsight.saliency.pipeline import sequence_maps

    job = MapFiles(sources, out, FrameOptions(polarity.lower(), palette.lower(), gain, parse_size(size)))
    outcomes = job.write(sequence_maps(method, threads=threads, device=device, crf=crf), fuse)
    done = sum(with_progress(outcomes, total=len(job.sources)))
    log.info("%d of %d sources done, in %s", done, len(job.sources), out)
    raise Exit(int(done < len(job.sources)))
