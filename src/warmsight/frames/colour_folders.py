"""Telling the colour half of a two-camera data set by its name."""

import re

THERMAL_WORD = re.compile(r"(?<![a-z])(thermal|lwir|infrared|t?ir)(?![a-z])")
COLOUR_WORD = re.compile(r"(?<![a-z])(rgb|visible|vis?|colou?r)(?![a-z])")


def colour_counterparts(names: list[str]) -> set[str]:
    """Such as `visible` beside `infrared`, or `images_rgb_val` beside `images_thermal_val`."""
    colour = [name for name in names if COLOUR_WORD.search(name.lower())]
    thermal = {THERMAL_WORD.sub("/", name.lower()) for name in names} if colour else set()
    return {name for name in colour if COLOUR_WORD.sub("/", name.lower()) in thermal}
