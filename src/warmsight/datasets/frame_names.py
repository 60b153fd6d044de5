"""Which labelled frame a path or a name stands for, inside the chosen split or outside it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from warmsight.datasets import Dataset, Sample, load_dataset, load_evaluation_split
from warmsight.datasets.folder import fold, name_parts
from warmsight.datasets.kaist.names import frame_name
from warmsight.errors import UsageError

# Gives the data set's frames that were not chosen: those of one split, or (for None) all of them.
OtherFrames = Callable[[str | None], Sequence[Sample]]


def open_dataset(
    source: str | Path | Dataset, split: str | None, person: str | None, images: str | Path | None
) -> tuple[Dataset, OtherFrames]:
    """The frames to score, and a way to the rest, which are loaded only if a result may name them."""
    loaded = isinstance(source, Dataset)
    if not isinstance(source, Dataset):
        dataset = load_evaluation_split(source, split, person, images=images)
    elif (split, person, images) == (None, None, None):
        dataset = source
    else:
        raise UsageError("this data set is already loaded; give split, person and images to load_dataset")
    if not len(dataset):
        raise UsageError(f"{dataset.path} has no labelled frames")

    @cache
    def others(wider_split: str | None) -> list[Sample]:
        if loaded or dataset.split in (None, wider_split):
            return []
        chosen = {(sample.split, sample.name) for sample in dataset}
        wider = load_dataset(dataset.path, wider_split, person, images=images, faults=[])
        return [sample for sample in wider if (sample.split, sample.name) not in chosen]

    return dataset, others


def find_frames(
    names: Iterable[str],
    samples: Sequence[Sample],
    others: OtherFrames,
    error: Callable[[str, str], Exception],
) -> dict[str, int]:
    """Each name's position: that of the frame whose path ends most like it. Unknown names are left out.

    Positions past the last sample lie outside the split. `error` makes an exception of a problem and a name.
    """
    paths = {name: _parts(name) for name in names}
    tails = _index_tails(samples)
    # A name that fits only in part may fit a frame of another split better, as train/1.png does.
    for split in (samples[0].split, None):
        if not all(parts in tails for parts in paths.values()):
            tails = _index_tails([*samples, *others(split)])

    positions: dict[str, int] = {}
    first_names: dict[int, str] = {}
    for name, parts in paths.items():
        starts = range(1 if frame_name(name) else len(parts))  # KAIST's stems repeat in every video
        fits = next((tails[parts[start:]] for start in starts if parts[start:] in tails), [])
        fits = [fit for fit in fits if fit < len(samples)] or fits[:1]
        if len(fits) > 1:  # only the suffix may tell a.png from a.jpg
            candidates = " or ".join(samples[fit].name for fit in fits[:2])
            fits = [fit for fit in fits if fold(f"/{name}").endswith(fold(f"/{samples[fit].name}"))]
            if len(fits) != 1:
                raise error(f"{name} could be {candidates}; name its folders too", name)
        if fits:
            position = positions[name] = fits[0]
            earlier = first_names.setdefault(position, name)
            if earlier != name and position < len(samples):
                raise error(f"both {earlier} and {name} stand for the frame {samples[position].name}", name)
    return positions


def name_in_sequence(sequence: str, place: int) -> str:
    """As Ultralytics names a video's frames: gate_1 is the first."""
    return f"{sequence}_{place + 1}"


def _index_tails(samples: Sequence[Sample]) -> dict[tuple[str, ...], list[int]]:
    tails = defaultdict(list)
    for position, sample in enumerate(samples):
        spellings = [str(sample.image or sample.name)]
        if sample.sequence and not frame_name(sample.name):
            spellings.append(name_in_sequence(sample.sequence, sample.place))
        for parts in map(_parts, spellings):
            for start in range(len(parts)):
                tails[parts[start:]].append(position)
    return dict(tails)


def _parts(path: str) -> tuple[str, ...]:
    """Folders and stem; for any spelling of a KAIST frame, its set, video and frame."""
    return tuple(map(fold, name_parts(frame_name(path) or path)))
