"""Which labelled people count. Those who do not become ignore regions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from warmsight.errors import UsageError

OCCLUSION_WORDS = ("no", "partial", "heavy")


@dataclass(frozen=True)
class Protocol:
    """Which labelled people count. Limits are in pixels and include their ends, as in the KAIST kit.

    Attributes:
        name: What tables call it.
        min_height: The shortest person who counts.
        max_height: The tallest.
        occlusion: The levels that count, of 0 (none), 1 (partial) and 2 (heavy); None is any.
        border: How far inside the frame a person must lie; None also counts those who overhang it.
    """

    name: str
    min_height: float = 0
    max_height: float = math.inf
    occlusion: tuple[int, ...] | None = None
    border: float | None = 5

    def counts(self, boxes: np.ndarray, occlusion: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """(N,) bool for (N, 4) people, given their (N,) occlusion and their frames' (N, 2) sizes."""
        # Labels stored as fractions of the frame come back as 54.9998 px for 55.
        heights = np.round(boxes[:, 3] - boxes[:, 1], 2)
        boxes = np.round(boxes, 2)
        counted = (heights >= self.min_height) & (heights <= self.max_height)
        if self.occlusion is not None:
            counted &= np.isin(occlusion, self.occlusion)
        if self.border is not None:
            counted &= ((boxes[:, :2] >= self.border) & (boxes[:, 2:] <= sizes - self.border)).all(axis=1)
        return counted

    @property
    def description(self) -> str:
        """Who counts, in words."""
        limits = []
        if self.max_height < math.inf:
            limits.append(f"{self.min_height:g} to {self.max_height:g} px tall")
        elif self.min_height:
            limits.append(f"at least {self.min_height:g} px tall")
        if self.occlusion is not None:
            limits.append(f"with {' or '.join(OCCLUSION_WORDS[level] for level in self.occlusion)} occlusion")
        if self.border is not None:
            limits.append(f"{self.border:g} px or more inside the frame")
        return f"people {', '.join(limits)}" if limits else "every labelled person"


PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("reasonable", min_height=55, occlusion=(0, 1)),
        Protocol("reasonable-50", min_height=50, occlusion=(0, 1)),
        Protocol("near", min_height=115, occlusion=(0,)),
        Protocol("medium", min_height=45, max_height=115, occlusion=(0,)),
        Protocol("far", max_height=45, occlusion=(0,)),
        Protocol("no-occlusion", occlusion=(0,)),
        Protocol("partial-occlusion", occlusion=(1,)),
        Protocol("heavy-occlusion", occlusion=(2,)),
        Protocol("all", border=None),
    )
}


def choose_protocol(protocol: str | Protocol, min_height: float | None = None) -> Protocol:
    """Look a protocol up by name. `min_height` replaces its own, and then shows in its name."""
    if isinstance(protocol, str):
        if protocol.lower() not in PROTOCOLS:
            raise UsageError(f"there is no protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}")
        protocol = PROTOCOLS[protocol.lower()]
    if min_height is None or min_height == protocol.min_height:
        return protocol
    if not (math.isfinite(min_height) and 0 <= min_height <= protocol.max_height):
        raise UsageError(f"a minimum height of {min_height:g} px does not fit the protocol {protocol.name}")
    return replace(protocol, name=f"{protocol.name}, from {min_height:g} px", min_height=min_height)
