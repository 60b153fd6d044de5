"""Saliency maps that need no training, from OpenCV's contrib module."""

import cv2
import numpy as np

from warmsight.errors import UsageError, WarmsightError
from warmsight.frames import prepare_frame

STATIC_METHODS = {
    "fine-grained": "StaticSaliencyFineGrained",  # Montabone and Soto 2010; the paper's choice
    "spectral-residual": "StaticSaliencySpectralResidual",  # Hou and Zhang 2007
}


def static_saliency(frame: np.ndarray, method: str = "fine-grained") -> np.ndarray:
    """The (H, W) float32 map, from 0 to 1, of a frame. Anything but (H, W) uint8 is prepared first."""
    if method not in STATIC_METHODS:
        raise UsageError(f"no static saliency method {method}; choose {' or '.join(STATIC_METHODS)}")
    create = getattr(getattr(cv2, "saliency", None), f"{STATIC_METHODS[method]}_create", None)
    if create is None:
        raise WarmsightError(
            "cv2.saliency is missing, because another OpenCV wheel hides it. Uninstall opencv-python and "
            "opencv-python-headless, then run: pip install --force-reinstall opencv-contrib-python-headless"
        )
    # Fine-grained fails on 16 bits, and gives nonsense for floats and four channels.
    grey = frame if frame.ndim == 2 and frame.dtype == np.uint8 else prepare_frame(frame)
    if grey.min() == grey.max():  # spectral residual would call all of it salient
        return np.zeros(grey.shape, np.float32)
    _, saliency = create().computeSaliency(grey)
    return np.nan_to_num(saliency).clip(0, 1).reshape(grey.shape)
