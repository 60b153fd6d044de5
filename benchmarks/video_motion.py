"""What motion and skipping gain and cost: the tables of docs/video.md.

python benchmarks/video_motion.py DATA [accuracy] [hiding] [cost] [memory] [--model M]
"""

import argparse
import resource
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from speed.fixed_cameras import SIZE, busy_camera, quiet_camera

import warmsight
from warmsight import Dataset, Detections, Detector, Stream
from warmsight.boxes import area
from warmsight.datasets.dataset import Sample
from warmsight.evaluation.model_runs import run_model
from warmsight.results.formats import SCORING_THRESHOLD
from warmsight.saliency.motion import changed_share

# Model-labelled: a person shows in every frame of these clips, and little else is this bright.
HIDING_CLIPS, BODY_LEVEL = ("0114_1551", "0114_1611"), 110


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---|" + "---:|" * (len(titles) - 1))


def accuracy(data: Path, detector: Detector) -> None:
    print_heading("Clip", "AP50", "People found", "False alarms a frame", "Of those, on nobody")
    for split in ("val", "test"):
        dataset = warmsight.load_dataset(data / "camel-video", split)
        alone, moving = (
            run_model(detector, dataset.samples, SCORING_THRESHOLD, motion=on) for on in (False, True)
        )
        clips = np.array([sample.picture_file.stem for sample in dataset])
        for name, chosen in {
            **{clip: clips == clip for clip in clips},
            f"All of `{split}`": clips != "",
        }.items():
            rows = np.flatnonzero(chosen)
            part = replace(dataset, samples=[dataset.samples[row] for row in rows])
            before, after = (
                figures(part, [found[row] for row in rows], detector.threshold) for found in (alone, moving)
            )
            print_row(name, *map(" → ".join, zip(before, after, strict=True)))


def figures(dataset: Dataset, found: list[Detections], threshold: float) -> list[str]:
    scores = warmsight.evaluate(dataset, {"found": found}).results[0]["all"]
    on_nobody = np.count_nonzero(scores.matches.on_nobody & (scores.matches.scores >= threshold))
    return [
        f"{100 * scores.ap50:.1f}",
        f"{1 - scores.miss_rate_at(threshold):.0%}",
        f"{scores.false_alarms_at(threshold):.2f}",
        f"{on_nobody / scores.frames:.2f}",
    ]


def hiding(data: Path, detector: Detector) -> None:
    """A box is on the people if it holds a quarter of the frame's bright pixels."""
    print_heading("Clip", "Frames with a box on the people")
    for clip in HIDING_CLIPS:
        shares = []
        for motion in (False, True):
            boxed = []
            for frame, people in detector.stream(data / f"m3svd/{clip}.mp4", motion=motion):
                bodies = frame.grey > BODY_LEVEL
                held = changed_share(bodies, people.xyxy) * area(people.xyxy)
                boxed.append((held > bodies.sum() / 4).any())
            shares.append(f"{np.mean(boxed):.0%}")
        print_row(clip, " → ".join(shares))


def cost(data: Path, detector: Detector) -> None:
    print_heading("Camera", "CPU time a frame, ms", "Ratio")
    quiet, boxes = quiet_camera(data, passages=4)
    for name, frames in {"Quiet": quiet, "Busy": busy_camera(data)}.items():
        streams, seconds = [Stream(detector, motion=on) for on in (False, True)], np.zeros(2)
        for start in range(0, len(frames), 50):  # in turns, so that both meet the same machine
            for number, stream in enumerate(streams):
                started = time.process_time()
                for pixels in frames[start : start + 50]:
                    stream.push(pixels)
                seconds[number] += time.process_time() - started
        alone, moving = 1000 * seconds / len(frames)
        print_row(name, f"{alone:.1f} → {moving:.1f}", f"{moving / alone:.2f}")

    print_heading("Quiet camera", "AP50")
    nothing = np.zeros((0, 4))
    samples = [Sample(str(n), None, SIZE, each, np.zeros(len(each)), nothing) for n, each in enumerate(boxes)]
    for name, motion in {"Single frames": False, "Motion and skipping": True}.items():
        found = [
            Detections(each.xyxy, each.scores) for _, each in detector.stream(quiet, 0.05, motion=motion)
        ]
        print_row(name, figures(Dataset(data, "mot", samples), found, detector.threshold)[0])


def memory(data: Path, detector: Detector) -> None:
    print_heading("Frames", "Memory, MB")
    frames = [cv2.resize(grey, (160, 128), interpolation=cv2.INTER_AREA) for grey in quiet_camera(data, 1)[0]]
    for frame, _ in detector.stream(islice(cycle(frames), 100_000), track=True):
        if frame.index + 1 in (10_000, 50_000, 100_000):
            print_row(f"{frame.index + 1:,}", round(resident_bytes() / 1e6))


def resident_bytes() -> int:
    """On Linux. The peak would show only the making of the clip."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def main() -> None:
    tables = {table.__name__: table for table in (accuracy, hiding, cost, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds camel-video and m3svd")
    parser.add_argument("tables", nargs="*", default=list(tables), help=", ".join(tables))
    parser.add_argument("--model", default="default")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    for name in given.tables:
        tables[name](given.data, Detector(given.model, threads=1))


if __name__ == "__main__":
    main()
