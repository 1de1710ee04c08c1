import torch

from pyg_hsi.estimators.jsrl.qpso import qpso


def test_it_finds_the_minimum_among_many_local_ones():
    def rastrigin(x):
        x = x - 1.5
        return (x.square() + 10 * (1 - (2 * torch.pi * x).cos())).sum(dim=1)

    torch.manual_seed(0)
    found = qpso(rastrigin, 10 * torch.rand(40, 2) - 5, iterations=150, patience=150)
    torch.testing.assert_close(found.position, torch.full((2,), 1.5), atol=1e-2, rtol=0)
    assert found.losses == sorted(found.losses, reverse=True)
    assert found.losses[-1] == rastrigin(found.position[None])


def test_it_stops_when_nothing_improves():
    found = qpso(lambda x: torch.ones(len(x)), torch.rand(4, 3), iterations=50, patience=2)
    assert found.losses == [1, 1, 1]
