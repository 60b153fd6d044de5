"""Where a frame stands in KAIST's list of 2,252 test frames (Hwang et al. 2015)."""

import re
from itertools import accumulate

STEP = 20  # the list holds frames 19, 39, 59, ... of each test video
FRAMES_BY_SET = {
    6: [76, 134, 84, 214, 140],
    7: [127, 200, 79],
    8: [128, 148, 125],
    9: [175],
    10: [235, 209],
    11: [101, 77],
}
_COUNTS = {
    (set_, video): count for set_, counts in FRAMES_BY_SET.items() for video, count in enumerate(counts)
}
_STARTS = dict(zip(_COUNTS, accumulate(_COUNTS.values(), initial=0), strict=False))
_NAME = re.compile(
    r"set(\d\d)[/\\_]V(\d{3})[/\\_](?:lwir[/\\_])?I(\d{5})(?:_lwir)?(?:\.\w+)?$", re.IGNORECASE
)

KAIST_TEST_FRAMES = sum(_COUNTS.values())


def kaist_test_number(name: str) -> int | None:
    """The number, from 1, of a path or name such as `set06/V000/lwir/I00019.jpg`; None if it is not listed."""
    if not (found := _NAME.search(name)):
        return None
    set_, video, frame = map(int, found.groups())
    place, rest = divmod(frame + 1, STEP)
    return _STARTS[set_, video] + place if not rest and place <= _COUNTS.get((set_, video), 0) else None
