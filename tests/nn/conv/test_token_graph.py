import torch
from torch.testing import assert_close

from pyg_hsi.nn import TokenGraph
from tests.nn.conv.contract import LayerContract


class TestContract(LayerContract):
    bipartite = True
    expected_repr = "TokenGraph(4, 6)"
    layer_class, arguments = TokenGraph, (4, 6)

    def make_lazy(self):
        return TokenGraph(-1, 6)


def test_a_case_worked_by_hand():
    conv = TokenGraph(4, 1)
    torch.nn.init.ones_(conv.lin.weight)
    torch.nn.init.constant_(conv.lin.bias, -1)
    x = torch.tensor([[1.0, 1, 0, 0], [0, 2, 2, 0], [1, 3, 0, 0]])
    # Node 2 gets the mean of (4 / 2) x0 and (6 / 2) x1, whose entries sum to 8.
    assert conv(x, torch.tensor([[0, 1], [2, 2]])).tolist() == [[0], [0], [7]]


def test_without_edges_each_graph_is_complete():
    conv, x = TokenGraph(4, 6), torch.randn(2, 3, 4)
    complete = torch.ones(3, 3).nonzero().T
    assert_close(conv(x), torch.stack([conv(graph, complete) for graph in x]))
