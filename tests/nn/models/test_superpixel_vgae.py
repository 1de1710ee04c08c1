import copy

import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import VGAE

from pyg_hsi.data.graph import grid_edges
from pyg_hsi.nn import SuperpixelVGAE


def equation_11(z, edge_index, batch):
    adjacency = torch.zeros(len(z), len(z), dtype=torch.bool)
    adjacency[edge_index[1], edge_index[0]] = True
    error = (adjacency.double() - (z.double() @ z.double().T).sigmoid()).square()
    others = ~adjacency & ~torch.eye(len(z), dtype=torch.bool) & (batch[:, None] == batch)
    return (error[adjacency].mean() + error[others].mean()).float()


def two_grids(side):
    torch.manual_seed(0)
    edges = grid_edges(torch.ones(side, side, dtype=torch.bool), 4)
    batch = torch.arange(2).repeat_interleave(side**2)
    z = torch.randn(len(batch), 4) + batch[:, None]
    return z.requires_grad_(), torch.cat([edges, edges + side**2], dim=1), batch


@pytest.mark.parametrize("batched", [False, True])
def test_adjacency_loss_equals_the_dense_equation(batched):
    z, edge_index, batch = two_grids(4)
    loss = SuperpixelVGAE(3).adjacency_loss(z, edge_index, batch if batched else None)
    expected = equation_11(z, edge_index, batch * batched)
    assert_close(loss, expected)
    assert_close(torch.autograd.grad(loss, z), torch.autograd.grad(expected, z))


def test_the_sampled_loss_is_unbiased():
    z, edge_index, batch = two_grids(20)
    model = SuperpixelVGAE(3)
    draws = torch.stack([model.adjacency_loss(z.detach(), edge_index, batch) for _ in range(100)])
    assert draws.std() > 0
    assert (draws.mean() - equation_11(z, edge_index, batch)).abs() < 3 * draws.std() / 10


def test_recon_and_kl_losses_are_those_of_pyg_and_of_torch():
    x, edge_index, _ = two_grids(3)
    model, negatives = SuperpixelVGAE(-1, 2), torch.tensor([[0, 1], [8, 7]])
    z = model.encode(x, edge_index)
    expected = VGAE(torch.nn.Identity()).recon_loss(z, edge_index, negatives)
    mu, logstd = model(x, edge_index)
    normal = torch.distributions.Normal
    divergence = torch.distributions.kl_divergence(normal(mu, logstd.exp()), normal(0.0, 1.0))
    assert_close(model.kl_loss(), divergence.sum(dim=1).mean())
    z = z.detach()
    assert_close(model.recon_loss(z, edge_index, negatives), expected)


def test_a_confidently_wrong_edge_keeps_its_gradient():
    z = torch.tensor([[20.0], [-20.0]], requires_grad=True)
    SuperpixelVGAE(1).recon_loss(z, torch.tensor([[0], [1]])).backward()
    assert_close(z.grad, torch.tensor([[20.0], [-20.0]]))


def test_negatives_are_non_edges_of_the_same_graph():
    # Two complete graphs have no non-edge, so only the edges' term is left.
    pairs = (~torch.eye(4, dtype=torch.bool)).nonzero().t()
    edge_index, batch = torch.cat([pairs, pairs + 4], dim=1), torch.arange(8) // 4
    loss = SuperpixelVGAE(1).recon_loss(torch.zeros(8, 2), edge_index, batch=batch)
    assert_close(loss, torch.tensor(2.0).log())


def test_it_learns_in_pygs_loop_and_can_be_copied_afterwards():
    _, edge_index, _ = two_grids(4)
    x, model = torch.eye(32), SuperpixelVGAE(32, 8)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(60):
        optimizer.zero_grad()
        z = model.encode(x, edge_index)
        (model.recon_loss(z, edge_index) + model.kl_loss() / len(x)).backward()
        optimizer.step()
    copied = copy.deepcopy(model).eval()
    far = torch.stack([torch.arange(16), torch.arange(16, 32)])
    assert copied.test(copied.encode(x, edge_index), edge_index, far)[0] > 0.9
