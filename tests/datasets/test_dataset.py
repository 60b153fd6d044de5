import numpy as np
import pytest

from warmsight.datasets import load_dataset


@pytest.fixture
def dataset(scene):
    return load_dataset(scene.write("coco"))


@pytest.mark.parametrize("index", [0, -1, np.int64(1)])
def test_an_index_gives_a_sample(dataset, index):
    assert dataset[index] is dataset.samples[index]


@pytest.mark.parametrize(
    ("index", "positions"),
    [
        (slice(1, None), [1, 2]),
        (slice(None, None, -2), [2, 0]),
        ([2, -3], [2, 0]),
        (np.array([True, False, True]), [0, 2]),
        ([], []),
    ],
)
def test_a_selection_gives_a_data_set(dataset, index, positions):
    part = dataset[index]
    assert list(part) == [dataset.samples[position] for position in positions]
    assert (part.path, part.format, part.category_id) == (dataset.path, "coco", 1)


@pytest.mark.parametrize("index", [3, [0, 3], [True, False]])
def test_an_index_past_the_end(dataset, index):
    with pytest.raises(IndexError):
        dataset[index]
