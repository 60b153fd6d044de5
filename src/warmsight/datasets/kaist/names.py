"""What a KAIST frame's name, such as set06/V000/I00019, tells: split, time of day and test index."""

import re
from itertools import accumulate

FORMAT = "kaist"
NIGHT_SETS = ("03", "04", "05", "09", "10", "11")
TEST_STEP = 20
# How many frames of each video are in the official test list: numbers 19, 39, and so on.
_TEST_COUNTS = {
    "set06": (76, 134, 84, 214, 140),
    "set07": (127, 200, 79),
    "set08": (128, 148, 125),
    "set09": (175,),
    "set10": (235, 209),
    "set11": (101, 77),
}
_COUNTS = {f"{key}/V{video:03}": n for key, counts in _TEST_COUNTS.items() for video, n in enumerate(counts)}
TEST_FRAMES = sum(_COUNTS.values())
_FIRST_IDS = dict(zip(_COUNTS, accumulate(_COUNTS.values(), initial=0), strict=False))
_NAME = re.compile(r"set(\d\d)[\\/_]V(\d{3})[\\/_](?:lwir[\\/_])?I(\d{5})(?!\d)", re.IGNORECASE)


def frame_name(text: str) -> str | None:
    """set06/V000/I00019 from any of its spellings."""
    match = _NAME.search(text)
    return "set{}/V{}/I{}".format(*match.groups()) if match else None


def video_of(name: str) -> str:
    """set06/V000 from set06/V000/I00019."""
    return name.rpartition("/")[0]


def frame_number(name: str) -> int:
    """19 from set06/V000/I00019."""
    return int(name.rpartition("/I")[2])


def split_of(name: str) -> str:
    return "train" if name < "set06" else "test"


def condition_of(name: str) -> str:
    return "night" if name[3:5] in NIGHT_SETS else "day"


def official_index(name: str) -> int | None:
    """A frame's place in the official test list, from 0."""
    position, rest = divmod(frame_number(name) + 1, TEST_STEP)
    listed = rest == 0 and position <= _COUNTS.get(video_of(name), 0)
    return _FIRST_IDS[video_of(name)] + position - 1 if listed else None
