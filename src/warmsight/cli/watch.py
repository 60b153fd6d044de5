import sys
import threading
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from warmsight.cli.signals import stopping_on_signals


def command(
    cameras: Annotated[Path, Argument(metavar="CAMERAS.yaml", help="The cameras, and where events go.")],
    threads: Annotated[int | None, Option(metavar="N", min=1, help="[default: all cores]")] = None,
) -> None:
    """Watch many cameras, and print an event for each visit."""
    import cv2

    from warmsight.watching.settings import load_settings
    from warmsight.watching.watcher import watch

    cv2.setNumThreads(1)  # the cores are the network's
    settings, stop = load_settings(cameras), threading.Event()
    with stopping_on_signals(stop):
        watch(settings, stop, sys.stdout, threads)
