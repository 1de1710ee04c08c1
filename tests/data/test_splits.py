import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.ndimage import label
from scipy.spatial.distance import cdist

from pyg_hsi import InputError, split

SIZES = [3, 10, 47, 140]
CODES = np.repeat([1, 2, 7, 300], SIZES).reshape(10, 20)


def patchwork(seed):
    return np.kron(np.random.default_rng(seed).integers(0, 4, (6, 6)), np.ones((4, 5), int))


@pytest.mark.parametrize(
    ("spec", "counts"),
    [("random:5%", [1, 1, 2, 7]), ("random:30", [1, 5, 23, 30]), (" Random: 25 %", [1, 3, 12, 35])],
)
def test_random_counts(spec, counts):
    train, test = split(CODES, spec)
    assert train.counts().tolist() == counts
    assert_array_equal(np.asarray(train) + np.asarray(test), CODES)


def test_the_seed_decides():
    first, again, other = (split(CODES, "random:5", seed)[0].index for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first != other).any()


@given(st.integers(0, 1000), st.integers(0, 4))
def test_blocks_test_exactly_the_pixels_beyond_the_buffer(seed, buffer):
    codes = patchwork(seed)
    train, test = split(codes, "blocks:30%", seed, buffer=buffer)
    assert train.counts().tolist() == [round(0.3 * (codes == c).sum()) for c in train.classes.codes]
    distance = cdist(np.argwhere(codes), np.argwhere(train.labelled), "chebyshev").min(1)
    assert_array_equal(test.labelled[codes > 0], distance > buffer)


@given(st.integers(0, 1000))
def test_regions_stay_whole_and_every_class_trains(seed):
    codes = patchwork(seed)
    train, test = split(codes, "regions:50%", seed)
    assert train.counts().all()
    for code in train.classes.codes:
        regions, _ = label(codes == code, np.ones((3, 3)))
        assert set(regions[train.labelled]) & set(regions[test.labelled]) <= {0}


def test_scenes_stay_whole():
    train, test = split([patchwork(seed) for seed in range(4)], "scenes:50%")
    trains = [one.labelled.any() for one in train]
    assert sum(trains) == 2
    assert [not one.labelled.any() for one in test] == trains


@pytest.mark.parametrize(
    "spec", ["5%", "random:0", "random:100%", "random:0.05", "blocks:30", "x:1"]
)
def test_a_bad_split_lists_the_good_ones(spec):
    with pytest.raises(InputError, match="blocks:30%"):
        split(CODES, spec)
