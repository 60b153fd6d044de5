"""Laying a radiometric file's counts over its picture, which may be zoomed and shifted against them."""

import cv2
import numpy as np

THUMBNAIL_SIDE = 160
MARGIN = 12  # thumbnail pixels by which the views may be shifted
ZOOMS = np.geomspace(0.9, 8.4, 76)  # in steps of 3%, to just past a digital zoom of 8
GOOD_MATCH, MIN_MATCH = 0.6, 0.35  # correlations of the edges; unrelated views stay well below both
MIN_SIDE = 32
ANTI_ALIASING = 0.4  # the blur's sigma, in thumbnail pixels
MIN_SIGMA = 0.5  # pixels; a smaller blur changes nothing
NEIGHBOURHOOD = (11, 11)  # thumbnail pixels, against which an edge must stand out


def find_view(counts_as_grey: np.ndarray, picture: np.ndarray) -> np.ndarray | None:
    """The (2, 3) map from pixels of the counts to those of the picture; None if their views differ."""
    if min(*counts_as_grey.shape, *picture.shape[:2]) < MIN_SIDE:
        return None
    shrink = THUMBNAIL_SIDE / max(picture.shape[:2])
    size = max(round(picture.shape[1] * shrink), 1), max(round(picture.shape[0] * shrink), 1)
    wanted = _edges(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))
    cover = max(np.divide(picture.shape[:2], counts_as_grey.shape))
    sigma = ANTI_ALIASING / (cover * shrink)
    smooth = cv2.GaussianBlur(counts_as_grey, (0, 0), sigma) if sigma > MIN_SIGMA else counts_as_grey

    def match(zoom: float) -> tuple[float, float, np.ndarray]:
        canvas = size[0] + 2 * MARGIN, size[1] + 2 * MARGIN
        view = _centred(smooth.shape, canvas[::-1], zoom * cover * shrink)
        seen = _edges(warp(smooth, view, canvas))
        _, correlation, _, corner = cv2.minMaxLoc(cv2.matchTemplate(seen, wanted, cv2.TM_CCOEFF_NORMED))
        return correlation, zoom, MARGIN - np.array(corner)

    correlation, zoom, shift = match(1)
    if correlation < GOOD_MATCH:
        correlation, zoom, shift = max(map(match, [1, *ZOOMS]), key=lambda each: each[0])
    if correlation < MIN_MATCH:
        return None
    view = _centred(counts_as_grey.shape, picture.shape[:2], zoom * cover)
    view[:, 2] += shift / shrink
    return view


def warp(grey: np.ndarray, view: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.warpAffine(grey, view, size, flags=cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _centred(shape: tuple[int, ...], onto: tuple[int, ...], scale: float) -> np.ndarray:
    down, across = (np.subtract(onto, 1) - scale * np.subtract(shape, 1)) / 2
    return np.array([[scale, 0, across], [0, scale, down]])


def _edges(picture: np.ndarray) -> np.ndarray:
    """Where the picture changes more than it does nearby, which no palette or polarity alters."""
    planes = picture.astype(np.float32).reshape(*picture.shape[:2], -1)
    slopes = [cv2.Sobel(planes, cv2.CV_32F, *order).reshape(planes.shape) for order in ((1, 0), (0, 1))]
    magnitude = np.sqrt(np.square(slopes).sum(axis=(0, 3)))
    strength = np.sqrt(magnitude)  # so that a few strong edges do not decide
    return strength - cv2.blur(strength, NEIGHBOURHOOD)
