"""From tracked boxes to visits: one for each time that a person comes into view.

The constants are tuned on CAMEL's training and validation clips, by benchmarks/event_quality.py.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warmsight.boxes import area, intersection
from warmsight.detection.detections import Detections
from warmsight.detection.zones import EVERYWHERE, Zones
from warmsight.frames.reading import ASSUMED_RATE, Frame

MIN_EVIDENCE = 0.3  # seconds of clear sightings that confirm a visit
CLEAR_MARGIN = 0.25  # a box this far above the threshold is a clear sighting; one nearer to it counts less
MIN_WEIGHT = 0.15  # of a sighting at the threshold, against a clear one
DUPLICATE_OVERLAP = 0.7  # of the smaller box; one that shares more with a visitor's may be a duplicate
MIN_SIGHTINGS = 2
TIME_LAPSE_INTERVAL = 1.0  # seconds; where frames lie further apart, a second sighting may never come
MAX_TENTATIVE_AGE = 1.0  # seconds unseen after which a visit that was never confirmed is forgotten
MAX_AGE = 6.0  # seconds unseen after which a visit has ended; longer than a track is kept
REJOIN_DISTANCE = 0.4  # heights; a new track this near to where a visit was lost goes on with it
MAX_HEIGHT_RATIO = 1.6  # unless one is this much taller than the other
EDGE_MARGIN = 0.15  # heights; someone who is lost this near to the frame's edge has left


class Sighting(NamedTuple):
    frame: Frame
    box: np.ndarray
    score: float

    @property
    def time(self) -> float:
        return seconds_of(self.frame)


@dataclass(eq=False)
class Visit:
    first: Sighting
    best: Sighting
    last: Sighting
    zones: dict[str, None]  # in the order of entering
    strong_sightings: int = 0
    evidence: float = 0.0  # in seconds of clear sightings
    is_confirmed: bool = False
    has_ended: bool = False


class Visits:
    """The visits of one video or camera. Each method gives those that it confirmed or ended."""

    def __init__(self, threshold: float, zones: Zones = EVERYWHERE) -> None:
        self.by_track: dict[int, Visit] = {}  # those under way, confirmed or not
        self._threshold, self._zones = threshold, zones
        self._time: float | None = None
        self._interval = 0.0  # before the last frame

    def update(self, frame: Frame, people: Detections) -> Iterator[Visit]:
        """Take the tracked people of the next frame."""
        time = seconds_of(frame)
        interval = 0.0 if self._time is None else abs(time - self._time)
        # A camera's frames also lie far apart after one stall, such as the model's first run.
        steady_interval = min(interval, self._interval) if frame.clock else interval
        self._time, self._interval = time, interval
        tracks = [] if people.track_ids is None else people.track_ids.tolist()
        if frame.index == 1 and interval >= TIME_LAPSE_INTERVAL:
            yield from self.confirm_all()  # only now is the first frame known to be of a time lapse
        for track, box, score in zip(tracks, people.xyxy, people.scores.tolist(), strict=True):
            self._see(track, Sighting(frame, box, score))
        for track in tracks:
            visit = self.by_track.get(track)
            if visit is None or visit.is_confirmed:
                continue
            self._add_evidence(visit, interval)
            if _has_enough_evidence(visit, steady_interval) and not self._resumes_lost_visit(track):
                visit.is_confirmed = True
                yield visit
        for track, visit in list(self.by_track.items()):
            max_age = MAX_AGE if visit.is_confirmed else MAX_TENTATIVE_AGE
            if abs(time - visit.last.time) > max_age:
                yield from self._end(track)

    def confirm_all(self) -> Iterator[Visit]:
        """Where nobody can be seen for long enough, as in a single picture or a short burst."""
        for visit in self.by_track.values():
            if not visit.is_confirmed:
                visit.is_confirmed = True
                yield visit

    def end_all(self) -> Iterator[Visit]:
        self._time = None
        for track in list(self.by_track):
            yield from self._end(track)

    def _see(self, track: int, sighting: Sighting) -> None:
        if track not in self.by_track:
            if sighting.score < self._threshold:
                return
            self.by_track[track] = Visit(sighting, sighting, sighting, {})
        visit = self.by_track[track]
        visit.last = sighting
        visit.best = max(visit.best, sighting, key=_score)
        visit.zones |= dict.fromkeys(self._zones.names_at(sighting.box, sighting.frame.grey.shape))

    def _add_evidence(self, visit: Visit, interval: float) -> None:
        """Add the newest sighting to the evidence for a visit."""
        sighting = visit.last
        margin = sighting.score - self._threshold
        visitors = (each.last for each in self.by_track.values() if each.is_confirmed)
        if margin >= 0 and not any(_overlap(sighting, other) for other in visitors):
            visit.strong_sightings += 1
            visit.evidence += interval * min(max(margin / CLEAR_MARGIN, MIN_WEIGHT), 1)

    def _resumes_lost_visit(self, track: int) -> bool:
        """Join the new track to the nearest visit that it could go on with, if there is one."""
        new = self.by_track[track]
        distances = {
            old_track: _distance(old.last, new.first)
            for old_track, old in self.by_track.items()
            if old.is_confirmed and old.last.time < new.first.time
        }
        if not distances or min(distances.values()) > REJOIN_DISTANCE:
            return False
        nearest = min(distances, key=distances.__getitem__)
        old = self.by_track[track] = self.by_track.pop(nearest)
        old.last = new.last
        old.best = max(old.best, new.best, key=_score)
        old.zones |= new.zones
        return True

    def _end(self, track: int) -> Iterator[Visit]:
        visit = self.by_track.pop(track)
        visit.has_ended = True
        if visit.is_confirmed:
            yield visit


def seconds_of(frame: Frame) -> float:
    return frame.index / ASSUMED_RATE if frame.time is None else frame.time


def _score(sighting: Sighting) -> float:
    return sighting.score


def _has_enough_evidence(visit: Visit, interval: float) -> bool:
    if interval >= TIME_LAPSE_INTERVAL:
        return visit.strong_sightings > 0
    return visit.strong_sightings >= MIN_SIGHTINGS and visit.evidence >= MIN_EVIDENCE


def _overlap(one: Sighting, other: Sighting) -> bool:
    if one.frame is not other.frame:
        return False
    return bool(intersection(one.box, other.box) > DUPLICATE_OVERLAP * min(area(one.box), area(other.box)))


def _distance(lost: Sighting, found: Sighting) -> float:
    """Between two sightings, in heights; endless if they are not of one person."""
    shorter, taller = sorted(float(each.box[3] - each.box[1]) for each in (lost, found))
    if taller > MAX_HEIGHT_RATIO * shorter or _is_at_edge(lost):
        return np.inf
    step = (found.box - lost.box).reshape(2, 2).mean(axis=0)
    return float(np.hypot(*step)) / taller


def _is_at_edge(sighting: Sighting) -> bool:
    height, width = sighting.frame.grey.shape
    left, top, right, bottom = sighting.box
    return bool(min(left, top, width - right, height - bottom) < EDGE_MARGIN * (bottom - top))
