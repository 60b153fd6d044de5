import logging
import signal
from typing import Annotated

from typer import Option

CODEPROJECT_PORT = 32168
MAX_WORKERS = 4  # pictures in the network at once


def command(
    host: Annotated[str, Option(metavar="H", help="Any address but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")
    ] = CODEPROJECT_PORT,
    key: Annotated[
        str | None,
        Option(metavar="K", envvar="WARMSIGHT_API_KEY", help="What clients must send as api_key."),
    ] = None,
    model: Annotated[
        str, Option(metavar="M", help="A shipped name, a run's folder or an export.")
    ] = "default",
    threshold: Annotated[
        float | None,
        Option(metavar="T", help="For requests with no min_confidence. [default: the model's, at least 0.4]"),
    ] = None,
    polarity: Annotated[str, Option(metavar="P", help="auto, white-hot or black-hot.")] = "auto",
    palette: Annotated[str, Option(metavar="NAME", help="auto, none, or a palette's name.")] = "auto",
    threads: Annotated[int | None, Option(metavar="N", min=1, help="[default: all cores]")] = None,
    device: Annotated[str, Option(metavar="D", help="cpu, cuda, cuda:1 or another provider.")] = "cpu",
) -> None:
    """Answer the DeepStack detection call, for Frigate, Blue Iris and Home Assistant."""
    import cv2

    from warmsight.detection.detector import Detector
    from warmsight.frames import FrameOptions
    from warmsight.frames.generated_scene import generate_scene
    from warmsight.serving.deepstack import DetectionApi
    from warmsight.serving.server import create_server, listen

    cv2.setNumThreads(1)  # the cores are the network's
    with listen(host, port, has_key=bool(key)) as listener:
        options = FrameOptions(polarity.lower(), palette.lower())
        detector = Detector(model, threads=threads, device=device, options=options)
        detector(generate_scene(320, 320)[0])  # the first call is slow, and Frigate waits only 0.1 s
        api = DetectionApi(detector, threshold, key)
        for handler in logging.getLogger("warmsight").handlers:
            handler.addFilter(_Once())
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        create_server(api, listener, MAX_WORKERS).run()


class _Once(logging.Filter):
    """A colour camera would otherwise be remarked on for each of its pictures."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return is_new
