import pytest
import torch
from torch.testing import assert_close

from pyg_hsi.nn import PhysicsGatedConv
from tests.nn.conv.contract import AttentionContract, random_graph


class TestContract(AttentionContract):
    weighted = bipartite = True
    expected_repr = "PhysicsGatedConv(4, 3, heads=2)"
    layer_class, arguments = PhysicsGatedConv, (4, 3, 2)

    def node_inputs(self, x):
        return (x[:, :3].cos(),)


def test_a_shut_gate_passes_the_prior_and_an_open_one_the_diffusion():
    x, edge_index, weight = random_graph(4)
    prior = torch.randn(len(x), 3)
    conv, gateless = PhysicsGatedConv(4, 3, heads=2), PhysicsGatedConv(4, 0, heads=2)
    gateless.load_state_dict(conv.state_dict(), strict=False)
    torch.nn.init.constant_(conv.lin_gate.bias, -100)
    assert_close(conv(x, edge_index, prior, weight), conv.lin_prior(prior))
    torch.nn.init.constant_(conv.lin_gate.bias, 100)
    assert_close(conv(x, edge_index, prior, weight), gateless(x, edge_index, None, weight))


def test_a_gate_needs_a_prior():
    x, edge_index, _ = random_graph(4)
    with pytest.raises(ValueError, match="prior_channels=0"):
        PhysicsGatedConv(4, 3)(x, edge_index, None)
