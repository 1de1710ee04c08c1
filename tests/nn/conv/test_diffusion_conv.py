import pytest
import torch
from torch.testing import assert_close

from pyg_hsi.data.graph import grid_edges
from pyg_hsi.nn import DiffusionConv
from tests.nn.conv.contract import LayerContract, random_graph


class TestContract(LayerContract):
    weighted = True
    expected_repr = "DiffusionConv(1)"
    layer_class, arguments = DiffusionConv, (1,)


def dense_walk(nodes, edge_index, weight):
    adjacency = torch.zeros(nodes, nodes, dtype=torch.float64)
    adjacency.index_put_((edge_index[1], edge_index[0]), weight.double(), accumulate=True)
    adjacency += torch.diag(adjacency.sum(1) == 0)
    return (torch.eye(nodes) + adjacency / adjacency.sum(1, keepdim=True)) / 2


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("edges", [4, 18])
def test_equals_a_matrix_power(edges, tracked):
    x, edge_index, weight = random_graph(3, edges=edges)
    edge_index, weight = (
        torch.cat([edge_index, edge_index[:, :1]], 1),
        torch.cat([weight, weight[:1]]),
    )
    expected = dense_walk(len(x), edge_index, weight).matrix_power(5) @ x.double()
    before = x.clone()
    assert_close(DiffusionConv(5)(x.requires_grad_(tracked), edge_index, weight), expected.float())
    assert torch.equal(x, before)


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("steps", [1, 4, 32, 768])
def test_the_series_keeps_its_error_bound(steps, tracked):
    torch.manual_seed(0)
    edge_index = grid_edges(torch.ones(12, 12, dtype=torch.bool), 4)
    weight = torch.rand(144)[edge_index].prod(0) ** 2
    x = torch.randn(144, 3).requires_grad_(tracked)
    exact = dense_walk(144, edge_index, weight).matrix_power(steps) @ x.double()
    root = torch.zeros(144).index_add(0, edge_index[1], weight).sqrt()[:, None]
    error = DiffusionConv(steps, chebyshev=True)(x, edge_index, weight) - exact
    assert (root * error).norm() <= 0.006 * (root * x).norm()


def test_torchs_function_transforms_find_the_walks_matrix():
    x, edge_index, weight = random_graph(1, edges=9)
    conv = DiffusionConv(3)
    matrix = conv(torch.eye(len(x)), edge_index, weight)
    jacobian = torch.func.jacrev(lambda x: conv(x, edge_index, weight))(x)
    assert_close(jacobian.squeeze(), matrix)
    hessian = torch.func.hessian(lambda x: conv(x, edge_index, weight).square().sum() / 2)(x)
    assert_close(hessian.squeeze(), matrix.T @ matrix)
    # The walk's weights are shares, so scaling them all changes nothing.
    _, change = torch.func.jvp(lambda weight: conv(x, edge_index, weight), (weight,), (weight,))
    assert_close(change, torch.zeros_like(x))
    (slope,) = torch.autograd.grad(
        conv(x.requires_grad_(), edge_index, weight).square().sum() / 2, x, create_graph=True
    )
    assert_close(torch.autograd.grad(slope[0], x)[0][:, 0], (matrix.T @ matrix)[0])
