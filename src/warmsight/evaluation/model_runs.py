"""Running a model over a data set's frames."""

from collections.abc import Sequence

from warmsight.datasets.checks import require_size
from warmsight.datasets.dataset import Sample
from warmsight.detection.detections import Detections
from warmsight.detection.detector import Detector
from warmsight.errors import UsageError
from warmsight.frames import frame_size
from warmsight.progress import with_progress


def run_model(detector: Detector, samples: Sequence[Sample], threshold: float) -> list[Detections]:
    """One `Detections` for each sample. A bad frame stops the job, since a partial score would mislead."""
    images = [sample.image for sample in samples if sample.image and sample.image.is_file()]
    if not images:
        raise UsageError(
            "these labels come without frames; give result files, or the frames' folder with --images"
        )
    if absent := [sample for sample in samples if not (sample.image and sample.image.is_file())]:
        first = absent[0].image or absent[0].name
        raise UsageError(f"{len(absent)} of the {len(samples)} frames are missing, such as {first}")
    for sample, image in zip(samples, images, strict=True):
        require_size(sample, frame_size(image)[::-1], "image")
    results = []
    for image in with_progress(images, "Detecting"):
        people = detector(image, threshold)
        results.append(Detections(people.xyxy, people.scores))  # without the map, which would fill memory
    return results
