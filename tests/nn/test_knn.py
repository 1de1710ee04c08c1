from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from pyg_hsi.nn import knn, knn_graph


def tree_knn(x, y, k, batch_x, batch_y):
    """What torch_cluster.knn gives: queries in the first row, nearest first."""
    pairs = []
    for query, point in enumerate(y):
        nodes = (batch_x == batch_y[query]).nonzero()[:, 0]
        _, found = KDTree(x[nodes]).query(point, range(1, min(k, len(nodes)) + 1))
        pairs += [(query, int(nodes[index])) for index in found]
    return torch.tensor(pairs).t()


@pytest.fixture(scope="module", params=["plain", "in blocks", "stand-in", "torch-cluster"])
def back_end(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "torch-cluster":
            pytest.importorskip("torch_cluster")
        else:
            stand_in = SimpleNamespace(knn=tree_knn) if request.param == "stand-in" else None
            patch.setattr(knn, "torch_cluster", stand_in)
        if request.param == "in blocks":
            patch.setattr(knn, "_BLOCK", 16)
        yield


@given(st.lists(st.integers(0, 9), max_size=5), st.integers(1, 6), st.booleans())
def test_edges_equal_a_brute_force_search(back_end, sizes, k, loop):
    batch = torch.repeat_interleave(torch.tensor(sizes, dtype=torch.long))
    x = 5000 + torch.randn(len(batch), 3, generator=torch.Generator().manual_seed(k))
    expected = []
    for target in range(len(x)):
        others = [n for n in range(len(x)) if batch[n] == batch[target] and (loop or n != target)]
        others.sort(key=lambda node: (x[node].double() - x[target]).norm())
        expected += [[source, target] for source in others[:k]]
    assert knn_graph(x, k, batch, loop).t().tolist() == expected


def test_equal_points_get_exactly_k_others(back_end):
    source, target = knn_graph(torch.zeros(8, 2), 3)
    assert target.bincount().tolist() == [3] * 8
    assert (source != target).all()


@pytest.mark.parametrize(
    ("x", "k", "batch", "message"),
    [
        ([[0.0], [1.0]], 0, [0, 0], "at least one"),
        ([[0.0], [1.0]], 1, [1, 0], "ascending"),
        ([[0.0], [float("nan")]], 1, [0, 0], "NaN"),
    ],
)
def test_bad_input_is_refused(x, k, batch, message):
    with pytest.raises(ValueError, match=message):
        knn_graph(torch.tensor(x), k, torch.tensor(batch))
