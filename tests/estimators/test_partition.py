import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.partition import exactly


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 99))
def test_groups_are_only_merged_or_only_split(before, after, seed):
    rng = np.random.default_rng(seed)
    labels = 3 * rng.integers(before, size=12)
    out = exactly(after, labels, rng.normal(size=(12, 2)))
    assert set(out) == set(range(after))
    assert len(set(zip(labels, out))) == max(len(set(labels)), after)


def test_merging_is_wards():
    x = np.random.default_rng(0).normal(size=(30, 3))
    expected = AgglomerativeClustering(4).fit_predict(x)
    assert adjusted_rand_score(exactly(4, np.arange(30), x), expected) == 1


def test_the_most_scattered_group_is_split():
    out = exactly(3, np.array([0, 0, 1, 1]), np.array([[0.0], [1.0], [10.0], [20.0]]))
    assert adjusted_rand_score(out, [0, 0, 1, 2]) == 1


def test_equal_points_cannot_be_split():
    with pytest.raises(InputError, match="fewer clusters"):
        exactly(2, np.zeros(3, int), np.ones((3, 2)))
