"""Tables of more than 256 entries, applied to a whole frame."""

import numpy as np

STRIP = 1 << 14  # pixels


def look_up(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`table[indices]` for (H, W) indices; those past the end take the last entry."""
    values = np.empty(indices.shape, table.dtype)
    rows = STRIP // indices.shape[1] + 1
    # NumPy widens indices to 64 bits, and fresh memory for a whole frame of those costs more than the work.
    for top in range(0, len(indices), rows):
        table.take(indices[top : top + rows], out=values[top : top + rows], mode="clip")
    return values
