"""AP50 when the same frames come as other cameras would give them, with no option set.

python benchmarks/camera_robustness.py DATASET... [--split test] [--frames N] [--model M]
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from warmsight import Detections, Detector, load_dataset
from warmsight.evaluation.scoring import score
from warmsight.frames.palettes import get_palette

PALETTES = ("ironbow", "inferno", "lava", "rainbow", "jet", "spectra")
JPEG_QUALITY = 90

Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def as_counts(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A band of about 500 of the 16,384 counts, with one pixel in 500 dead or stuck at the top."""
    counts = 7000 + 2 * grey.astype(np.uint16)
    faulty = rng.random(grey.shape) < 0.002
    counts[faulty] = rng.choice([0, 16383], faulty.sum())
    return counts


def with_fire(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Those counts, with a glow at the top edge that fills the range, and two rows of telemetry."""
    counts = as_counts(grey, rng).astype(np.float32)
    rows, columns = np.ogrid[: grey.shape[0], : grey.shape[1]]
    distance = np.hypot(rows, columns - rng.uniform(0, grey.shape[1])) / (0.15 * grey.shape[0])
    counts = np.minimum(counts + 12000 * np.exp(-(distance**4)), 16383)
    counts[-2:] = rng.integers(0, 65536, (2, grey.shape[1]))
    return counts.astype(np.uint16)


def with_cold_sky(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Those counts, with the coldest quarter ten times as far below the rest, as a clear sky is."""
    below = np.maximum(np.percentile(grey, 25) - grey, 0)
    return (as_counts(grey, rng) - 18 * below).clip(0).astype(np.uint16)


def with_zeros(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Those counts, widened with zeros that fill two fifths of the frame, as a lens's mask may."""
    return np.pad(as_counts(grey, rng), ((0, 0), (0, 2 * grey.shape[1] // 3)))


def painted(grey: np.ndarray, _: np.random.Generator, palette: str, overlay: bool = False) -> np.ndarray:
    colours = get_palette(palette).colours
    picture = colours[grey]
    if overlay:
        bar = picture[20:-20, -14:-4]
        bar[:] = colours[np.linspace(255, 0, len(bar)).astype(int), None]
        cv2.putText(picture, "LOGO 36.6 C", (6, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
    return picture


CHANGES: dict[str, Change] = {
    "Clean": lambda grey, _: grey,
    "14-bit counts, dead pixels": as_counts,
    "14-bit counts, a fire and telemetry rows": with_fire,
    "14-bit counts, a cold sky": with_cold_sky,
    "14-bit counts, two fifths masked with zeros": with_zeros,
    "Black-hot": lambda grey, _: 255 - grey,
    **{f"`{name}` as JPEG": partial(painted, palette=name) for name in PALETTES},
    "`ironbow` as JPEG, logo and scale bar": partial(painted, palette="ironbow", overlay=True),
    "`jet` as JPEG, logo and scale bar": partial(painted, palette="jet", overlay=True),
}


def ap50(detector: Detector, samples: list, change: Change, folder: Path) -> float:
    rng, found = np.random.default_rng(0), []
    for sample in samples:
        frame = change(cv2.imread(str(sample.image), cv2.IMREAD_GRAYSCALE), rng)
        if frame.ndim == 3:
            cv2.imwrite(str(folder / "frame.jpg"), frame, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        people = detector(folder / "frame.jpg" if frame.ndim == 3 else frame, 0.01)
        found.append(Detections(people.xyxy, people.scores))
    return 100 * score(samples, found).ap50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--frames", type=int, help="about this many from each data set, evenly spread")
    parser.add_argument("--only", default="", help="only the rows whose name holds this, and the clean one")
    parser.add_argument("--model", default="default")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    detector = Detector(given.model, threads=given.threads)
    datasets = [list(load_dataset(path, given.split)) for path in given.datasets]
    datasets = [each[:: max(len(each) // (given.frames or len(each)), 1)] for each in datasets]
    print("| Frames | " + " | ".join(path.name for path in given.datasets) + " |")
    print("|---|" + "---:|" * len(datasets))
    clean = None
    with tempfile.TemporaryDirectory() as folder:
        for name, change in CHANGES.items():
            if clean and given.only not in name:
                continue
            row = [ap50(detector, samples, change, Path(folder)) for samples in datasets]
            cells = [f"{ap:.1f}" + (f" ({ap - clean[n]:+.1f})" if clean else "") for n, ap in enumerate(row)]
            print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
            clean = clean or row


if __name__ == "__main__":
    main()
