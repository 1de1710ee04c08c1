import torch
from torch.testing import assert_close
from torch_geometric.nn import GCNConv

from pyg_hsi.nn import VariationalGraphConv
from tests.nn.conv.contract import LayerContract, random_graph


class TestContract(LayerContract):
    weighted = True
    expected_repr = "VariationalGraphConv(4, 3)"
    layer_class, arguments = VariationalGraphConv, (4, 3)

    def make_lazy(self):
        return VariationalGraphConv(-1, 3)


def test_both_heads_equal_the_dense_equation_and_gcnconv():
    torch.manual_seed(0)
    x, edge_index, weight = random_graph(4)
    conv = VariationalGraphConv(4, 3)
    adjacency = torch.eye(len(x))
    adjacency[edge_index[1], edge_index[0]] = weight
    scale = adjacency.sum(1).rsqrt().diag()
    for out, lin in zip(conv(x, edge_index, weight), (conv.lin_mu, conv.lin_logstd)):
        assert_close(out, scale @ adjacency @ scale @ x @ lin.weight.T + lin.bias)
        stock = GCNConv(4, 3)
        stock.load_state_dict({"lin.weight": lin.weight, "bias": lin.bias})
        assert_close(out, stock(x, edge_index, weight))
