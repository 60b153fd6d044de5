"""MOTChallenge: a text file for each sequence, with a row for each object in each frame."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from warmsight.datasets.dataset import HEAVY_OCCLUSION, NO_OCCLUSION, PARTIAL_OCCLUSION, Video
from warmsight.datasets.folder import Folder, fold
from warmsight.datasets.labels import LabelFile, LabelledFrame, Labels, Shape
from warmsight.datasets.parsing import is_heading, number, read_lines, read_names, split_fields, stated_size
from warmsight.datasets.videos import check_length, find_videos, lone_video, measure_video, video_named
from warmsight.errors import InputError
from warmsight.frames.sources import natural_order

# The benchmark's scorer neither rewards nor punishes riders, seated people, distractors and reflections.
CLASSES = dict.fromkeys(["2", "7", "8", "12"], "ignore") | {
    "1": "pedestrian",
    "3": "car",
    "4": "bicycle",
    "5": "motorbike",
    "6": "vehicle",
    "9": "occluder",
    "10": "occluder",
    "11": "occluder",
    "13": "crowd",
}
HEAVILY_OCCLUDED = 0.5  # of a person is visible, or less
_NAME = re.compile(r"(?:(.+)[._-])?gt", re.IGNORECASE)
_COLUMNS = "frame, track, x, y, width and height"


class _Row(NamedTuple):
    line: int
    frame: int  # from 1
    shape: Shape  # its label is the class number


def is_label_file(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and bool(_NAME.fullmatch(path.stem))


def read(folder: Folder, given: Path) -> Labels | None:
    """The sequences in a folder, or the one whose label file or video is `given`."""
    videos, texts = find_videos(folder), folder.with_suffix(".txt")
    files = [file for file in texts if is_label_file(file)]
    if not files:
        stems = {video.with_suffix("") for video in videos}
        files = [file for file in texts if file.with_suffix("") in stems]
    if given in texts and given not in files:
        return None
    labels, used = Labels("mot"), set()
    for file in [given] if given in files else files:
        home = file.parent.parent if fold(file.parent.name) == "gt" else file.parent
        video = _find_video(file, home, folder, videos)
        used.add(video)
        if given in videos and video != given:
            continue
        reader = partial(_read_sequence, file, home, video, folder, labels.classes)
        labels.files.append(LabelFile(file, folder.split_of(home), reader))
    if given.is_dir():
        labels.unlabelled_videos = [video for video in videos if video not in used]
    return labels if labels.files else None


def _sequence_name(file: Path) -> str | None:
    """seq from seq.gt.txt or seq.txt, and None from gt.txt."""
    match = _NAME.fullmatch(file.stem)
    return match[1] if match else file.stem


def _find_video(file: Path, home: Path, folder: Folder, videos: list[Path]) -> Path | None:
    if name := _sequence_name(file):
        return video_named(name, videos, file)
    if folder.child(home, "img1"):
        return None
    return video_named(home.name, videos, file) or lone_video(videos, home, file)


def _read_sequence(
    file: Path, home: Path, video: Path | None, folder: Folder, classes: dict[str, str]
) -> Iterator[LabelledFrame]:
    rows = list(_read_rows(file))
    names = _class_names(file, folder, rows)
    classes.update(names)
    named = _sequence_name(file)
    sequence = video.with_suffix("") if video else home / (named or "")
    images = {} if video else _find_images(sequence, folder, {row.frame for row in rows})
    count, size = measure_video(video) if video else _stated_length(sequence, folder)
    if not (images or count):
        raise InputError("found neither a video of its name nor an img1 folder; see --images", file)
    numbers = images or range(1, count + 1)

    shapes = defaultdict(list)
    for line_number, frame, shape in rows:
        if frame not in numbers:
            problem = f"there is no frame {frame}; {sequence.name} has {len(numbers)}, and MOT counts from 1"
            raise InputError(problem, file, line_number)
        if shape.label == "0" and shape.ignore:  # VisDrone's ignored regions
            shape.label = "ignore"
        elif names and shape.label not in names:
            problem = f"class {shape.label} is not one of the {len(names)} named classes, which count from 1"
            raise InputError(problem, file, line_number)
        shape.label = names.get(shape.label, shape.label)
        shapes[frame].append(shape)
    source = Video(video) if video else None
    for frame in numbers:
        image = images.get(frame)
        yield LabelledFrame(
            str(sequence / (image.name if image else f"{frame:06}")),
            image,
            None if image else size,
            shapes[frame],
            sequence=sequence,
            place=frame - 1,
            video=source,
            named_by_sequence=True,
        )


def _read_rows(file: Path) -> Iterator[_Row]:
    started = False
    for line_number, line in read_lines(file):
        try:
            if not started and is_heading(line):
                _check_heading(line)
                continue
            started = True
            yield _read_row(line_number, split_fields(line))
        except ValueError as error:
            raise InputError(str(error), file, line_number) from None


def _check_heading(line: str) -> None:
    """A title is passed over, and so is a header that keeps MOT's order."""
    words = [fold(field) for field in re.split(r"[,;\t]", line) if field.strip()]
    order = ("fr", "id|track", "x|left", "y|top", "w", "h")
    if len(words) >= len(order) and not all(map(re.search, order, words)):
        raise ValueError(f"MOT's columns must start with {_COLUMNS}")


