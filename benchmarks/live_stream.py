"""How far a slow consumer falls behind an RTSP stream, and whether memory grows. Needs mediamtx and Linux.

python benchmarks/live_stream.py [--frames 10000] [--rate 60] [--pause 0.1]

Lag runs from just before a frame is encoded until its people are in hand. Memory includes the sender's.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from rtsp_camera import RtspCamera

from warmsight import Detector, FrameOptions
from warmsight.frames.generated_scene import generate_scene

BITS, CELL = 20, 16


def numbered(scene: np.ndarray, number: int) -> np.ndarray:
    """The scene, panned, with the frame's number in black and white squares along its top."""
    frame = np.roll(scene, number, axis=1)
    frame[:CELL, : BITS * CELL] = np.repeat(number >> np.arange(BITS) & 1, CELL) * 255
    return frame


def number_of(grey: np.ndarray) -> int:
    return int((grey[CELL // 2, CELL // 2 : BITS * CELL : CELL] > 127) @ (1 << np.arange(BITS)))


def resident_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10_000, help="to send")
    parser.add_argument("--rate", type=int, default=60, help="frames sent each second")
    parser.add_argument(
        "--pause", type=float, default=0.1, help="seconds that the consumer spends on a frame"
    )
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()
    scene = generate_scene()[0]
    detector = Detector(threads=given.threads, options=FrameOptions(polarity="white-hot"))
    lags, memory = [], []
    with tempfile.TemporaryDirectory() as folder:
        camera = RtspCamera(Path(folder), lambda number: numbered(scene, number), given.rate)
        camera.start()
        try:
            for frame, _ in detector.stream(camera.address, track=True):
                lags.append(time.monotonic() - camera.sent[number_of(frame.grey)])
                memory.append(resident_megabytes())
                if frame.index >= given.frames:
                    break
                time.sleep(given.pause)
        finally:
            camera.kill()
    print("| Frames sent | Dropped | Median lag | Worst lag | Memory after a tenth | At the end |")
    print("|---:|---:|---:|---:|---:|---:|")
    print(
        f"| {frame.index:,} | {frame.dropped:,} | {np.median(lags):.2f} s | {max(lags):.2f} s "
        f"| {memory[len(memory) // 10]:.0f} MB | {memory[-1]:.0f} MB |"
    )


if __name__ == "__main__":
    main()
