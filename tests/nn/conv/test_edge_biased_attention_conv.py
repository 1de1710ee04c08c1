import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import TransformerConv

from pyg_hsi.errors import InputError
from pyg_hsi.nn import EdgeBiasedAttentionConv
from tests.nn.conv.contract import NODES, AttentionContract, random_graph


class TestContract(AttentionContract):
    weighted = bipartite = True
    expected_repr = "EdgeBiasedAttentionConv(4, 6, heads=2)"
    layer_class, arguments = EdgeBiasedAttentionConv, (4, 6, 2)

    def make_lazy(self):
        return EdgeBiasedAttentionConv(-1, 6, heads=2)


@pytest.fixture
def conv():
    torch.manual_seed(0)
    return EdgeBiasedAttentionConv(4, 6, heads=2)


@pytest.mark.parametrize("scale", [1, 50])
def test_equals_dense_attention_even_where_exp_would_overflow(conv, scale):
    x, edge_index, weight = random_graph(4, edges=35)
    x = scale * x
    matrix = torch.zeros(NODES, NODES).index_put((edge_index[1], edge_index[0]), weight)
    q, k, v = (lin(x).view(NODES, 2, 3) for lin in (conv.lin_query, conv.lin_key, conv.lin_value))
    alpha = (torch.einsum("ihd,jhd->hij", q, k) / 3**0.5 + matrix.log()).softmax(-1)
    expected = torch.einsum("hij,jhd->ihd", alpha, v).flatten(1)
    assert_close(conv(x, edge_index, weight), expected, atol=1e-3, rtol=1e-3)
    assert_close(conv(x, matrix[None]), expected, atol=1e-3, rtol=1e-3)


def test_a_repeated_edge_counts_twice(conv):
    x = torch.randn(3, 4)
    repeated = conv(x, torch.tensor([[0, 1, 0], [2, 2, 2]]))
    assert_close(repeated, conv(x, torch.tensor([[0, 1], [2, 2]]), torch.tensor([2.0, 1.0])))


def test_no_self_loop_is_added_and_a_zero_weight_is_no_edge(conv):
    x = torch.randn(3, 4)
    out = conv(x, torch.tensor([[0, 1, 0], [2, 2, 1]]), torch.tensor([0.3, 0.0, 0.0]))
    assert_close(out, torch.stack([torch.zeros(6), torch.zeros(6), conv.lin_value(x[0])]))


def test_an_edge_to_a_missing_node_is_refused(conv):
    with pytest.raises((IndexError, RuntimeError)):
        conv(torch.randn(3, 4), torch.tensor([[0, 3], [1, 1]]))


def test_heads_must_divide_the_width():
    with pytest.raises(InputError, match="4 heads"):
        EdgeBiasedAttentionConv(4, 6, heads=4)


def test_edge_attr_works_as_in_transformerconv():
    x, edge_index, _ = random_graph(4)
    edge_attr = torch.randn(edge_index.size(1), 5)
    stock = TransformerConv(4, 3, heads=2, edge_dim=5, root_weight=False)
    conv = EdgeBiasedAttentionConv(4, 6, heads=2, edge_dim=5)
    assert not conv.load_state_dict(stock.state_dict(), strict=False).missing_keys
    assert_close(conv(x, edge_index, edge_attr), stock(x, edge_index, edge_attr))
