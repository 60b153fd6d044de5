"""Score models on the test splits, and print the tables of docs/model-card.md.

python benchmarks/accuracy.py PATH/TO/data [MODEL...] [--set-thresholds]
"""

import argparse
from pathlib import Path

import numpy as np

from warmsight import Detections, Detector, load_dataset
from warmsight.datasets.dataset import Sample
from warmsight.evaluation.comparison import compare
from warmsight.evaluation.saliency_scores import score_saliency
from warmsight.evaluation.scoring import score
from warmsight.files import write_atomically
from warmsight.frames import frame_size
from warmsight.models.model import SHIPPED, SHIPPED_NAMES

UNSEEN = {"ward": "Ward", "seek-poses": "Seek poses", "kaist/sample": "KAIST sample", "zoo": "Zoo"}
KNOWN = {"camel": "CAMEL", "msrs": "MSRS", "ltd": "LTD", "hit-uav": "HIT-UAV"}
ON_NOBODY = 1 / 8  # boxes a frame that a threshold allows, as a mean over the unseen cameras
SCORE_BANDS = (0.3, 0.45, 0.6)  # where each starts
LYING, SEATED = 1.2, 0.6  # a label's width over its height, from which it counts as such


def test_frames(data: Path, folder: str) -> list[Sample]:
    if folder != "zoo":
        return list(load_dataset(data / folder, "test"))
    nobody, files = np.zeros((0, 4)), sorted((data / folder).glob("*.png"))
    return [Sample(file.stem, file, frame_size(file), nobody, np.zeros(0), nobody) for file in files]


def protocol_of(folder: str) -> str:
    return "reasonable" if "kaist" in folder else "all"


def choose_threshold(frames: dict[str, list[Sample]], found: dict[str, list[Detections]]) -> float:
    """Scores sink on a new camera, so the frames of known ones would set it too high."""
    scores = [score(frames[folder], found[folder], protocol_of(folder)) for folder in UNSEEN]
    steps = (step / 100 for step in range(25, 101))
    return next(step for step in steps if np.mean([each.on_nobody_at(step) for each in scores]) <= ON_NOBODY)


def row(folder: str, model: str, samples: list[Sample], found: list[Detections], threshold: float) -> str:
    result = compare(samples, {model: found}, protocol_of(folder)).results[0]
    scores, cells = result["all"], ["", "", ""]
    if scores.people:
        low, high = result.intervals["all"]["ap50"]
        ap50 = f"{100 * scores.ap50:.1f} ({100 * low:.0f} to {100 * high:.0f})"
        cells = [ap50, f"{scores.lamr:.1%}", f"{1 - scores.miss_rate_at(threshold):.0%}"]
    title = f"{(UNSEEN | KNOWN)[folder]} ({len(samples)})"
    return f"| {title} | `{model}` | {' | '.join(cells)} | {scores.on_nobody_at(threshold):.2f} |"


def found_by_shape(samples: list[Sample], found: list[Detections], threshold: float) -> str:
    """The labels do not name poses; a box's shape stands in for them."""
    matches = score(samples, found).matches
    sizes = matches.truth.people.xyxy[:, 2:] - matches.truth.people.xyxy[:, :2]
    shapes = np.digitize(sizes[:, 0] / sizes[:, 1], (SEATED, LYING))
    hits = [matches.person_scores[shapes == shape] >= threshold for shape in range(3)]
    names = ("upright", "seated or crouching", "lying")
    return ", ".join(
        f"{name} {each.mean():.0%} of {len(each)}" for name, each in zip(names, hits, strict=True)
    )


def share_on_people(samples: list[Sample], found: list[Detections], protocol: str) -> str:
    """For each band of scores, how many of its boxes lie on someone."""
    matches = score(samples, found, protocol).matches
    bands = np.digitize(matches.scores, SCORE_BANDS)
    hits = [~matches.on_nobody[bands == band] for band in range(1, len(SCORE_BANDS) + 1)]
    return " | ".join(f"{each.mean():.0%} of {len(each)}" if len(each) else "none" for each in hits)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=SHIPPED_NAMES)
    parser.add_argument("--set-thresholds", action="store_true", help="write them into the shipped models")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    frames = {folder: test_frames(options.data, folder) for folder in UNSEEN | KNOWN}

    print("| Test frames | Model | AP50 (95% interval) | Miss rate | Found | Boxes a frame on nobody |")
    for model in options.models:
        detector = Detector(model, threads=options.threads)
        found = {folder: [detector(each.image, 0.01) for each in frames[folder]] for folder in frames}
        threshold = choose_threshold(frames, found) if options.set_thresholds else detector.threshold
        if options.set_thresholds:
            manifest = detector.model.manifest.model_copy(update={"threshold": threshold})
            write_atomically(SHIPPED / f"{model}.json", manifest.model_dump_json(indent=2) + "\n")
        for folder in frames:
            print(row(folder, model, frames[folder], found[folder], threshold))

        indoors = (each["ward"] + each["seek-poses"] for each in (frames, found))
        print(f"{model}: threshold {threshold}; indoors it finds {found_by_shape(*indoors, threshold)}")
        for folder in ("ward", "seek-poses", "camel"):
            shares = share_on_people(frames[folder], found[folder], protocol_of(folder))
            print(f"{model}: on someone, from each score of {SCORE_BANDS}, {folder} | {shares}")
        maps = zip(found["msrs"], frames["msrs"], strict=True)
        f_beta = score_saliency(
            (people[:].saliency, each.read_mask()) for people, each in maps
        ).with_people.f_beta
        print(f"{model}: F-measure {f_beta:.3f} on MSRS's frames with people", flush=True)


if __name__ == "__main__":
    main()
