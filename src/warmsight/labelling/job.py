"""The whole job: survey the sources, choose frames, label them and write the data set."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from warmsight.datasets.dataset import Dataset, Sample, Video
from warmsight.datasets.writing import FORMATS, fill_folder, new_folder
from warmsight.detection.detections import Detections
from warmsight.detection.detector import Detector
from warmsight.errors import InputError, UsageError
from warmsight.frames.options import AUTOMATIC, FrameOptions
from warmsight.frames.reading import read_frames
from warmsight.frames.sources import Source, find_sources, mirrored_paths
from warmsight.labelling.evidence import label_moment, moments
from warmsight.labelling.selection import Candidate, choose, survey
from warmsight.models.model import Model
from warmsight.progress import with_progress

log = logging.getLogger(__name__)

MOST_FRAMES = 20_000
VALIDATION_SHARE = 0.15


def label(
    sources: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    frames: int = 300,
    model: str | Path | Model = "accurate",
    format: str = "cvat",
    masks: bool = False,
    validation_share: float = VALIDATION_SHARE,
    options: FrameOptions = AUTOMATIC,
    threads: int | None = None,
) -> Dataset:
    """Label up to `frames` frames of some videos, stills or folders, and write them to the new folder `out`.

    The last `validation_share` of them become the `val` split. `masks` adds the model's outlines. If an input
    cannot be read, the rest are written, and an `InputError` at the end names it.
    """
    if not 1 <= frames <= MOST_FRAMES:
        raise UsageError(f"the number of frames must be from 1 to {MOST_FRAMES:,}, not {frames}")
    if format not in FORMATS:
        raise UsageError(f"cannot write {format!r}; the formats are {', '.join(FORMATS)}")
    given, out = [sources] if isinstance(sources, str | Path) else list(sources), Path(out)
    found = find_sources(given, options)
    if not all(source.is_file for source in found):
        raise UsageError("labelling looks ahead in time, so it needs files; record the stream first")
    detector, errors = Detector(model, threads=threads), list[str]()
    home = next((place for place in map(Path, given) if out.resolve().is_relative_to(place.resolve())), None)

    with new_folder(out, home or Path(found[0].location)) as draft:
        chosen = choose(_candidates(found, options, threads, errors), frames)
        if not chosen:
            raise InputError("\n".join(errors) or "these sources hold only blank frames")
        labelled = _label(found, chosen, detector, options, masks)
        samples = list(with_progress(labelled, "Labelling", len(chosen)))
        first_held = len(samples) - int(validation_share * len(samples))
        samples = [
            replace(sample, split="train" if place < first_held else "val")
            for place, sample in enumerate(samples)
        ]
        dataset = Dataset(out, format, samples)
        for loss in fill_folder(draft, dataset, out, format, partial(with_progress, title="Writing")):
            log.warning("%s", loss)
    people, doubtful = (sum(len(getattr(each, part)) for each in samples) for part in ("boxes", "ignore"))
    log.info(
        "%s: %d model-labelled frames, %d people, %d ignore regions", out, len(samples), people, doubtful
    )
    if errors:
        raise InputError("\n".join(errors))
    return dataset


def _candidates(
    sources: Sequence[Source], options: FrameOptions, threads: int | None, errors: list[str]
) -> list[Candidate]:
    """A source that cannot be read to its end is left out, and its error added to `errors`."""
    scout, candidates = Detector("default", threads=threads), list[Candidate]()
    for number, source in enumerate(with_progress(sources, "Choosing frames")):
        try:
            candidates += list(survey(read_frames(source, options), number, scout))
        except InputError as error:
            errors.append(str(error))
    return candidates


def _label(
    sources: Sequence[Source], chosen: list[Candidate], detector: Detector, options: FrameOptions, masks: bool
) -> Iterator[Sample]:
    indices, paths = defaultdict(set), mirrored_paths(sources)
    for candidate in chosen:
        indices[candidate.source].add(candidate.frame)
    for number, wanted in indices.items():
        source, stem = sources[number], "_".join(paths[number].with_suffix("").parts)
        video = Video(Path(source.location), frozenset(wanted))
        for moment in moments(read_frames(source, options), wanted):
            frame, (people, doubtful) = moment.frame, label_moment(moment, detector)
            yield Sample(
                name=stem if source.kind == "stills" and wanted == {0} else f"{stem}_{frame.index:06}",
                image=None,
                size=(frame.grey.shape[1], len(frame.grey)),
                boxes=people.xyxy.astype(float).round(1),
                occlusion=np.zeros(len(people), int),
                ignore=doubtful.astype(float).round(1),
                read_mask=_outlines(people) if masks else None,
                mask_is_model_labelled=masks,
                options=options,
                boxes_are_model_labelled=True,
                place=frame.index,
                video=video,
            )


def _outlines(people: Detections) -> partial[np.ndarray]:
    """The model's mask inside the people's boxes, kept at a bit a pixel."""
    if people.saliency is None:
        raise UsageError("this model makes no saliency map, so it cannot give masks")
    inside = np.zeros(people.saliency.shape, bool)
    for left, top, right, bottom in people.xyxy.round().astype(int):
        inside[top:bottom, left:right] = True
    return partial(_unpacked, np.packbits(inside & (people.saliency > 0.5), axis=1), len(inside.T))


def _unpacked(bits: np.ndarray, width: int) -> np.ndarray:
    return np.unpackbits(bits, axis=1, count=width).view(bool)
