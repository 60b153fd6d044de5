"""A detector's boxes on a test set, as the JSON lines that `evaluate` reads."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from warmsight.datasets import Sample
from warmsight.detection.detections import Detections
from warmsight.errors import InputError
from warmsight.files import write_atomically
from warmsight.results.frame_result import FrameResult
from warmsight.results.jsonl import json_record

FILE_NAME = "detections.jsonl"


def write_detections(folder: Path, samples: Sequence[Sample], found: Sequence[Detections]) -> None:
    """Write a line for each sample."""
    lines = []
    for number, (sample, people) in enumerate(zip(samples, found, strict=True), 1):
        index = sample.place if sample.video else 0
        result = FrameResult(str(sample.picture_file), index, number, *sample.size, people)
        lines.append(json.dumps(json_record(result)) + "\n")
    write_atomically(folder / FILE_NAME, "".join(lines))


def read_detections(folder: Path) -> list[Detections]:
    """One `Detections` for each sample, by its place in the file, as the data set may have moved."""
    path = folder / FILE_NAME
    try:
        frames = [json.loads(line)["people"] for line in path.read_bytes().splitlines()]
        rows = [[[*person["box"], person["score"]] for person in people] for people in frames]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"damaged ({error}); remove its folder to have it made again", path) from None
    tables = (np.array(people).reshape(-1, 5) for people in rows)
    return [Detections(table[:, :4], table[:, 4]) for table in tables]
