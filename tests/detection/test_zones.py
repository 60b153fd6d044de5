import json

import cv2
import numpy as np
import pytest

from warmsight import Detections
from warmsight.detection.zones import Zones
from warmsight.reports.drawing import IGNORED_COLOUR, ZONE_COLOUR

LEFT, RIGHT = "0,60,60,60,60,95,0,95", "60,60,127,60,127,95,60,95"


def lefts(outcome):
    frames = map(json.loads, outcome.out.splitlines())
    return [sorted(round(person["box"][0], -1) for person in frame["people"]) for frame in frames]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--zone", LEFT], [[10], [], [20]]),
        (["--zone", f"a={LEFT}", "--zone", f"b={RIGHT}"], [[10], [], [20, 80]]),
        (["--ignore", LEFT], [[], [], [80]]),
        (["--zone", LEFT, "--ignore", "25,60,35,60,35,80,25,80"], [[10], [], []]),
        (["--zone", "0,0,127,0,127,60,0,60"], [[], [], []]),  # holds all but the feet
        (["--zone", "yard = (0, 60), (60.0, 60), (60, 95), (0, 95), (0, 60)"], [[10], [], [20]]),
    ],
)
def test_people_are_where_their_feet_are(options, expected, detect):
    assert lefts(detect("frames", *options)) == expected


def test_a_zone_down_to_the_last_row_holds_someone_cut_off_by_the_frame():
    cut_off = Detections(np.array([[10.0, 50, 30, 96]]), np.array([0.9]))
    assert len(Zones.parse([LEFT], []).keep(cut_off, (96, 128))) == 1


@pytest.mark.parametrize(
    ("polygon", "cause"),
    [
        ("0,0,50,50", "not 4 numbers"),
        ("0,0,50,0,50,50,0", "not 7 numbers"),
        ("0,0,50,0,nan,50", "nan is not a number"),
        ("yard:0,0,50,0,50,50", "yard:0 is not a number"),
        ("0,0,.5,0,.5,.9", "in pixels"),
        ("0,0,50,0,0,50,50,50", "sides cross"),
        ("0,0,10,10,20,20", "one line"),
    ],
)
def test_a_bad_polygon_is_refused_with_its_cause(polygon, cause, detect):
    outcome = detect("frames", "--zone", polygon)
    assert (outcome.status, outcome.out) == (2, "")
    assert f"--zone {polygon}: " in outcome.err and cause in outcome.err


def test_a_zone_outside_the_frame_fails_that_source(detect):
    outcome = detect("gate.mp4", "--zone", "far=500,500,600,500,600,600")
    assert outcome.status == 1
    assert "gate.mp4: zone far lies outside its 128×96 pixels" in outcome.err


def test_zones_are_drawn(detect):
    detect("frames/b.png", "--zone", "10,20,40,20,40,90,10,90", "--ignore", RIGHT, "--draw", "drawn")
    drawn = cv2.imread("drawn/b.png")
    assert drawn[80, 40] == pytest.approx(ZONE_COLOUR, abs=40)
    assert drawn[80, 60] == pytest.approx(IGNORED_COLOUR, abs=40)
