"""Results on a video or a sequence, for labels that know their sequences."""

from collections.abc import Sequence
from pathlib import PurePath

from warmsight.datasets.dataset import Sample
from warmsight.datasets.folder import fold, name_parts
from warmsight.datasets.frame_names import name_in_sequence
from warmsight.results.result_file import FrameKey, ResultFile, VideoFrame


def name_by_sequence(file: ResultFile, samples: Sequence[Sample], rest: Sequence[Sample]) -> None:
    """Rename a video's frames, and the numbers in a file that is named after a sequence, to gate_17."""
    stems = {_stem(each.sequence) for each in (*samples, *rest) if each.sequence}
    own_stem = file.path.name.partition(".")[0]

    def renamed(key: FrameKey) -> FrameKey:
        if isinstance(key, VideoFrame):
            video = "/".join([*name_parts(key.source)[:-1], PurePath(name_parts(key.source)[-1]).stem])
            return name_in_sequence(video, key.frame) if _stem(video) in stems else key
        if isinstance(key, int) and file.format == "mot" and fold(own_stem) in stems:
            return name_in_sequence(own_stem, key - 1)
        return key

    names = {key: renamed(key) for key in file.locations}
    file.keys = [names[key] for key in file.keys]
    file.locations = {names[key]: place for key, place in file.locations.items()}
    file.sizes = {names[key]: size for key, size in file.sizes.items()}


def between_labelled_frames(names: list[str], samples: Sequence[Sample]) -> list[str]:
    """Those of `names` that lie in a video of which only some frames are labelled."""
    partly = {_stem(each.sequence) for each in samples if each.sequence and each.video and each.video.places}
    return [name for name in names if _stem(name).rpartition("_")[0] in partly]


def _stem(path: str) -> str:
    return fold(path.rpartition("/")[2])
