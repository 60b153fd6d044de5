"""AP50 when the same frames come as other cameras would give them, with no option set.

python benchmarks/camera_robustness.py DATASET... [--split test] [--frames N] [--model M]
"""

import argparse
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import matplotlib
import numpy as np

from warmsight import Detections, Detector, load_dataset
from warmsight.boxes import area, clip
from warmsight.evaluation.scoring import score
from warmsight.frames.palettes import PALETTES, get_palette

UNLISTED_PALETTE = "Spectral_r"  # Matplotlib's
JPEG_QUALITY = 90
QUARTER = (640, 512)


class Placed(NamedTuple):
    """A changed frame in which the clean one lies at an offset, or at another scale."""

    pixels: np.ndarray
    left: int = 0
    top: int = 0
    zoom: float = 1


Change = Callable[[np.ndarray, np.random.Generator], np.ndarray | Placed]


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


def with_saturation(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Those counts, widened with the highest count over a fifth of the frame."""
    return np.pad(as_counts(grey, rng), ((0, 0), (0, grey.shape[1] // 4)), constant_values=16383)


def with_hot_wall(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Those counts, widened with an uneven surface far hotter than people over a third of the frame."""
    wall = cv2.resize(rng.normal(9000, 150, (6, 4)), (grey.shape[1] // 2, grey.shape[0]))
    return np.hstack([as_counts(grey, rng), wall.astype(np.uint16)])


def between_bars(grey: np.ndarray, _: np.random.Generator) -> Placed:
    rows = len(grey) // 6
    return Placed(compressed(np.pad(255 - grey, ((rows, rows), (0, 0)))), top=rows)


def in_white_border(grey: np.ndarray, _: np.random.Generator) -> Placed:
    width = len(grey) // 10
    return Placed(compressed(np.pad(grey, width, constant_values=255)), width, width)


def interlaced(grey: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """The odd rows lie four pixels to the right, as when the camera pans."""
    frame = grey.copy()
    frame[1::2, 4:] = grey[1::2, :-4]
    return frame


def with_crosshair(grey: np.ndarray, _: np.random.Generator) -> np.ndarray:
    centre = grey.shape[1] // 2, grey.shape[0] // 2
    return compressed(cv2.drawMarker(grey.copy(), centre, 255, cv2.MARKER_CROSS, len(grey) // 6, 2))


def with_clock(grey: np.ndarray, _: np.random.Generator) -> np.ndarray:
    size = len(grey) / 600
    place = 8, round(34 * size)
    return compressed(
        cv2.putText(grey.copy(), "2024-11-18 21:31:08", place, cv2.FONT_HERSHEY_SIMPLEX, size, 255, 2)
    )


def enlarged(grey: np.ndarray, _: np.random.Generator) -> Placed:
    zoom = 1080 / len(grey)
    return Placed(
        compressed(cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)), zoom=zoom
    )


def painted(grey: np.ndarray, _: np.random.Generator, palette: str, overlay: bool = False) -> np.ndarray:
    if palette == UNLISTED_PALETTE:
        colours = matplotlib.colormaps[palette](np.arange(256), bytes=True)[:, 2::-1]
    else:
        colours = get_palette(palette).colours
    picture = colours[grey]
    if overlay:
        bar = picture[20:-20, -14:-4]
        bar[:] = colours[np.linspace(255, 0, len(bar)).astype(int), None]
        cv2.putText(picture, "LOGO 36.6 C", (6, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 2)
    return picture


def compressed(picture: np.ndarray) -> np.ndarray:
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED)


CHANGES: dict[str, Change] = {
    "Clean": lambda grey, _: grey,
    "14-bit counts, dead pixels": as_counts,
    "Counts, bytes swapped": lambda grey, rng: as_counts(grey, rng).byteswap(),
    "Counts, a fire and telemetry rows": with_fire,
    "Counts, a cold sky": with_cold_sky,
    "Counts, two fifths masked with zeros": with_zeros,
    "Counts, a fifth saturated": with_saturation,
    "Counts, a third a hot wall": with_hot_wall,
    "Black-hot": lambda grey, _: 255 - grey,
    "Black-hot between bars": between_bars,
    "White border": in_white_border,
    "Interlaced": interlaced,
    "Crosshair": with_crosshair,
    "Clock": with_clock,
    "Enlarged to 1080 rows": enlarged,
    **{f"`{name}` as JPEG": partial(painted, palette=name) for name in PALETTES},
    "An unlisted palette as JPEG": partial(painted, palette=UNLISTED_PALETTE),
    "`ironbow` as JPEG, logo and scale bar": partial(painted, palette="ironbow", overlay=True),
    "`jet` as JPEG, logo and scale bar": partial(painted, palette="jet", overlay=True),
}


def find_in_changed(detector: Detector, frames: list[np.ndarray], change: Change) -> list[Detections]:
    rng, found = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        jpeg = Path(folder, "frame.jpg")
        for grey in frames:
            changed = change(grey, rng)
            pixels, left, top, zoom = changed if isinstance(changed, Placed) else Placed(changed)
            if pixels.ndim == 3:
                cv2.imwrite(str(jpeg), pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
            people = detector(jpeg if pixels.ndim == 3 else pixels, 0.01)
            found.append(Detections((people.xyxy - (left, top) * 2) / zoom, people.scores))
    return found


def find_in_fours(detector: Detector, frames: list[np.ndarray]) -> list[Detections]:
    """Each frame is a quarter of a 1280×1024 one, and gets the boxes that lie mostly in it."""
    found = []
    for start in range(0, len(frames), 4):
        four = [frames[(start + index) % len(frames)] for index in range(4)]
        quarters = [cv2.resize(grey, QUARTER) for grey in four]
        people = detector(np.block([quarters[:2], quarters[2:]]), 0.01)
        for index, grey in enumerate(four):
            boxes = people.xyxy - np.tile(np.multiply(QUARTER, (index % 2, index // 2)), 2)
            inside = area(clip(boxes, *QUARTER)) > area(boxes) / 2
            scale = np.tile(np.divide(grey.shape[::-1], QUARTER), 2)
            found.append(Detections(boxes[inside] * scale, people.scores[inside]))
    return found[: len(frames)]


ROWS = {
    **{name: partial(find_in_changed, change=change) for name, change in CHANGES.items()},
    "Four frames tiled to 1280×1024": find_in_fours,
}


def ap50(detector: Detector, samples: list, row: str) -> float:
    frames = [cv2.imread(str(sample.image), cv2.IMREAD_GRAYSCALE) for sample in samples]
    return 100 * score(samples, ROWS[row](detector, frames)).ap50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--frames", type=int, help="about this many from each data set, evenly spread")
    parser.add_argument("--only", default="", help="only the rows whose name matches this, and the clean one")
    parser.add_argument("--model", default="default")
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    detector = Detector(given.model, threads=given.threads)
    datasets = [list(load_dataset(path, given.split)) for path in given.datasets]
    datasets = [each[:: max(len(each) // (given.frames or len(each)), 1)] for each in datasets]
    print("| Frames | " + " | ".join(path.name for path in given.datasets) + " |")
    print("|---|" + "---:|" * len(datasets))
    clean = None
    for name in ROWS:
        if clean and not re.search(given.only, name):
            continue
        row = [ap50(detector, samples, name) for samples in datasets]
        cells = [f"{ap:.1f}" + (f" ({ap - clean[n]:+.1f})" if clean else "") for n, ap in enumerate(row)]
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
        clean = clean or row


if __name__ == "__main__":
    main()
