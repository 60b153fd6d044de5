"""A thread for each camera, so that a dead or slow one holds up no other."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from typing import TextIO

from warmsight.detection.detector import Detector
from warmsight.detection.zoned_stream import ZonedStream
from warmsight.errors import InputError
from warmsight.events.folder import locked_folder
from warmsight.events.live_folder import LiveFolder
from warmsight.events.live_page import keeping_page
from warmsight.events.recorder import CameraRecorder
from warmsight.frames.reading import read_frames
from warmsight.runtime import available_cores
from warmsight.watching.settings import Camera, Settings

log = logging.getLogger(__name__)

PAUSE_AFTER_BAD_FRAME = 8.0  # seconds


def watch(settings: Settings, stop: threading.Event, echo: TextIO, threads: int | None = None) -> None:
    """Record the cameras' events until `stop` is set, or until they cannot be written."""
    threads_each = max((threads or available_cores()) // len(settings.cameras), 1)
    detector = Detector(settings.model, threads=threads_each, device=settings.device)
    with locked_folder(settings.events):
        folder = LiveFolder(settings.events, settings.max_megabytes, echo)
        log.info("cameras: %d; their events go to %s", len(settings.cameras), folder.log)
        watchers = [CameraWatcher(camera, detector, folder, stop) for camera in settings.cameras]
        with keeping_page(folder):
            _run_all(watchers, stop)


def _run_all(watchers: list["CameraWatcher"], stop: threading.Event) -> None:
    with ThreadPoolExecutor(len(watchers)) as pool:
        runs = [pool.submit(watcher.run) for watcher in watchers]
        for run in runs:
            run.add_done_callback(lambda _: stop.set())  # no camera may fall silent unnoticed
        while not stop.is_set():
            time.sleep(0.1)  # a signal's handler cannot set an event that its own thread waits for
    for run in runs:
        run.result()


class CameraWatcher:
    def __init__(self, camera: Camera, detector: Detector, folder: LiveFolder, stop: threading.Event) -> None:
        self._camera, self._detector, self._stop = camera, detector, stop
        threshold = detector.threshold if camera.threshold is None else camera.threshold
        self._recorder = CameraRecorder(folder, camera.source.name, threshold, camera.zones)
        self._causes_named: set[str] = set()  # of the present loss
        self._shape: tuple[int, ...] | None = None  # of its frames, while it is watched

    def run(self) -> None:
        with closing(self._recorder):
            while not self._stop.is_set():
                try:
                    self._follow()
                except InputError as error:
                    self._lose(str(error).removeprefix(f"{self._camera.source.name}: "))
                    self._stop.wait(PAUSE_AFTER_BAD_FRAME)

    def _follow(self) -> None:
        camera = self._camera
        stream = ZonedStream(camera.zones, self._detector, camera.threshold, track=True, motion=camera.motion)
        due = time.monotonic()
        for frame in read_frames(replace(camera.source, on_loss=self._lose), camera.options, self._stop):
            self._recorder.add(frame, stream.detect(frame))
            self._announce(frame.grey.shape)
            due = max(due + 1 / camera.max_rate, time.monotonic())
            self._stop.wait(due - time.monotonic())

    def _announce(self, shape: tuple[int, ...]) -> None:
        """The size is what zones are drawn in."""
        if shape != self._shape:
            log.info("%s is watched, at %d×%d pixels", self._camera.source.name, shape[1], shape[0])
        self._shape, self._causes_named = shape, set()

    def _lose(self, reason: str) -> None:
        """Each new cause is named, as a camera that is up again may go on to refuse its password."""
        if reason not in self._causes_named:
            log.warning("%s is not watched: %s", self._camera.source.name, reason)
        self._shape = None
        self._causes_named.add(reason)
        self._recorder.lose(reason)
