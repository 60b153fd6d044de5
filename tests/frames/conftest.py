import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def scene():
    """A white-hot 160×120 frame: a cold sky, uneven ground and three warm figures."""
    rng = np.random.default_rng(0)
    picture = np.linspace(30, 110, 120)[:, None] + cv2.resize(rng.normal(0, 8, (6, 8)), (160, 120))
    for left, top, level in [(20, 50, 200), (70, 60, 230), (120, 45, 250)]:
        picture[top : top + 30, left : left + 7] = level
    frame = cv2.GaussianBlur(picture, (0, 0), 1).astype(np.uint8)
    frame.flags.writeable = False
    return frame


@pytest.fixture(scope="session")
def counts(scene):
    """The scene in a narrow band of 14-bit counts."""
    band = 7000 + 3 * scene.astype(np.uint16)
    band.flags.writeable = False
    return band


@pytest.fixture(scope="session")
def likeness():
    return lambda first, second: np.corrcoef(first.ravel(), second.ravel())[0, 1]
