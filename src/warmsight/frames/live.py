"""Cameras and network streams: always the newest frame, and a lost connection is taken up again."""

import errno
import logging
import threading
from collections.abc import Iterator
from datetime import datetime
from time import monotonic
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from warmsight.errors import InputError
from warmsight.frames.cameras import open_camera
from warmsight.frames.certificates import certificate_problem, tls_options
from warmsight.frames.options import FrameOptions
from warmsight.frames.sources import Source
from warmsight.frames.video import TIMEOUT, open_input, to_pixels, video_stream

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 8.0  # seconds between tries; the pause doubles
FIRST_TRIES = 4  # a source that has never answered is more likely mistyped than down
TAKE_TIMEOUT = 0.1  # seconds, after which the consumer looks whether it should stop
POLL_PAUSE = 0.005  # seconds until a camera that has no frame yet is asked again
LONGEST_GAP = 2 * TIMEOUT  # seconds without a frame, on a connection that may still carry sound
NETWORK_OPTIONS = {
    "rtsp_transport": "tcp",  # lost UDP packets smear the picture
    "analyzeduration": "500000",
    "fpsprobesize": "0",
}


class Arrival(NamedTuple):
    frame: av.VideoFrame
    number: int
    seconds: float
    clock: datetime


def read_live(
    source: Source, options: FrameOptions, stop: threading.Event
) -> Iterator[tuple[np.ndarray, int, float, datetime]]:
    """The newest frame's pixels, its index among all received, its seconds since the first, and when."""
    receiver = Receiver(source, options)
    receiver.start()
    converter = VideoReformatter()
    try:
        while not stop.is_set():
            news = receiver.take()
            if isinstance(news, Arrival):
                yield to_pixels(news.frame, converter), news.number, news.seconds, news.clock
            elif news and source.on_loss:
                source.on_loss(news)
    finally:
        receiver.closing.set()
        receiver.join(1)  # a silent connection ends by its own timeout


class Receiver(threading.Thread):
    """Decodes all the time and keeps one frame, so that a slow consumer never falls behind."""

    def __init__(self, source: Source, options: FrameOptions) -> None:
        super().__init__(daemon=True)
        self.closing = threading.Event()
        self._source, self._options = source, options
        self._arrived = threading.Condition()
        self._newest: Arrival | None = None
        self._loss: str | None = None
        self._count_at_loss = 0  # frames below this number came before the loss
        self._failure: Exception | None = None
        self._certificate_problem: str | None = None  # of the last try, so that it is logged once
        self._count, self._first_clock, self._last_clock = 0, 0.0, monotonic()

    def take(self) -> Arrival | str | None:
        """The newest frame not taken yet, or why none comes; None after a short wait."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest or self._loss, timeout=TAKE_TIMEOUT)
            if self._loss and not (self._newest and self._newest.number < self._count_at_loss):
                loss, self._loss = self._loss, None
                return loss
            newest, self._newest = self._newest, None
        if newest is None and self._failure:
            raise self._failure
        if newest is None and self._is_awaited and monotonic() - self._last_clock > LONGEST_GAP:
            return "no frames come"
        return newest

    def run(self) -> None:
        try:
            self._keep_connected()
        except Exception as error:  # raised again in the consumer, which would otherwise wait for ever
            self._failure = error

    @property
    def _is_awaited(self) -> bool:
        """Whether a failure is an outage to wait out, and not a mistake in the call."""
        return self._count > 0 or self._source.waits_for_camera

    def _keep_connected(self) -> None:
        failures, name = 0, self._source.name
        while not self.closing.is_set():
            count, reason = self._count, "the stream ended"
            try:
                self._receive(after_loss=failures > 0 and count > 0)
            except (av.FFmpegError, OSError) as error:
                reason = self._refused_certificate(error) or _without_address(error)
            except InputError:
                if not self._is_awaited:
                    raise
                reason = "no video"  # a camera that restarts may answer before it has a picture
            failures = 1 if self._count > count else failures + 1
            if not self._is_awaited and failures >= FIRST_TRIES:
                raise InputError(f"cannot get frames ({reason})", name)
            if self._count > count and not self.closing.is_set():
                log.warning("%s: connection lost (%s); trying again", name, reason)
            if self._is_awaited:
                with self._arrived:
                    self._loss, self._count_at_loss = reason, self._count
                    self._arrived.notify()
            self.closing.wait(min(FIRST_PAUSE * 2 ** min(failures - 1, 10), LONGEST_PAUSE))

    def _refused_certificate(self, error: av.FFmpegError | OSError) -> str | None:
        """Why the certificate was refused, if it was. That ends a source which is not awaited."""
        problem = None
        if error.errno == errno.EIO:  # all that FFmpeg says of it
            problem = certificate_problem(self._source.location, self._source.certificate)
        if problem and not self._is_awaited:
            raise InputError(problem, self._source.name) from None
        if problem and problem != self._certificate_problem:
            log.warning("%s: %s", self._source.name, problem)
        self._certificate_problem = problem
        return problem

    def _receive(self, after_loss: bool) -> None:
        with self._open() as container:
            stream = video_stream(container, self._source.name)
            for packet in self._packets(container, stream):
                try:
                    frames = stream.decode(packet)
                except av.InvalidDataError:
                    continue  # the next key frame mends it
                for frame in frames:
                    if after_loss:
                        log.info("%s: connected again", self._source.name)
                        after_loss = False
                    self._keep(frame)

    def _packets(self, container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
        last_arrival = monotonic()
        while not self.closing.is_set():
            try:
                for packet in container.demux(stream):
                    if self.closing.is_set():
                        return
                    last_arrival = monotonic()
                    yield packet
                return
            except BlockingIOError:  # a camera on macOS does not wait for its next frame
                if monotonic() - last_arrival > TIMEOUT:
                    raise
                self.closing.wait(POLL_PAUSE)

    def _keep(self, frame: av.VideoFrame) -> None:
        self._last_clock = monotonic()
        if not self._count:
            self._first_clock = self._last_clock
        seconds = self._last_clock - self._first_clock
        with self._arrived:
            self._newest = Arrival(frame, self._count, seconds, datetime.now().astimezone())
            self._arrived.notify()
        self._count += 1

    def _open(self) -> av.container.InputContainer:
        location = self._source.location
        if "://" not in location:
            return open_camera(location, self._options)
        return open_input(location, NETWORK_OPTIONS | tls_options(location, self._source.certificate))


def _without_address(error: av.FFmpegError | OSError) -> str:
    """The error's full text holds the address, and with it the password."""
    timed_out = isinstance(error, av.ExitError | BlockingIOError)
    return "no answer in time" if timed_out else str(error.strerror)
