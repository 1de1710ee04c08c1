import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import GATConv

from pyg_hsi.nn import ResidualGATConv
from tests.nn.conv.contract import AttentionContract, random_graph


class TestContract(AttentionContract):
    bipartite = True
    expected_repr = "ResidualGATConv(4, heads=3)"
    layer_class, arguments = ResidualGATConv, (4, 3)


def equation_7(conv, x_src, x_dst, edge_index):
    counts = x_src.new_zeros(len(x_dst), len(x_src))
    counts.index_put_((edge_index[1], edge_index[0]), x_src.new_ones(1), accumulate=True)
    total = 0
    for weight, att_src, att_dst in zip(conv.weight, conv.att_src, conv.att_dst):
        logits = (x_dst @ weight.T @ att_dst)[:, None] + (x_src @ weight.T @ att_src)[None, :]
        alpha = counts * torch.where(logits > 0, logits, 0.2 * logits).exp()
        total = total + alpha / alpha.sum(1, keepdim=True).clamp(min=1e-100) @ x_src @ weight.T
    return total.relu() + x_dst


@pytest.mark.parametrize("sources", [3, 9])
@pytest.mark.parametrize("on_propagate", [False, True])
def test_values_and_gradients_equal_the_dense_equation(sources, on_propagate):
    torch.manual_seed(0)
    conv = ResidualGATConv(5, heads=3).double()
    x = [torch.randn(rows, 5, dtype=torch.float64, requires_grad=True) for rows in (sources, 7)]
    # Repeated edges, and a last target that has none.
    edge_index = torch.stack([torch.randint(sources, (30,)), torch.randint(6, (30,))])
    out = conv(tuple(x), edge_index, return_attention_weights=on_propagate)
    out, expected = out[0] if on_propagate else out, equation_7(conv, *x, edge_index)
    assert_close(out, expected)
    inputs = [*x, *conv.parameters()]
    assert_close(*(torch.autograd.grad(y.sin().sum(), inputs) for y in (out, expected)))


def test_heads_sum_to_those_of_gatconv_even_on_raw_radiance():
    torch.manual_seed(0)
    x, edge_index, _ = random_graph(4)
    conv = ResidualGATConv(4, heads=3).double()
    stock = GATConv(4, 4, heads=3, concat=False, add_self_loops=False, bias=False)
    state = {"att_src": conv.att_src[None], "att_dst": conv.att_dst[None]}
    stock.double().load_state_dict(state | {"lin.weight": conv.weight.flatten(0, 1)})
    for features in (x.double(), 1e4 * x.double()):
        expected = (3 * stock(features, edge_index)).relu() + features
        assert_close(conv(features, edge_index), expected)


def test_edge_attr_and_size_work_as_in_gatconv():
    x, edge_index = torch.randn(5, 4), torch.tensor([[0, 1, 4, 2, 3], [0, 0, 1, 1, 1]])
    stock = GATConv(4, 4, 3, concat=False, add_self_loops=False, bias=False, edge_dim=2)
    conv = ResidualGATConv(4, heads=3, edge_dim=2)
    state = {"att_src": stock.att_src[0], "att_dst": stock.att_dst[0]}
    state["weight"] = stock.lin.weight.view(3, 4, 4)
    state["lin_edge.weight"] = (stock.att_edge[0, :, None] @ stock.lin_edge.weight.view(3, 4, 2))[
        :, 0
    ]
    conv.load_state_dict(state)
    arguments = (x, None), edge_index, torch.randn(5, 2), (5, 3)
    assert_close(conv(*arguments), (3 * stock(*arguments)).relu())


def test_a_lazy_width_is_refused():
    with pytest.raises(ValueError, match="positive"):
        ResidualGATConv(-1)
