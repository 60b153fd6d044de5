"""Turning the frames of one video or camera into lines and pictures."""

from collections.abc import Iterable
from datetime import datetime

from warmsight.detection.detections import Detections
from warmsight.detection.zones import Zones
from warmsight.events.folder import Event, EventFolder
from warmsight.events.pictures import crop_picture, frame_picture
from warmsight.events.visits import MIN_EVIDENCE, Sighting, Visit, Visits, seconds_of
from warmsight.frames.reading import Frame
from warmsight.results.frame_result import clock_text, frame_stamps


class Recorder:
    """Writes a line when a visit is confirmed, and another when it ends. `stem` starts each event's id."""

    def __init__(self, folder: EventFolder, stem: str, threshold: float, zones: Zones) -> None:
        self._folder, self._stem, self._zones = folder, stem, zones
        self._visits = Visits(threshold, zones)
        self._identities: dict[Visit, str] = {}
        self._seconds = 0.0

    @property
    def is_quiet(self) -> bool:
        return not self._visits.by_track

    def add(self, frame: Frame, people: Detections) -> None:
        self._record(self._visits.update(frame, people))
        self._seconds = seconds_of(frame)

    def finish(self, interrupted: bool = False) -> None:
        """End all visits. They are `interrupted` if the people may well have stayed."""
        if self._seconds <= MIN_EVIDENCE and not interrupted:
            self._record(self._visits.confirm_all())
        self._record(self._visits.end_all(), {"interrupted": True} if interrupted else {})

    def _record(self, visits: Iterable[Visit], remarks: Event | None = None) -> None:
        for visit in visits:
            identity = self._identities.pop(visit, None) or self._folder.new_id(self._stem)
            if not visit.has_ended:
                self._identities[visit] = identity
            event = _describe(identity, visit) | self._save_pictures(identity, visit)
            self._folder.append(event | (remarks or {}))

    def _save_pictures(self, identity: str, visit: Visit) -> Event:
        crop, whole = self._folder.pictures_of(identity)
        self._folder.save_picture(crop, crop_picture(visit.best))
        if visit.best.frame.clock or not visit.has_ended:
            return {"picture": crop.name}
        self._folder.save_picture(whole, frame_picture(visit.best, self._zones))
        return {"picture": crop.name, "frame_picture": whole.name}


class CameraRecorder(Recorder):
    """Also records when the camera is lost, and when it is back."""

    def __init__(self, folder: EventFolder, name: str, threshold: float, zones: Zones) -> None:
        super().__init__(folder, name.rpartition("://")[2], threshold, zones)
        self._name = name
        self.is_lost = False
        self.done: dict[str, int] = {}  # a live job is never resumed

    def add(self, frame: Frame, people: Detections) -> None:
        if self.is_lost:
            self.is_lost = False
            self._record_camera("camera-back")
        super().add(frame, people)

    def lose(self, reason: str) -> None:
        if not self.is_lost:
            self.is_lost = True
            self.finish(interrupted=True)
            self._record_camera("camera-lost", reason=reason)

    def end_source(self) -> None:
        self.close()

    def close(self) -> None:
        self.finish(interrupted=True)

    def _record_camera(self, kind: str, **remarks: str) -> None:
        now = clock_text(datetime.now().astimezone())
        event: Event = {"id": self._folder.new_id(self._stem), "type": kind, "source": self._name}
        event |= {"start": now, "end": now, "score": None, "zones": [], "picture": None}
        self._folder.append(event | remarks)


def _describe(identity: str, visit: Visit) -> Event:
    best = visit.best
    return {
        "id": identity,
        "type": "person",
        "source": best.frame.source,
        "start": _moment(visit.first),
        "end": _moment(visit.last) if visit.has_ended else None,
        "score": round(best.score, 3),
        "zones": list(visit.zones),
        "frame": best.frame.index,
        "box": best.box.astype(float).round(1).tolist(),
        **frame_stamps(best.frame),
    }


def _moment(sighting: Sighting) -> str | float:
    clock = sighting.frame.clock
    return clock_text(clock) if clock else round(sighting.time, 3)
