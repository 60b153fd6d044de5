"""What is written about one frame, in any format."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from warmsight.boxes import xyxy_to_xywh

if TYPE_CHECKING:
    from warmsight.detection.detections import Detections
    from warmsight.frames.reading import Frame


class CocoIds(NamedTuple):
    """What a label file calls a frame, and the person class."""

    image: int | str
    category: int | str = 1


@dataclass(frozen=True)
class FrameResult:
    """One frame's detections, and where the frame is from."""

    source: str
    frame: int  # from 0, within its source
    number: int  # from 1, within the whole job, or within a benchmark's test list
    width: int
    height: int
    people: "Detections"
    time: float | None = None  # seconds, for video
    dropped: int | None = None  # frames of a live stream passed over so far
    ids: CocoIds | None = None
    stamps: dict[str, Any] = field(default_factory=dict)  # as `frame_stamps` gives them

    @classmethod
    def of(cls, frame: "Frame", people: "Detections", number: int, ids: CocoIds | None = None) -> Self:
        height, width = frame.grey.shape
        return cls(
            frame.source,
            frame.index,
            number,
            width,
            height,
            people,
            frame.time,
            frame.dropped,
            ids,
            frame_stamps(frame),
        )

    @property
    def seconds(self) -> float | None:
        return None if self.time is None else round(self.time, 3)

    def rows(self, as_xywh: bool = False) -> list[tuple[list[float], float, int | None]]:
        """Each person's box, score and track, rounded for writing."""
        people = self.people
        corners = people.xyxy.astype(float).round(2)
        boxes = xyxy_to_xywh(corners).round(2) if as_xywh else corners
        scores = people.scores.astype(float).round(6)
        tracks = [None] * len(people) if people.track_ids is None else people.track_ids.tolist()
        return list(zip(boxes.tolist(), scores.tolist(), tracks, strict=True))


def frame_stamps(frame: "Frame") -> dict[str, Any]:
    """Those of `clock`, `captured` and `gps` that are known, as JSON holds them."""
    captured, position = frame.capture
    stamps = {
        "clock": frame.clock and clock_text(frame.clock),
        "captured": captured and captured.isoformat(),
        "gps": position and position._asdict(),
    }
    return {key: value for key, value in stamps.items() if value}


def clock_text(clock: datetime) -> str:
    return clock.isoformat(timespec="milliseconds")
