"""How many of the people in labelled clips get an event, and how many events each gets.

python benchmarks/event_quality.py DATA/camel-video/val/*.mp4

Each NAME.mp4 has its MOT-format truth in NAME.gt.txt. An event belongs to the one labelled person whom its
boxes overlap most often (IoU 0.3), and to nobody if fewer than half of its boxes lie on anyone.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from warmsight import Detections, Detector
from warmsight.boxes import iou_matrix, xywh_to_xyxy
from warmsight.events.visits import Visit, Visits
from warmsight.frames.reading import Frame

STAYING = 2.0  # seconds in view
OVERLAP = 0.3
COLUMNS = ["People", "With an event", "Their events", "Events on passers-by", "Events on nobody"]


def count_events(clip: Path, tracked: Iterable[tuple[Frame, Detections]], threshold: float) -> np.ndarray:
    """The figures of `COLUMNS` for one clip."""
    lines = clip.with_suffix(".gt.txt").read_text().split()
    truth = np.array([line.split(",")[:6] for line in lines], float).reshape(-1, 6)
    visits, events = Visits(threshold), set()
    votes: dict[Visit, Counter] = defaultdict(Counter)
    for frame, people in tracked:
        events.update(visits.update(frame, people))
        labelled = truth[truth[:, 0] == frame.index + 1]
        for visit in visits.by_track.values():
            if visit.last.frame is frame:
                overlaps = iou_matrix(visit.last.box[None], xywh_to_xyxy(labelled[:, 2:]))[0]
                person = labelled[overlaps.argmax(), 1] if overlaps.max(initial=0) >= OVERLAP else None
                votes[visit][person] += 1
    rate = frame.index / frame.time
    staying = {person for person, frames in Counter(truth[:, 1]).items() if frames >= STAYING * rate}
    owners = Counter(owner_of(votes[visit]) for visit in events)
    theirs = sum(owners[person] for person in staying)
    others = len(events) - theirs - owners[None]
    return np.array([len(staying), len(staying & set(owners)), theirs, others, owners[None]])


def owner_of(votes: Counter) -> float | None:
    on_nobody = votes.pop(None, 0)
    return votes.most_common(1)[0][0] if votes.total() >= on_nobody else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--model", default="default")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    detector = Detector(given.model, threads=given.threads)
    rows = {
        clip.stem: count_events(clip, detector.stream(clip, track=True), detector.threshold)
        for clip in given.clips
    }
    print("| Clip | " + " | ".join(COLUMNS) + " |\n|---|" + "---:|" * len(COLUMNS))
    for name, row in (rows | {"All": sum(rows.values())}).items():
        print(f"| {name} | " + " | ".join(map(str, row)) + " |")


if __name__ == "__main__":
    main()
