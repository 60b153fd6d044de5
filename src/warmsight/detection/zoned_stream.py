"""A stream that reports only the people whom its zones let count."""

from typing import Any

from warmsight.detection.detections import Detections
from warmsight.detection.stream import FrameDetector, Observation, Stream
from warmsight.detection.zones import Zones
from warmsight.frames.reading import Frame


class ZonedStream(Stream):
    """People are tracked everywhere, so that one who steps out of a zone and back keeps their identity."""

    def __init__(self, zones: Zones, detector: FrameDetector, threshold: float | None, **settings: Any):
        super().__init__(detector, threshold, **settings)
        self.zones = zones

    def observe(self, frame: Frame) -> Observation:
        self.zones.check_fit(frame.grey.shape, frame.source)
        return super().observe(frame)

    def conclude(self, observation: Observation, found: Detections) -> Detections:
        return self.zones.keep(super().conclude(observation, found), observation.frame.grey.shape)
