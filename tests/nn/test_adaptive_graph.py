import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.utils import is_undirected

from pyg_hsi.errors import InputError
from pyg_hsi.nn import AdaptiveGraph


@given(size=st.integers(2, 5), patches=st.integers(1, 3), k=st.integers(1, 9), flat=st.booleans())
def test_the_graph_is_a_lazy_walk_within_each_patch(size, patches, k, flat):
    torch.manual_seed(size + k)
    nodes = size * size
    pos = torch.cartesian_prod(torch.arange(size), torch.arange(size)).float()
    x = torch.ones(patches * nodes, 8) if flat else torch.randn(patches * nodes, 8)
    edge_index, weight = AdaptiveGraph(8, 4, heads=2, k=k, candidates=2 * k)(x, x[:, :4], pos)
    source, target = edge_index
    assert torch.equal(source // nodes, target // nodes)
    assert is_undirected(edge_index)
    assert len(edge_index.unique(dim=1).T) == len(weight)
    assert weight[source == target].tolist() == [0.5] * len(x)
    assert_close(torch.zeros(len(x)).index_add(0, target, weight), torch.ones(len(x)))
    assert target.bincount().min() > min(k, nodes - 1)
    assert len(weight) <= len(x) * (2 * k + 1)


def test_nan_features_give_nan_weights_and_no_crash():
    pos = torch.cartesian_prod(torch.arange(3.0), torch.arange(3.0))
    _, weight = AdaptiveGraph(8, 0, heads=2, k=2, candidates=4)(
        torch.full((9, 8), torch.nan), None, pos
    )
    assert weight.isnan().any()


def test_k_cannot_exceed_the_candidates():
    with pytest.raises(InputError, match="k is 30"):
        AdaptiveGraph(8, 4, k=30)


@given(sizes=st.lists(st.integers(1, 7), min_size=1, max_size=5), seed=st.integers(0, 99))
def test_a_batch_of_unequal_graphs_in_any_order_gives_each_graphs_own_edges(sizes, seed):
    torch.manual_seed(seed)
    graph = AdaptiveGraph(8, 4, heads=2, k=2, candidates=4).double()
    batch = torch.repeat_interleave(torch.tensor(sizes))[torch.randperm(sum(sizes))]
    x, prior, pos = torch.randn(len(batch), 14, dtype=torch.float64).split([8, 4, 2], dim=1)
    expected = x.new_zeros(len(x), len(x))
    for nodes in (torch.where(batch == one)[0] for one in range(len(sizes))):
        expected[nodes[:, None], nodes] = graph(x[nodes], prior[nodes], pos[nodes], dense=True)[0]
    edge_index, weight = graph(x, prior, pos, batch)
    assert torch.equal(edge_index.flip(0), expected.nonzero().T)
    assert_close(weight, expected[expected != 0])


def test_positions_may_have_any_number_of_dimensions():
    graph, x, pos = (
        AdaptiveGraph(8, 0, heads=2, k=2, candidates=3),
        torch.randn(9, 8),
        torch.rand(9, 2),
    )
    padded = torch.cat([torch.ones(9, 1), pos], dim=1)
    assert_close(graph(x, None, padded, dense=True), graph(x, None, pos, dense=True))
