"""Telling the colour half of a two-camera data set by its name, and a drone's colour photos by theirs."""

import re

THERMAL_WORD = re.compile(r"(?<![a-z])(thermal|lwir|infrared|t?ir)(?![a-z])")
COLOUR_WORD = re.compile(r"(?<![a-z])(rgb|visible|vis?|colou?r)(?![a-z])")
DJI_FILE = re.compile(r"DJI_[\d_]+_([TWVZ])\.\w+", re.IGNORECASE)  # thermal; wide, visible or zoom


def colour_counterparts(names: list[str]) -> set[str]:
    """Such as `visible` beside `infrared`, or `images_rgb_val` beside `images_thermal_val`."""
    colour = [name for name in names if COLOUR_WORD.search(name.lower())]
    thermal = {THERMAL_WORD.sub("/", name.lower()) for name in names} if colour else set()
    return {name for name in colour if COLOUR_WORD.sub("/", name.lower()) in thermal}


def drone_colour_files(names: list[str]) -> set[str]:
    """DJI's colour files, in a folder that also holds its thermal ones. Their numbers need not match."""
    lenses = {name: match[1].upper() for name in names if (match := DJI_FILE.fullmatch(name))}
    return {name for name, lens in lenses.items() if lens != "T"} if "T" in lenses.values() else set()
