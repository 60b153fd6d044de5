"""A stand-in for a network camera: mediamtx on loopback, fed with H.264. The tests use it too."""

import json
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import av
import numpy as np

ACCOUNT = "viewer:s3cret%40%23word"


class RtspCamera:
    """`picture(number)` gives each (H, W) uint8 frame. `sent[number]` is the clock when it left.

    With `tls`, the files of a certificate and its key, it also answers at `encrypted_address`.
    """

    def __init__(
        self,
        folder: Path,
        picture: Callable[[int], np.ndarray],
        rate: int = 25,
        tls: tuple[Path, Path] | None = None,
    ) -> None:
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            place, encrypted_place = (f"127.0.0.1:{probe.getsockname()[1]}" for probe in (one, other))
        user, password = map(unquote, ACCOUNT.split(":"))
        permissions = [{"action": "publish"}, {"action": "read"}]
        settings = {
            **dict.fromkeys(["rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"], False),
            "rtspAddress": place,
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": user, "pass": password, "permissions": permissions}],
            "paths": {"camera": {}},
            "logLevel": "error",
        }
        if tls:
            settings |= {"rtspEncryption": "optional", "rtspsAddress": encrypted_place}
            settings |= {"rtspServerCert": str(tls[0]), "rtspServerKey": str(tls[1])}
        self._settings = folder / "mediamtx.yml"
        self._settings.write_text(json.dumps(settings))
        self.address = f"rtsp://{ACCOUNT}@{place}/camera"
        self.encrypted_address = f"rtsps://{ACCOUNT}@{encrypted_place}/camera"
        self.sent: list[float] = []
        self._picture, self._rate = picture, rate

    def start(self) -> None:
        self._server = subprocess.Popen(["mediamtx", self._settings], cwd=self._settings.parent)
        self._stopping, self._publishing = threading.Event(), threading.Event()
        self._publisher = threading.Thread(target=self._keep_publishing, daemon=True)
        self._publisher.start()
        if not self._publishing.wait(30):
            self.kill()
            raise RuntimeError("mediamtx did not start")

    def kill(self) -> None:
        self._server.kill()
        self._server.wait()
        self._stopping.set()
        self._publisher.join()

    def _keep_publishing(self) -> None:
        while not self._stopping.wait(0.1):
            with suppress(av.FFmpegError):  # the server is not up yet, or was killed
                self._publish()

    def _publish(self) -> None:
        with av.open(self.address, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as output:
            options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10", "threads": "1"}
            stream = output.add_stream("libx264", rate=self._rate, options=options)
            stream.codec_context.height, stream.codec_context.width = self._picture(0).shape
            first, started = len(self.sent), time.monotonic()
            while not self._stopping.wait(started + (len(self.sent) - first) / self._rate - time.monotonic()):
                frame = av.VideoFrame.from_ndarray(self._picture(len(self.sent)), format="gray")
                frame.pts = len(self.sent) - first
                self.sent.append(time.monotonic())
                output.mux(stream.encode(frame))
                self._publishing.set()
