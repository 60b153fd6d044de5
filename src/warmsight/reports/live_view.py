"""A page on this machine that shows the newest frame with its boxes, for aiming a camera."""

import html
import json
import secrets
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from warmsight.errors import UsageError
from warmsight.frames.reading import Frame
from warmsight.reports.drawing import draw_label

PAGE = Path(__file__).with_name("templates") / "live_view.html"
SMALLEST_HEIGHT = 480  # smaller frames are enlarged, so that the text can be read


class LiveView:
    """Serves on loopback only. Its address holds a secret, which keeps out other users and pages."""

    def __init__(self, source: str, port: int = 0) -> None:
        page = PAGE.read_text("utf-8").replace("{{ source }}", html.escape(source))
        self.page = page.encode(errors="replace")
        self.path = f"/{secrets.token_urlsafe(12)}/"
        self.changed = threading.Condition()
        self.newest: tuple[np.ndarray, str] | None = None
        self.size: tuple[int, ...] | None = None  # the source's width and height, which zones are drawn in
        self.closed = False
        self._clocks: deque[float] = deque(maxlen=30)
        self._shown_time = 0.0
        try:
            self._server = ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, self))
        except OSError as error:
            raise UsageError(f"cannot serve on port {port} ({error.strerror}); give another --port") from None
        self.address = f"http://127.0.0.1:{self._server.server_port}{self.path}"
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def write(self, frame: Frame, picture: np.ndarray) -> None:
        if frame.time is not None and frame.dropped is None and self._clocks:  # a file plays at its own speed
            time.sleep(min(max(self._clocks[-1] + frame.time - self._shown_time - time.monotonic(), 0), 1))
        self._shown_time = frame.time or 0
        self._clocks.append(time.monotonic())
        rate = (len(self._clocks) - 1) / max(self._clocks[-1] - self._clocks[0], 1e-9)
        status = f"{rate:.1f} frames/s" + ("" if frame.dropped is None else f", {frame.dropped} dropped")
        with self.changed:
            self.newest = picture, status
            self.size = frame.picture.shape[1::-1]
            self.changed.notify_all()

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, view: LiveView, *arguments: Any) -> None:
        self._view = view
        with suppress(OSError):  # the viewer left
            super().__init__(*arguments)

    def do_GET(self) -> None:
        if self.path == self._view.path:
            self._begin("text/html; charset=utf-8")
            self.wfile.write(self._view.page)
        elif self.path == self._view.path + "frames":
            self._begin("multipart/x-mixed-replace; boundary=frame")
            self._send_frames()
        elif self.path == self._view.path + "size":
            self._begin("application/json")
            self.wfile.write(json.dumps(self._view.size).encode())
        else:
            self.send_error(404, explain="Open the whole address that warmsight printed")

    def _begin(self, content_type: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()

    def _send_frames(self) -> None:
        view, sent = self._view, None
        self.wfile.write(b"--frame\r\n")
        while True:
            with view.changed:
                while view.newest is sent and not view.closed:
                    view.changed.wait()
                if view.closed or (sent := view.newest) is None:
                    return
            picture, status = sent
            scale = max(SMALLEST_HEIGHT / max(picture.shape[0], picture.shape[1] * 0.75), 1)
            canvas = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_LINEAR)
            draw_label(canvas, status, 0, 0, (255, 255, 255))
            jpeg = cv2.imencode(".jpg", canvas)[1].tobytes()
            self.wfile.write(b"Content-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n--frame\r\n")

    def log_message(self, format: str, *arguments: Any) -> None:
        """Requests are not worth a line on standard error."""
