"""Write made-up clips with known tracks, so that the tracker can be tuned without any test data.

python benchmarks/walking_clips.py DATA OUT [--clips 24] [--seed 0]

People cut from MSRS's training frames walk over empty training frames, in perspective. They stop, turn, go in
pairs and pass behind each other and a post. Some cameras pan or shake, and some freeze as a shutter does.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from warmsight import load_dataset
from warmsight.frames import prepare_frame
from warmsight.training.augment.crop import Crop
from warmsight.training.augment.people import Cutout, cutouts

WIDTH, HEIGHT, MARGIN, HORIZON = 336, 256, 80, 70
FRAMES, RATE = 360, 30
FOCAL_LENGTH = 400  # pixels; places on the ground are in heights of a person


@dataclass
class Walker:
    figure: Cutout
    warmth: float  # grey levels above the ground
    path: np.ndarray  # (FRAMES, 2) to the side of the camera, and away from it


def walk(start: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A path that passes `start` at some time."""
    heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.015, FRAMES).cumsum()
    heading[rng.integers(FRAMES) :] += rng.normal(0, 1.5) * (rng.random() < 0.3)
    pace = np.full(FRAMES, rng.choice([0, 0.7, 0.9, 1.6], p=[0.1, 0.4, 0.4, 0.1]) / RATE)
    pace[rng.integers(FRAMES) :][: 3 * RATE] *= rng.random() > 0.25
    steps = cv2.blur(pace[:, None] * np.column_stack([np.cos(heading), np.sin(heading)]), (1, RATE // 2))
    path = steps.cumsum(axis=0)
    return path - path[rng.integers(FRAMES)] + start


def make_walkers(figures: list[Cutout], far: float, rng: np.random.Generator) -> list[Walker]:
    walkers: list[Walker] = []
    for _ in range(rng.integers(3, 11)):
        path = walk(np.array([rng.uniform(-0.3, 0.3), 1]) * far * rng.uniform(0.4, 1), rng)
        if walkers and rng.random() < 0.3:
            path = walkers[-1].path + rng.choice([-1, 1], 2) * rng.uniform(0.3, 0.5, 2)
        warmth = rng.uniform(30, 130) * (1 if rng.random() < 0.85 else -0.6)
        walkers.append(Walker(figures[rng.integers(len(figures))], warmth, path))
    return walkers


def draw(scene: np.ndarray, walker: Walker, frame: int, camera_height: float) -> np.ndarray:
    """Gives the box, in the scene's pixels."""
    side, depth = walker.path[frame]
    tall = FOCAL_LENGTH / depth
    stride = np.linalg.norm(np.diff(walker.path[: frame + 1], axis=0), axis=1).sum() * 14
    rows, columns = walker.figure.alpha.shape
    wide = tall * columns / rows * (1 + 0.2 * np.sin(stride))
    left, top = scene.shape[1] / 2 + side * tall - wide / 2, HORIZON + (camera_height - 1) * tall
    planes = cv2.GaussianBlur(
        cv2.merge([walker.figure.alpha, walker.figure.texture]), (0, 0), 0.4 * rows / tall
    )
    matrix = np.array([[wide / columns, 0, left], [0, tall / rows, top]])
    alpha, texture = cv2.split(cv2.warpAffine(planes, matrix, scene.shape[::-1]))
    scene += alpha * (90 + walker.warmth + 0.25 * abs(walker.warmth) * texture - scene)
    return np.array([left - 1, top - 1, wide + 2, tall + 2])


def film(
    ground: np.ndarray, figures: list[Cutout], rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, list]]:
    """Each frame, and its people as rows of identity, left, top, width and height."""
    ground = cv2.resize(ground, (WIDTH + 2 * MARGIN, HEIGHT), interpolation=cv2.INTER_AREA).astype(np.float32)
    ground += 90 - ground[HORIZON:].mean()
    far = rng.choice([7, 12, 22])
    walkers, camera_height = make_walkers(figures, far, rng), far / 6
    post = rng.integers(MARGIN, WIDTH) + np.arange(rng.choice([0, 8, 25]))
    pan = np.sin(np.arange(FRAMES) / rng.uniform(25, 70)) * rng.choice([0, 0, 70])
    pan += cv2.blur(rng.normal(0, 3, (FRAMES, 1)), (1, 5))[:, 0] * (rng.random() < 0.3)
    frozen = range(start := rng.integers(RATE, FRAMES), start + rng.choice([0, 0, RATE // 2, 3 * RATE]))
    for frame in range(FRAMES):
        if frame not in frozen:
            scene, left, people = ground.copy(), MARGIN + round(pan[frame]), []
            for identity, walker in sorted(enumerate(walkers, 1), key=lambda each: -each[1].path[frame, 1]):
                if walker.path[frame, 1] > 0.3 * far:
                    box = draw(scene, walker, frame, camera_height) - (left, 0, 0, 0)
                    people += [[identity, *box]] if 0 < box[0] + box[2] / 2 < WIDTH else []
            scene[:, post] = ground[:, post]
            picture = scene[:, left : left + WIDTH] + rng.normal(0, 3, (HEIGHT, WIDTH))
        yield picture.clip(0, 255).astype(np.uint8), people


def write_clip(path: Path, frames: Iterator[tuple[np.ndarray, list]]) -> None:
    truth = []
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", RATE, {"preset": "veryfast"}, width=WIDTH, height=HEIGHT)
        for number, (picture, people) in enumerate(frames, 1):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
            truth += [[number, *person, 1] for person in people]
        video.mux(stream.encode())
    np.savetxt(path.with_suffix(".gt.txt"), truth, "%g", ",")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--clips", type=int, default=24)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    datasets = [load_dataset(given.data / name, "train") for name in ("msrs", "camel", "ltd")]
    figures = []
    for sample in filter(lambda sample: sample.read_mask, datasets[0]):
        mask, trust = sample.read_mask().astype(np.uint8), np.ones(len(sample.boxes))
        figures += cutouts(Crop(prepare_frame(sample.image), mask, sample.boxes, trust, sample.ignore))
    empty = [found for each in datasets if (found := [one for one in each if not len(one.boxes)])]
    given.out.mkdir(parents=True, exist_ok=True)
    for clip in range(given.clips):
        rng, grounds = np.random.default_rng([given.seed, clip]), empty[clip % len(empty)]
        ground = prepare_frame(grounds[rng.integers(len(grounds))].image)
        write_clip(given.out / f"walk{clip:02}.mp4", film(ground, figures, rng))


if __name__ == "__main__":
    main()
