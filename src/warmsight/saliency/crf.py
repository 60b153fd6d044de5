"""The fully connected CRF of Krähenbühl and Koltun 2011, with the settings that R3Net uses.

With two labels, mean field needs only the difference between their energies, and so one filtering
for each kernel. On one grey channel the bilateral kernel fits a small dense grid, which takes the
place of the permutohedral lattice and of its compiled code.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

Kernel = Callable[[np.ndarray], np.ndarray]  # (H, W) values to their Gaussian-weighted sums

LEVELS = 256
CELLS_PER_SIGMA = 4
UNARY_SCALE = 1.05  # τ in Hou et al. 2017


@dataclass(frozen=True)
class DenseCrf:
    """Pulls a saliency map towards the frame's own edges. Both kernels are Potts kernels."""

    spatial_sigma: float = 3  # pixels
    spatial_weight: float = 3
    bilateral_sigma: float = 60  # pixels
    grey_sigma: float = 5 / 3**0.5  # R3Net's 5 levels, on each of three equal channels
    bilateral_weight: float = 5
    iterations: int = 1

    def __call__(self, grey: np.ndarray, saliency: np.ndarray) -> np.ndarray:
        """Refine an (H, W) map from 0 to 1 on its (H, W) uint8 frame; gives float32 probabilities."""
        if grey.dtype != np.uint8 or grey.ndim != 2 or grey.shape != saliency.shape:
            raise ValueError(f"need a uint8 grey frame and its map, got {grey.shape} and {saliency.shape}")
        saliency = saliency.astype(np.float32)
        evidence = unary_energy(1 - saliency) - unary_energy(saliency)
        spatial = _normalised(self._spatial, grey.shape)
        bilateral = _normalised(_BilateralGrid(grey, self.bilateral_sigma, self.grey_sigma), grey.shape)
        vote = np.tanh(evidence / 2)  # P(person) − P(background)
        for _ in range(self.iterations):
            neighbours = self.spatial_weight * spatial(vote) + self.bilateral_weight * bilateral(vote)
            vote = np.tanh((evidence + neighbours) / 2)
        return (vote + 1) / 2

    def _spatial(self, values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values, (0, 0), self.spatial_sigma, borderType=cv2.BORDER_CONSTANT)


def unary_energy(probability: np.ndarray) -> np.ndarray:
    """The cost of a label, −ln(q) / (τ · sigmoid(q)), after Hou et al. 2017."""
    return -np.log(probability + 1e-8) * (1 + np.exp(-probability)) / UNARY_SCALE


def _normalised(kernel: Kernel, shape: tuple[int, ...]) -> Kernel:
    """Symmetric normalisation, which also cancels any constant factor in the kernel."""
    factor = 1 / np.sqrt(kernel(np.ones(shape, np.float32)))
    return lambda values: factor * kernel(factor * values)


class _BilateralGrid:
    """Spreads pixels over a grid that is coarse in place and exact in grey, blurs it, and reads it back."""

    def __init__(self, grey: np.ndarray, sigma: float, grey_sigma: float) -> None:
        cell = sigma / CELLS_PER_SIGMA
        (row, down), (column, right) = (np.divmod(np.arange(side) / cell, 1) for side in grey.shape)
        self._shape = (int(row[-1]) + 2, int(column[-1]) + 2, LEVELS)
        first = (row.astype(np.intp)[:, None] * self._shape[1] + column.astype(np.intp)) * LEVELS + grey
        self._corners = [
            (first + (dy * self._shape[1] + dx) * LEVELS, np.outer(wy, wx).astype(np.float32))
            for (dy, wy), (dx, wx) in product(enumerate([1 - down, down]), enumerate([1 - right, right]))
        ]
        # Spreading and reading back each add a variance of a sixth of a cell.
        cell_sigma = (CELLS_PER_SIGMA**2 - 1 / 3) ** 0.5
        self._rows, self._columns, self._levels = map(
            _gaussian_matrix, self._shape, (cell_sigma, cell_sigma, grey_sigma)
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        grid = np.zeros(np.prod(self._shape), np.float32)
        for index, weight in self._corners:
            grid += np.bincount(index.ravel(), (weight * values).ravel(), len(grid))
        across = self._columns @ (grid.reshape(self._shape) @ self._levels)
        blurred = (self._rows @ across.reshape(len(self._rows), -1)).ravel()
        return np.sum([weight * blurred[index] for index, weight in self._corners], axis=0)


def _gaussian_matrix(size: int, sigma: float) -> np.ndarray:
    distance = np.abs(np.subtract.outer(np.arange(size), np.arange(size))) / sigma
    # The far tail would be denormal floats, which are very slow to multiply.
    return np.where(distance < 5, np.exp(-(distance**2) / 2), 0).astype(np.float32)
