import numpy as np
import pytest

from warmsight.saliency.crf import DenseCrf


def mean_field(grey, saliency, crf):
    """Both labels and every pair of pixels, written from the definition."""
    places = np.indices(grey.shape).reshape(2, -1).T
    apart = ((places[:, None] - places[None]) ** 2).sum(axis=2)
    contrast = np.subtract.outer(grey.ravel().astype(float), grey.ravel()) ** 2
    kernels = {
        crf.spatial_weight: np.exp(-apart / (2 * crf.spatial_sigma**2)),
        crf.bilateral_weight: np.exp(
            -apart / (2 * crf.bilateral_sigma**2) - contrast / (2 * crf.grey_sigma**2)
        ),
    }
    pairwise = sum(w * k / np.sqrt(np.outer(k.sum(1), k.sum(1))) for w, k in kernels.items())
    prior = np.stack([1 - saliency.ravel(), saliency.ravel()], axis=1).astype(float)
    unary = -np.log(prior + 1e-8) / (1.05 / (1 + np.exp(-prior)))

    def softmax(energy):
        return np.exp(-energy) / np.exp(-energy).sum(axis=1, keepdims=True)

    belief = softmax(unary)
    for _ in range(crf.iterations):
        belief = softmax(unary + pairwise @ belief[:, ::-1])  # Potts: pay for neighbours of the other label
    return belief[:, 1].reshape(grey.shape)


def scene(seed):
    random = np.random.default_rng(seed)
    grey = random.normal(60, 4, (30, 44))
    grey[6:24, 14:22] += 120
    saliency = random.uniform(0, 0.6, grey.shape)
    saliency[4:26, 11:25] += 0.4
    return grey.astype(np.uint8), saliency.astype(np.float32)


@pytest.mark.parametrize("crf", [DenseCrf(), DenseCrf(bilateral_sigma=9), DenseCrf(iterations=3)])
@pytest.mark.parametrize("seed", [0, 1])
def test_agrees_with_brute_force_mean_field(crf, seed):
    grey, saliency = scene(seed)
    expected = mean_field(grey, saliency, crf)
    assert np.abs(expected - saliency).max() > 0.3
    np.testing.assert_allclose(crf(grey, saliency), expected, atol=0.01)


def test_a_loose_map_is_pulled_to_the_warm_shape():
    grey, saliency = scene(2)
    wrong_before = ((saliency > 0.5) != (grey > 120)).sum()
    assert ((DenseCrf()(grey, saliency) > 0.5) != (grey > 120)).sum() < wrong_before / 2


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (16, 31)])
@pytest.mark.parametrize("value", [0, 1])
def test_a_certain_map_stays_as_it_is(shape, value):
    refined = DenseCrf()(np.full(shape, 255, np.uint8), np.full(shape, value, np.float32))
    assert refined.dtype == np.float32
    np.testing.assert_allclose(refined, value, atol=1e-6)


def test_a_map_of_another_size_is_refused():
    with pytest.raises(ValueError, match="its map"):
        DenseCrf()(np.zeros((4, 4), np.uint8), np.zeros((4, 5), np.float32))
