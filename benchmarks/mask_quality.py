"""Score masks made from boxes against a data set's real masks, and print the table of docs/datasets.md.

python benchmarks/mask_quality.py PATH/TO/msrs [--split test] [--model default] [--only learned]
"""

import argparse
from collections import defaultdict

import cv2
import numpy as np

from warmsight.datasets import load_dataset, read_frame
from warmsight.datasets.outlines import box_window, inside_boxes
from warmsight.saliency.box_masks import frame_mask, grabcut_mask, threshold_mask
from warmsight.saliency.prompted_masks import PromptedMasks


def whole_box(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    return np.ones_like(grey[box_window(box, grey.shape)], bool)


def otsu(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    return cv2.threshold(grey[box_window(box, grey.shape)], 0, 1, cv2.THRESH_OTSU)[1] > 0


def overlap(made: np.ndarray, real: np.ndarray) -> tuple[int, int]:
    return np.count_nonzero(made & real), np.count_nonzero(made | real)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", default="default")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--only", default="", help="score only the methods whose name holds this")
    options = parser.parse_args()
    methods = {
        "The whole box (baseline)": whole_box,
        "Otsu's threshold (baseline)": otsu,
        "`grabcut`": grabcut_mask,
        "`threshold`": threshold_mask,
        "`learned`": PromptedMasks(options.model, options.threads),
    }
    methods = {name: method for name, method in methods.items() if options.only in name}
    frames, people, boxes = defaultdict(list), defaultdict(list), 0
    for sample in load_dataset(options.dataset, options.split):
        if sample.read_mask is None or sample.mask_is_model_labelled:
            continue
        grey = read_frame(sample)
        real = sample.read_mask() & inside_boxes(sample.boxes, grey.shape)
        windows = [box_window(box, grey.shape) for box in sample.boxes]
        boxes += len(windows)
        for name, method in methods.items():
            made = frame_mask(grey, sample.boxes, method)
            frames[name].append(overlap(made, real))
            people[name] += [overlap(made[window], real[window]) for window in windows if real[window].any()]

    print("| Method | Person IoU | Mean over boxes |\n|---|---|---|")
    for name in methods:
        shared, either = np.sum(frames[name], axis=0)
        print(f"| {name} | {shared / either:.3f} | {np.mean(np.divide(*np.transpose(people[name]))):.3f} |")
    print(
        f"\n{len(frames[name])} frames, {boxes} boxes, of which {len(people[name])} hold some of a real mask"
    )


if __name__ == "__main__":
    main()
