import cv2
import numpy as np
import pytest

from warmsight.errors import UsageError
from warmsight.frames.generated_scene import generate_scene
from warmsight.saliency.static import STATIC_METHODS, static_saliency

pytestmark = pytest.mark.parametrize("method", STATIC_METHODS)

PERSON = np.s_[40:70, 90:102]


def scene():
    grey = cv2.GaussianBlur(np.random.default_rng(0).normal(60, 8, (120, 160)), (0, 0), 1)
    grey[PERSON] = 200
    return grey.astype(np.uint8)


@pytest.mark.parametrize(
    "encode",
    [
        lambda grey: grey,
        lambda grey: grey.astype(np.uint16) * 3 + 7000,
        lambda grey: grey.astype(np.float32) / 255,
        lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA),
    ],
    ids=["8-bit", "16-bit", "float", "four channels"],
)
def test_a_warm_figure_stands_out(method, encode):
    saliency = static_saliency(encode(scene()), method)
    assert (saliency.shape, saliency.dtype) == ((120, 160), np.float32)
    assert 0 <= saliency.min() < saliency.max() <= 1
    assert saliency[PERSON].mean() > 3 * saliency.mean()


@pytest.mark.parametrize("flat", [np.full((48, 64), 128, np.uint8), np.full((48, 64), 7000, np.uint16)])
def test_nothing_is_salient_in_a_flat_frame(method, flat):
    assert not static_saliency(flat, method).any()


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (3, 200), (24, 32)])
def test_tiny_frames_keep_their_size(method, shape):
    saliency = static_saliency(np.random.default_rng(0).integers(0, 256, shape, np.uint8), method)
    assert saliency.shape == shape
    assert np.isfinite(saliency).all()


@pytest.mark.skipif("saliency" not in cv2.getBuildInformation(), reason="needs a contrib wheel of OpenCV")
@pytest.mark.parametrize("size", [(640, 512), (161, 117), (9, 5)])
def test_the_maps_are_those_of_opencv_contrib(method, size):
    grey = cv2.resize(generate_scene()[0], size)
    kind, tolerance = {"fine-grained": ("FineGrained", 0), "spectral-residual": ("SpectralResidual", 1e-3)}[
        method
    ]
    _, expected = getattr(cv2.saliency, f"StaticSaliency{kind}_create")().computeSaliency(grey)
    np.testing.assert_allclose(static_saliency(grey, method), expected, rtol=0, atol=tolerance)


def test_an_unknown_method_lists_the_known(method):
    with pytest.raises(UsageError, match=method):
        static_saliency(scene(), "itti")
