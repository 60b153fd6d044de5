"""What a user may state about the frames, in place of a guess."""

from dataclasses import dataclass

import numpy as np

from warmsight.errors import UsageError
from warmsight.frames.limits import MAX_PIXELS
from warmsight.frames.palettes import PALETTES

POLARITIES = ("auto", "white-hot", "black-hot")


@dataclass(frozen=True)
class FrameOptions:
    """Overrides for the guesses made about each frame.

    Args:
        polarity: `auto`, `white-hot` or `black-hot`. The last also stands for a reversed palette.
        palette: `auto`, a palette's name such as `ironbow`, or `none` to take the brightness.
        gain: The two raw values that become black and white. The default is automatic gain.
        size: The width and height of a headerless dump, or the mode to ask a USB camera for.

    Examples:
        >>> from warmsight.frames import prepare_frame
        >>> counts = np.array([[7000, 7400, 9000]], np.uint16)
        >>> prepare_frame(counts, FrameOptions(gain=(7000, 9000))).tolist()
        [[0, 51, 255]]
    """

    polarity: str = "auto"
    palette: str = "auto"
    gain: tuple[float, float] | None = None
    size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        for name, choices in (("polarity", POLARITIES), ("palette", ("auto", "none", *PALETTES))):
            if getattr(self, name) not in choices:
                raise UsageError(f"unknown {name} {getattr(self, name)}; choose from {', '.join(choices)}")
        for name, example in (("gain", (7000, 9000)), ("size", (640, 512))):
            if (pair := getattr(self, name)) is not None and np.shape(pair) != (2,):
                raise UsageError(f"the {name} must be two numbers, such as {example}, not {pair!r}")
        if self.gain and not 0 < self.gain[1] - self.gain[0] < float("inf"):
            raise UsageError(f"the gain needs a low value and a higher one, not {self.gain}")
        if self.size and (min(self.size) < 1 or self.size[0] * self.size[1] > MAX_PIXELS):
            raise UsageError(f"the size must be from 1 to {MAX_PIXELS:,} pixels, not {self.size}")

    @property
    def describe_a_picture(self) -> bool:
        """Whether these are about a camera's 8-bit picture, and would spoil its raw counts."""
        has_8_bit_gain = self.gain is not None and self.gain[1] <= 255
        return self.palette != "auto" or self.polarity == "black-hot" or has_8_bit_gain


AUTOMATIC = FrameOptions()
