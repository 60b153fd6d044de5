"""Running a model over a data set's frames."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from warmsight.datasets.checks import check_pictures, require_size
from warmsight.datasets.dataset import Sample
from warmsight.datasets.pixels import has_picture, read_sequence, sequences
from warmsight.detection.detections import Detections
from warmsight.detection.detector import Detector
from warmsight.detection.stream import Stream
from warmsight.errors import UsageError
from warmsight.frames.options import AUTOMATIC
from warmsight.progress import with_progress


def run_model(
    detector: Detector,
    samples: Sequence[Sample],
    threshold: float,
    on_frame: Callable[[np.ndarray], object] = lambda grey: None,
    motion: bool = False,
) -> list[Detections]:
    """One `Detections` for each sample. A bad frame stops the job, since a partial score would mislead.

    `on_frame` is shown each sample's prepared frame. With `motion`, video is judged as `detect` judges it.
    """
    _require_pictures(samples)
    stated = [
        replace(each, options=detector.options) if each.options == AUTOMATIC else each for each in samples
    ]
    runs = (_run_sequence(detector, sequence, threshold, motion) for sequence in sequences(stated))
    found = {}
    for sample, grey, people in with_progress(chain.from_iterable(runs), "Detecting", len(samples)):
        require_size(sample, grey.shape, "image")
        on_frame(grey)
        found[sample] = Detections(people.xyxy, people.scores)  # without the map, which would fill memory
    return [found[sample] for sample in stated]


def _run_sequence(
    detector: Detector, sequence: list[Sample], threshold: float, motion: bool
) -> Iterator[tuple[Sample, np.ndarray, Detections]]:
    stream = Stream(detector, threshold, motion=motion and _is_unbroken(sequence))
    for frame, sample in read_sequence(sequence):
        if sample:
            yield sample, frame.grey, stream.detect(frame)
        else:
            stream.pass_over(frame)


def _is_unbroken(sequence: list[Sample]) -> bool:
    """A video, or images with no gap between them. Frames picked from a recording are judged alone."""
    steps = {after.place - before.place for before, after in pairwise(sequence)}
    return sequence[0].video is not None or steps == {1}


def _require_pictures(samples: Sequence[Sample]) -> None:
    absent = [sample for sample in samples if not has_picture(sample)]
    if len(absent) == len(samples):
        raise UsageError(
            "these labels come without frames; give result files, or the frames' folder with --images"
        )
    if absent:
        first = absent[0].picture_file or absent[0].name
        raise UsageError(f"{len(absent)} of the {len(samples)} frames are missing, such as {first}")
    for sample in samples:
        if sample.image:
            check_pictures([sample], decode=False)
