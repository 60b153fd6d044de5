"""Saliency maps that need no training. They equal those of `cv2.saliency`, which few OpenCV wheels hold."""

import cv2
import numpy as np

from warmsight.errors import UsageError
from warmsight.frames import prepare_frame

SURROUND_RADII = (12, 24, 48, 28, 56, 112)
SPECTRUM_SIZE = (64, 64)


def _fine_grained(grey: np.ndarray) -> np.ndarray:
    """Montabone and Soto 2010: how much brighter or darker a pixel is than its surrounds of six sizes."""
    smooth = cv2.GaussianBlur(cv2.GaussianBlur(grey, (3, 3), 0), (3, 3), 0)
    sums = cv2.integral(smooth, sdepth=cv2.CV_32F)
    centre = smooth.astype(np.float32)
    brighter, darker = np.zeros((2, *grey.shape), np.int16)
    for radius in SURROUND_RADII:
        contrast = (centre - _surround_mean(sums, centre, radius)).astype(np.int16)
        brighter += contrast.clip(min=0)
        darker -= contrast.clip(max=0)
    # A sum of bytes: where it passes 255 it wraps, as OpenCV's does.
    return (_stretched(brighter) + _stretched(darker)) * np.float32(1 / 255)


def _surround_mean(sums: np.ndarray, centre: np.ndarray, radius: int) -> np.ndarray:
    """The mean of the square around each pixel, without the pixel itself, from the integral image."""
    (top, bottom), (left, right) = (
        (np.arange(1, side + 1) + np.array([[-radius], [radius]])).clip(0, side) for side in centre.shape
    )
    above, below = sums[top], sums[bottom]
    total = below.take(right, 1) + above.take(left, 1) - below.take(left, 1) - above.take(right, 1)
    pixels = np.outer(np.float32(bottom - top), np.float32(right - left))
    return (total - centre) / (pixels - 1)


def _stretched(contrast: np.ndarray) -> np.ndarray:
    share = contrast / np.float32(max(contrast.max(), 1))
    return (share.astype(np.float64) * 255).astype(np.uint8)


def _spectral_residual(grey: np.ndarray) -> np.ndarray:
    """Hou and Zhang 2007: what is left of a small copy once the smooth part of its log spectrum is gone."""
    small = cv2.resize(grey, SPECTRUM_SIZE, interpolation=cv2.INTER_LINEAR_EXACT)
    spectrum = np.fft.fft2(small)
    log_amplitude = np.log1p(np.abs(spectrum))
    residual = log_amplitude - cv2.blur(log_amplitude, (3, 3))
    left_over = np.abs(np.fft.ifft2(np.exp(residual + 1j * np.angle(spectrum))))
    energy = cv2.GaussianBlur(left_over, (5, 5), 8) ** 2
    return cv2.resize((energy / energy.max()).astype(np.float32), grey.shape[::-1])


STATIC_METHODS = {"fine-grained": _fine_grained, "spectral-residual": _spectral_residual}  # the paper's first


def static_saliency(frame: np.ndarray, method: str = "fine-grained") -> np.ndarray:
    """The (H, W) float32 map, from 0 to 1, of a frame. Anything but (H, W) uint8 is prepared first."""
    if method not in STATIC_METHODS:
        raise UsageError(f"no static saliency method {method}; choose {' or '.join(STATIC_METHODS)}")
    grey = frame if frame.ndim == 2 and frame.dtype == np.uint8 else prepare_frame(frame)
    if grey.min() == grey.max():  # spectral residual would call all of it salient
        return np.zeros(grey.shape, np.float32)
    return STATIC_METHODS[method](grey).clip(0, 1)
