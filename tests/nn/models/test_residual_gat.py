import torch
from torch.testing import assert_close

from pyg_hsi.nn import ResidualGAT


def test_a_node_hears_exactly_as_far_as_there_are_layers():
    torch.manual_seed(0)
    x = torch.randn(6, 3, requires_grad=True)
    path = torch.tensor([[0, 1, 2, 3, 4], [1, 2, 3, 4, 5]])
    ResidualGAT(-1, 16, 2, num_layers=3)(x, path)[5].sum().backward()
    assert x.grad.any(dim=1).tolist() == [False, False, True, True, True, True]


def test_without_edges_only_the_two_linear_maps_remain():
    model, x = ResidualGAT(3, 8, 2), torch.randn(4, 3)
    assert_close(model(x, torch.empty(2, 0, dtype=torch.long)), model.lin_out(model.lin_in(x)))


def test_reset_parameters_draws_them_all_anew():
    model = ResidualGAT(3, 8, 2)
    before = [parameter.clone() for parameter in model.parameters()]
    model.reset_parameters()
    assert not any(map(torch.equal, before, model.parameters()))
