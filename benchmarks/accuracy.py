"""Score the shipped models on the test splits, and print the table of docs/model-card.md.

python benchmarks/accuracy.py PATH/TO/data [MODEL...]
"""

import sys
from pathlib import Path

from warmsight import Detector, load_dataset
from warmsight.evaluation.comparison import compare
from warmsight.evaluation.protocols import choose_protocol
from warmsight.evaluation.saliency_scores import score_saliency

TESTS = {
    "KAIST sample, `reasonable`": "kaist/sample",
    "CAMEL": "camel",
    "MSRS": "msrs",
    "LTD": "ltd",
    "HIT-UAV": "hit-uav",
    "Dogs and people": "dogs-people",
}


def main(data: Path, models: list[str]) -> None:
    print("| Test frames | Model | AP50 (95% interval) | Miss rate | Found | False alarms a frame |")
    print("|---|---|---|---|---|---|")
    for title, folder in TESTS.items():
        samples = list(load_dataset(data / folder, "test"))
        for model in models:
            detector = Detector(model)
            found = {model: [detector(sample.image, 0.01) for sample in samples]}
            result = compare(samples, found, "reasonable" if "kaist" in folder else "all").results[0]
            scores, (low, high) = result["all"], result.intervals["all"]["ap50"]
            alarms = (scores.matches.false_alarm[0] & (scores.matches.scores >= detector.threshold)).sum()
            ap50 = f"{100 * scores.ap50:.1f} ({100 * low:.0f} to {100 * high:.0f})"
            at_threshold = f"{1 - scores.miss_rate_at(detector.threshold):.0%} | {alarms / len(samples):.2f}"
            print(f"| {title} ({len(samples)}) | `{model}` | {ap50} | {scores.lamr:.1%} | {at_threshold} |")
            if folder == "msrs":
                tall = compare(samples, found, choose_protocol("all", 55), intervals=False).results[0]
                pairs = (
                    (people[:].saliency, each.read_mask())
                    for people, each in zip(found[model], samples, strict=True)
                )
                f_beta = score_saliency(pairs).with_people.f_beta
                print(
                    f"{model} on MSRS: people of 55 px and more, miss rate {tall['day'].lamr:.1%} by day and "
                    f"{tall['night'].lamr:.1%} by night; F-measure {f_beta:.3f}",
                    file=sys.stderr,
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["default", "fast", "fine"])
