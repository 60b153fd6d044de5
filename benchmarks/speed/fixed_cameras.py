"""Two 640×512 clips from CAMEL's fixed cameras: one that is mostly empty, and one that is never still."""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np

import warmsight
from warmsight.datasets.pixels import read_samples
from warmsight.frames.reading import ASSUMED_RATE
from warmsight.frames.video import read_video

SIZE = (640, 512)
PASSAGE, PAUSE = 30, 270  # frames with a person, and then without
NOISE = 2  # grey levels
GAIN_DRIFT = 0.03

Labelled = tuple[np.ndarray, np.ndarray]  # a frame, and its people's boxes


def enlarged(video: Path) -> Iterator[Labelled]:
    for sample, grey in read_samples(warmsight.load_dataset(video)):
        yield cv2.resize(grey, SIZE), sample.boxes * np.tile(np.divide(SIZE, sample.size), 2)


def busy_camera(data: Path) -> list[np.ndarray]:
    return [grey for grey, _ in islice(enlarged(data / "camel-video/val/seq07.mp4"), 200)]


def quiet_camera(data: Path, passages: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Frames and boxes. Between real passages is the clip's median; all gets noise, gain drift and H.264."""
    real = list(enlarged(data / "camel-video/val/seq02.mp4"))
    empty = np.median([grey for grey, _ in real[::20]], axis=0), np.zeros((0, 4))
    half_pause, timeline = [empty] * (PAUSE // 2), []
    for start in np.linspace(0, len(real) - PASSAGE, passages).astype(int):
        timeline += [*half_pause, *real[start : start + PASSAGE], *half_pause]
    noise = np.random.default_rng(0).normal(0, NOISE, (SIZE[1] + 101, SIZE[0] + 97))
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/quiet.mp4"
        with av.open(path, "w") as clip:
            video = clip.add_stream("libx264", ASSUMED_RATE, {"preset": "veryfast"})
            video.codec_context.width, video.codec_context.height = SIZE
            for index, (grey, _) in enumerate(timeline):
                top, left = 37 * index % 101, 53 * index % 97
                gain = 1 + GAIN_DRIFT * np.sin(index / 40)
                sensed = grey * gain + noise[top : top + SIZE[1], left : left + SIZE[0]]
                clip.mux(
                    video.encode(av.VideoFrame.from_ndarray(sensed.clip(0, 255).astype(np.uint8), "gray"))
                )
            clip.mux(video.encode())
        return [pixels for pixels, _ in read_video(path, path)], [boxes for _, boxes in timeline]
