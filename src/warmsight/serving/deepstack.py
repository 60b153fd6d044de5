"""DeepStack's detection call, as a WSGI application."""

import hmac
import json
import time
from collections.abc import Iterable
from typing import Any

from werkzeug import Request, Response
from werkzeug.exceptions import BadRequest, HTTPException, MethodNotAllowed, NotFound, Unauthorized

from warmsight.detection.detections import Detections, check_threshold
from warmsight.detection.detector import Detector
from warmsight.errors import InputError
from warmsight.frames.prepare import Preparer
from warmsight.frames.stills import decode_image

PATH = "/v1/vision/detection"
LOWEST_DEFAULT = 0.4  # DeepStack's clients expect nothing weaker, unless they ask for it
FRIGATE_ROWS = 20  # its detector fails on a longer answer; it sends no min_confidence


class DetectionApi:
    """With a `key`, each request must carry it as its field `api_key`."""

    def __init__(self, detector: Detector, threshold: float | None = None, key: str | None = None) -> None:
        self._detector, self._key = detector, key
        default = max(detector.threshold, LOWEST_DEFAULT)
        self._threshold = default if threshold is None else check_threshold(threshold)

    def __call__(self, environment: Any, start_response: Any) -> Iterable[bytes]:
        with Request(environment) as request:
            try:
                response = Response(json.dumps(self._answer(request)))
            except HTTPException as refusal:
                answer = {"success": False, "error": refusal.description}
                response = Response(json.dumps(answer), refusal.code, refusal.get_headers())
        response.content_type = "application/json"
        return response(environment, start_response)

    def _answer(self, request: Request) -> dict[str, Any]:
        started = time.monotonic()
        self._admit(request)
        asked = request.form.get("min_confidence", "").strip()
        people = self._detect(request, _confidence(asked) if asked else self._threshold)
        listed = people if asked else people[:FRIGATE_ROWS]
        milliseconds = round(1000 * (time.monotonic() - started))
        return {
            "success": True,
            "predictions": _predictions(listed),
            "count": len(listed),
            "message": f"people found: {len(people)}, listed: {len(listed)}",
            "inferenceMs": milliseconds,
            "processMs": milliseconds,
        }

    def _admit(self, request: Request) -> None:
        if request.path.rstrip("/") != PATH:
            raise NotFound(f"the only call is POST {PATH}")
        if request.method != "POST":
            raise MethodNotAllowed(["POST"], "send a picture with POST, as the form's file `image`")
        given = request.form.get("api_key", "")
        if self._key and not hmac.compare_digest(given.encode(), self._key.encode()):
            raise Unauthorized("the field api_key is missing or wrong")

    def _detect(self, request: Request, threshold: float) -> Detections:
        if "image" not in request.files:
            raise BadRequest("send a multipart form with the picture as its file `image`")
        try:
            pixels = decode_image(request.files["image"].read(), "image")
            grey, _ = Preparer(self._detector.options, "image", quiet=True)(pixels)
            return self._detector.find(grey, threshold, is_still=False)  # a recorder cannot wait for tiles
        except InputError as error:
            raise BadRequest(str(error)) from None


def _confidence(text: str) -> float:
    try:
        return check_threshold(float(text.replace(",", ".")))
    except ValueError:
        raise BadRequest("min_confidence must be a number from 0 to 1") from None


def _predictions(people: Detections) -> list[dict[str, Any]]:
    boxes = people.xyxy.round().astype(int).tolist()
    return [
        {"label": "person", "confidence": score, "x_min": x1, "y_min": y1, "x_max": x2, "y_max": y2}
        for (x1, y1, x2, y2), score in zip(boxes, people.scores.astype(float).round(6).tolist(), strict=True)
    ]
