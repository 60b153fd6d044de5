"""IDF1 and HOTA, by TrackEval, of our tracker and of the `trackers` package's ByteTrack, on the same boxes.

python -m venv /tmp/peers && /tmp/peers/bin/pip install trackers trackeval   (they bring a second OpenCV)
python benchmarks/tracking_quality.py CLIPS --peer-python /tmp/peers/bin/python

CLIPS is a folder of NAME.mp4, each with its MOT-format truth in NAME.gt.txt.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np


def detect_and_track(clips: Path, model: str, threads: int | None) -> dict:
    """Runs in warmsight's environment. Rows are x1, y1, x2, y2, then a score or an identity."""
    from warmsight import Detector
    from warmsight.detection.stream import WEAK_SCORE
    from warmsight.detection.tracking import Tracker

    detector, sequences = Detector(model, threads=threads), {}
    for video in sorted(clips.glob("*.mp4")):
        tracker, found, tracked = Tracker(detector.threshold), [], []
        for frame, people in detector.stream(video, WEAK_SCORE):
            followed = tracker.update(people, frame.time, frame.grey)
            found.append(np.column_stack([people.xyxy, people.scores]).tolist())
            tracked.append(np.column_stack([followed.xyxy, followed.track_ids]).tolist())
        truth, rate = str(video.with_suffix(".gt.txt")), frame.index / frame.time
        sequences[video.stem] = {"found": found, "ours": tracked, "truth": truth, "rate": rate}
    return {"threshold": detector.threshold, "sequences": sequences}


def byte_track(sequence: dict, **settings: float) -> list[np.ndarray]:
    import supervision
    from trackers import ByteTrackTracker

    tracker, tracked = ByteTrackTracker(frame_rate=sequence["rate"], **settings), []
    for found in sequence["found"]:
        rows = np.reshape(found, (-1, 5))
        people = tracker.update(supervision.Detections(rows[:, :4], confidence=rows[:, 4]))
        tracked.append(np.column_stack([people.xyxy, people.tracker_id])[people.tracker_id >= 0])
    return tracked


def trackeval_input(truth_file: str, tracked: list) -> dict:
    from supervision import box_iou_batch

    table = np.loadtxt(truth_file, delimiter=",")
    table = table[table[:, 6] > 0]
    labelled = np.column_stack([table[:, 2:4], table[:, 2:4] + table[:, 4:6], table[:, 1]])
    sides = {
        "gt": [labelled[table[:, 0] == number] for number in range(1, len(tracked) + 1)],
        "tracker": [np.reshape(rows, (-1, 5)) for rows in tracked],
    }
    data = {
        "similarity_scores": [box_iou_batch(a[:, :4], b[:, :4]) for a, b in zip(*sides.values(), strict=True)]
    }
    for side, frames in sides.items():
        identities = np.unique(np.concatenate(frames)[:, 4])
        data[f"{side}_ids"] = [np.searchsorted(identities, rows[:, 4]) for rows in frames]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(identities), sum(map(len, frames))
    return data


def print_table(run: dict) -> None:
    """Runs in the peers' environment."""
    from trackeval.metrics import HOTA, Identity

    threshold, sequences = run["threshold"], run["sequences"]
    trackers = {
        "warmsight": lambda sequence: sequence["ours"],
        "ByteTrack, its defaults": byte_track,
        "ByteTrack, at the model's threshold": lambda sequence: byte_track(
            sequence, track_activation_threshold=threshold, high_conf_det_threshold=threshold
        ),
    }
    metrics = {"IDF1": Identity({"PRINT_CONFIG": False}), "HOTA": HOTA()}
    columns = [f"{name}, {clip}" for name in metrics for clip in [*sequences, "all"]]
    print("| Tracker | " + " | ".join(columns) + " |\n|---|" + "---:|" * len(columns))
    for tracker, track in trackers.items():
        inputs = {clip: trackeval_input(each["truth"], track(each)) for clip, each in sequences.items()}
        cells = []
        for name, metric in metrics.items():
            results = {clip: metric.eval_sequence(data) for clip, data in inputs.items()}
            cells += [np.mean(each[name]) for each in [*results.values(), metric.combine_sequences(results)]]
        print(f"| {tracker} | " + " | ".join(f"{100 * cell:.1f}" for cell in cells) + " |")


def main() -> None:
    if sys.argv[1:] == ["--score"]:
        print_table(json.load(sys.stdin))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--model", default="default")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    run = detect_and_track(given.clips, given.model, given.threads)
    subprocess.run([given.peer_python, __file__, "--score"], input=json.dumps(run), text=True, check=True)


if __name__ == "__main__":
    main()
