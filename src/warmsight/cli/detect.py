import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Exit, Option

from warmsight.cli.signals import stopping_on_signals

if TYPE_CHECKING:
    from warmsight.detection.job import DetectionJob

log = logging.getLogger(__name__)

INTERRUPTED = 130


def command(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE", help="Images, videos, folders, patterns, or one camera or stream address."
        ),
    ],
    model: Annotated[
        str, Option(metavar="M", help="A shipped name, a run's folder or an export.")
    ] = "default",
    threshold: Annotated[
        float | None,
        Option(
            metavar="T",
            help="The lowest score to report. [default: the model's; 0.01 for coco, kaist and yolo-conf]",
        ),
    ] = None,
    format: Annotated[
        str | None,
        Option(
            metavar="F",
            help="jsonl, csv, csv-wide, coco, kaist, mot, yolo or yolo-conf. "
            "[default: jsonl; csv for --out *.csv]",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write here, not to standard output. For yolo, a new folder."),
    ] = None,
    labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="For coco: take the frames' and the person's ids from these labels."),
    ] = None,
    person: Annotated[str | None, Option(metavar="CLASS", help="The person class of --labels.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the stopped job that wrote --out.")] = False,
    draw: Annotated[Path | None, Option(metavar="DIR", help="Save pictures and videos with boxes.")] = None,
    events: Annotated[
        Path | None, Option(metavar="DIR", help="Save an event for each visit, with pictures and a page.")
    ] = None,
    zone: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]X,Y,...", help="Report only people whose feet are in such a polygon."),
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="X,Y,...", help="Leave out people whose feet are in this polygon.")
    ] = None,
    track: Annotated[bool, Option("--track", help="Give each person an identity over time.")] = False,
    no_motion: Annotated[
        bool, Option("--no-motion", help="Judge each frame of a video alone, and skip none.")
    ] = False,
    show: Annotated[bool, Option("--show", help="Serve a live view to this machine's browser.")] = False,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="For --show; 0 takes a free one.")] = 0,
    polarity: Annotated[str, Option(metavar="P", help="auto, white-hot or black-hot.")] = "auto",
    palette: Annotated[
        str, Option(metavar="NAME", help="auto, none, or a palette such as ironbow, rainbow, lava or jet.")
    ] = "auto",
    gain: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="The raw values for black and white.")
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Of a headerless Y16 dump, or for a camera.")
    ] = None,
    input_size: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Pixels of a frame's short side. [default: the model's size, and a large still's own too]",
        ),
    ] = None,
    certificate: Annotated[
        Path | None,
        Option(metavar="FILE", help="Trust this PEM certificate: a camera's own, or its issuer's."),
    ] = None,
    threads: Annotated[int | None, Option(metavar="N", min=1, help="[default: all cores]")] = None,
    device: Annotated[str, Option(metavar="D", help="cpu, cuda, cuda:1 or another provider.")] = "cpu",
) -> None:
    """Find people in images, video and live streams."""
    import cv2

    from warmsight.detection.job import DetectionJob
    from warmsight.detection.zones import Zones
    from warmsight.frames import FrameOptions
    from warmsight.frames.notices import few_repeats
    from warmsight.frames.sources import find_sources, trusting
    from warmsight.reports.drawing import draw_people

    cv2.setNumThreads(1)  # the cores are the network's
    out = None if out == Path("-") else out
    if events:
        from warmsight.events.opening import open_events, refuse_sharing  # its page's library is slow to load

        refuse_sharing(events, out, draw)
    # A wrong certificate is refused before the job takes its output.
    trusted = trusting(find_sources(sources), certificate) if certificate else None
    job = DetectionJob(
        sources,
        model=model,
        threshold=threshold,
        format=(format or ("csv" if out and out.suffix.lower() == ".csv" else "jsonl")).lower(),
        out=out,
        labels=labels,
        person=person,
        track=track,
        motion=not no_motion,
        zones=Zones.parse(zone or (), ignore or ()),
        for_events=events is not None,
        resume=resume,
        threads=threads,
        device=device,
        input_size=input_size,
        options=FrameOptions(polarity.lower(), palette.lower(), gain, parse_size(size)),
    )
    job.sources = trusted or job.sources
    # The weak boxes that a scoring format keeps would only clutter a picture.
    lowest_drawn = job.detector.threshold if threshold is None and not (track or events) else 0
    started = time.monotonic()
    with ExitStack() as stack:
        stack.enter_context(closing(job))
        stack.enter_context(few_repeats())
        stack.enter_context(stopping_on_signals(job.stop))
        viewers = [stack.enter_context(closing(each)) for each in _viewers(job, draw, show, port)]
        recorder = stack.enter_context(open_events(events, job)) if events else None
        results = stack.enter_context(closing(job.run(viewers[0] if draw else None, recorder)))
        if sys.stderr.isatty() and (out or not sys.stdout.isatty()):
            stack.enter_context(_progress(job))
        for frame, people in results:
            if viewers:
                picture = draw_people(frame.picture, people[people.scores >= lowest_drawn], job.zones)
                for viewer in viewers:
                    viewer.write(frame, picture)
    if job.frames > 1 or job.errors:
        log.info("%s, seconds: %.1f", job.summary(), time.monotonic() - started)
    if events and not job.is_live:
        log.info("the events are in %s", events / "index.html")
    raise Exit(INTERRUPTED if not (job.is_complete or job.is_live) else int(bool(job.errors)))


def parse_size(size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    width, _, height = size.lower().replace("×", "x").partition("x")
    if not (width.strip().isdecimal() and height.strip().isdecimal()):
        raise BadParameter(f"give width and height, such as 640x512, not {size}", param_hint="--size")
    return int(width), int(height)


def _viewers(job: "DetectionJob", draw: Path | None, show: bool, port: int) -> Iterator[Any]:
    if draw:
        from warmsight.reports.annotated import AnnotatedFiles

        yield AnnotatedFiles(draw, job.sources)
    if show:
        from warmsight.reports.live_view import LiveView

        view = LiveView(job.sources[0].name, port)
        log.info("live view: %s", view.address)
        yield view


@contextmanager
def _progress(job: "DetectionJob") -> Iterator[None]:
    from rich.console import Console
    from rich.live import Live

    def line() -> str:
        return f"{job.sources_ended} of {len(job.sources)} sources done; {job.summary()}"

    # Messages go through the display while it runs, so that they stand above its line.
    handlers = [
        each for each in logging.getLogger("warmsight").handlers if type(each) is logging.StreamHandler
    ]
    with ExitStack() as stack:
        console = Console(stderr=True, soft_wrap=True)
        stack.enter_context(Live(get_renderable=line, console=console, transient=True, redirect_stdout=False))
        for handler in handlers:
            stack.callback(handler.setStream, handler.stream)
            handler.setStream(sys.stderr)
        yield
