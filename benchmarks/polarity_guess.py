"""Fit the weights of the polarity guess on training frames, and check it on cameras left out of the fit.

python benchmarks/polarity_guess.py DATASET...   (white-hot data sets, one for each camera)
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from warmsight import load_dataset
from warmsight.frames import FrameOptions, prepare_frame
from warmsight.frames.polarity import MIN_LOG_ODDS, polarity_cues

FRAMES = 200
PENALTY = 0.02


def cues_of(path: Path) -> np.ndarray:
    """(frames, tone curves, cues): as recorded first, then as cameras with other gains would show it."""
    samples = load_dataset(path, "train").samples
    rows = []
    for sample in samples[:: max(len(samples) // FRAMES, 1)]:
        grey = prepare_frame(sample.image, FrameOptions(polarity="white-hot"))
        lifted = cv2.LUT(grey, (255 * np.linspace(0, 1, 256) ** 0.5).astype(np.uint8))
        rows.append([polarity_cues(each) for each in (grey, cv2.equalizeHist(grey), lifted)])
    return np.array(rows)


def fit(cameras: list[np.ndarray]) -> np.ndarray:
    """Logistic regression by Newton's method, with no bias, each camera counting the same."""
    rows = [cues.reshape(-1, cues.shape[-1]) for cues in cameras]
    cues = np.concatenate(rows)
    shares = np.concatenate([np.full(len(each), 1 / len(each) / len(rows)) for each in rows])
    weights = np.zeros(cues.shape[1])
    for _ in range(15):
        wrong = 1 / (1 + np.exp(cues @ weights))
        curvature = (cues.T * shares * wrong * (1 - wrong)) @ cues + PENALTY * np.eye(len(weights))
        weights += np.linalg.solve(curvature, cues.T @ (shares * wrong) - PENALTY * weights)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path)
    cameras = {path.name: cues_of(path) for path in parser.parse_args().datasets}
    print("| Camera left out | Frames | White-hot, inverted by mistake | Black-hot, missed |")
    print("|---|---:|---:|---:|")
    for name, cues in cameras.items():
        evidence = cues[:, 0] @ fit([each for other, each in cameras.items() if other != name])
        mistaken, missed = np.mean(evidence < -MIN_LOG_ODDS), np.mean(evidence <= MIN_LOG_ODDS)
        print(f"| {name} | {len(cues)} | {mistaken:.1%} | {missed:.1%} |")
    print("\nWeights from all cameras:", fit(list(cameras.values())).round(2).tolist())


if __name__ == "__main__":
    main()
