"""A detector for frameworks that hand out batches of columns, such as Ray Data's `map_batches`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from warmsight.detection.detector import Detector
from warmsight.errors import WarmsightError
from warmsight.results import jsonl
from warmsight.results.frame_result import FrameResult


class BatchDetector:
    """Turns a column `path` of image or video files into the columns `path`, `lines` and `error`.

    `lines` is what `detect` prints for that file. `error` is empty unless the file was unreadable or broken.
    Further arguments go to `Detector`.
    """

    def __init__(
        self,
        model: str | Path = "default",
        threshold: float | None = None,
        threads: int = 1,
        **arguments: Any,
    ) -> None:
        self._detector, self._threshold = Detector(model, threads=threads, **arguments), threshold

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, np.ndarray]:
        rows = np.array([self._row(str(path)) for path in batch["path"]], object).reshape(-1, 3)
        return dict(zip(("path", "lines", "error"), rows.T, strict=True))

    def _row(self, path: str) -> tuple[str, str, str]:
        lines, error = [], ""
        try:
            for frame, people in self._detector.stream(path, self._threshold):
                lines += jsonl.entries(FrameResult.of(frame, people, frame.index + 1))
        except WarmsightError as problem:
            error = str(problem)
        return path, "".join(lines), error