def _read_row(line_number: int, fields: list[str]) -> _Row:
    if not 6 <= len(fields) <= 10:
        raise ValueError(f"expected {_COLUMNS}, and up to four more; found {len(fields)} values")
    frame, _, x, y, width, height, *rest = map(number, fields)
    if len(rest) == 4:  # the 2015 layout ends with a place in the world
        if rest[1] > 1 and rest[1] % 1 == 0 and {*rest[2:]} <= {0, 1, 2}:
            raise ValueError(
                f"{rest[1]:g} looks like a class, as in VisDrone, where MOT's ten columns have none; "
                "keep only the first eight, and name the classes in labels.txt"
            )
        rest = rest[:1]
    flag, label, visible = [*rest, 1.0, 1.0, 1.0][:3]
    if frame % 1:
        raise ValueError(f"the frame number {frame:g} is not a whole number")
    if flag not in (-1, 0, 1):
        raise ValueError(f"{flag:g} looks like a detector's score; labels have 1 here, or 0 to ignore a box")
    key = "1" if label == -1 else f"{label:g}"
    shape = Shape(key, (x, y, x + width, y + height), occlusion=_occlusion(visible), ignore=flag == 0)
    return _Row(line_number, int(frame), shape)


def _occlusion(visible: float) -> int:
    """From the share of a person that is visible, which is -1 where nobody knows."""
    if not 0 <= visible < 1:
        return NO_OCCLUSION
    return PARTIAL_OCCLUSION if visible > HEAVILY_OCCLUDED else HEAVY_OCCLUSION


def _class_names(file: Path, folder: Folder, rows: list[_Row]) -> dict[str, str]:
    """CVAT's list, else the benchmark's names. Numbers that the benchmark lacks stay numbers."""
    if listing := folder.child(file.parent, "labels.txt"):
        return read_names(listing, first=1)
    used = {row.shape.label for row in rows}
    return {key: CLASSES[key] for key in used | {"1"}} if used and used <= CLASSES.keys() else {}


def _find_images(sequence: Path, folder: Folder, labelled: set[int]) -> dict[int, Path]:
    """By frame number: that of their names where those count from 1 or fit every row, else their order."""
    places = {sequence, folder.child(sequence, "img1")}
    if folder.image_root != folder.root and sequence == folder.root:
        places = {folder.image_root, folder.child(folder.image_root, "img1")}
    images = [image for place in places if place for image in folder.images_by_folder.get(place, [])]
    images.sort(key=lambda image: natural_order(image.name))
    numbers = {int(image.stem): image for image in images if image.stem.isdecimal()}
    are_named = len(numbers) == len(images) and 0 not in numbers
    fit = 1 in numbers or (labelled and labelled <= numbers.keys())
    return numbers if are_named and fit else dict(enumerate(images, 1))


def _stated_length(sequence: Path, folder: Folder) -> tuple[int, tuple[int, int] | None]:
    """Frames, width and height from seqinfo.ini, with which labels can be scored on without pictures."""
    info = folder.child(sequence, "seqinfo.ini")
    pairs = (line.partition("=") for _, line in (read_lines(info) if info else ()))
    stated = {fold(key): value.strip(' "') for key, _, value in pairs}
    count = int(stated.get("seqlength", 0))
    check_length(count, info, "sequence")
    return count, stated_size(stated.get("imwidth"), stated.get("imheight"))
