import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from pyg_hsi.errors import InputError
from pyg_hsi.nn import GraphMamba
from pyg_hsi.nn.models import graphmamba
from tests.nn.models.helpers import (
    assert_same_gradients,
    force_message_passing,
    overlapping_patches,
)

TOKENS = 11


def make(**options):
    torch.manual_seed(0)
    return GraphMamba(5, 3, num_tokens=TOKENS, **options).double()


def dense(network, patch):
    """The logits of one ``[size, size, bands]`` patch, as the paper writes them."""
    spatial = network.spatial(patch.permute(2, 0, 1)).relu().flatten(1).T
    spectral = network.spectral(patch).relu().flatten(0, 1)
    sequence = []
    if network.use_graph:
        tokens = torch.cat([spatial, spectral])
        score = network.lin_score(tokens)
        nodes = tokens[score[:, 0].argsort(descending=True)[:TOKENS]]
        aggregated = (nodes @ nodes.T) @ nodes / (TOKENS * 64**0.5)
        sequence += network.fuse_graph(network.learned_graph.lin(aggregated).relu())
    if network.use_attention:
        scores = network.lin_query(spatial) @ network.lin_key(spectral).T / 128**0.5
        sequence += network.fuse_attention(scores.softmax(-1) @ network.lin_value(spectral))
    gru, h = network.gru, patch.new_zeros(128)
    for x in sequence:
        xr, xz, xn = F.linear(x, gru.weight_ih_l0, gru.bias_ih_l0).chunk(3)
        hr, hz, hn = F.linear(h, gru.weight_hh_l0, gru.bias_hh_l0).chunk(3)
        r, z = (xr + hr).sigmoid(), (xz + hz).sigmoid()
        h = (1 - z) * (xn + r * hn).tanh() + z * h
    return network.head(network.lin_hidden(h).relu())


@pytest.mark.parametrize(("classes", "count"), [(9, 143_498), (15, 144_272), (16, 144_401)])
def test_the_papers_parameter_counts(classes, count):
    assert sum(p.numel() for p in GraphMamba(15, classes).parameters() if p.requires_grad) == count


@pytest.mark.parametrize("message_passing", [False, True])
@pytest.mark.parametrize("options", [{}, {"use_graph": False}, {"use_attention": False}], ids=str)
def test_equals_the_dense_equations(options, message_passing, monkeypatch):
    monkeypatch.setattr(graphmamba, "_GRU_STEPS", 3)
    network = make(**options)
    if network.use_graph:
        network.lin_score.requires_grad_(False)  # which turns the straight-through gradient off
    calls = force_message_passing(network) if message_passing else []
    x, index = overlapping_patches(2, 3, 5)
    y = torch.tensor([0, 2, 1, 2])
    logits = torch.stack([dense(network, patch) for patch in x[index]])
    loss = F.cross_entropy(logits, y) + 0.01 * network.head.weight.norm() ** 2
    with torch.no_grad():
        assert_close(network(x, index), logits)
    assert_close(network.loss(x, y, index), loss)
    assert_same_gradients(network, network.loss(x, y, index), loss)
    assert bool(calls) == (message_passing and network.use_graph)


def test_the_score_layer_learns_yet_changes_no_value():
    network = make()
    x, index = overlapping_patches(2, 3, 5)
    assert_close(network(x, index), torch.stack([dense(network, patch) for patch in x[index]]))
    network.loss(x, torch.tensor([0, 2, 1, 2]), index).backward()
    assert all(p.grad is not None for p in network.parameters())
    assert network.lin_score.weight.grad.abs().max() > 1e-10


def test_bfloat16_autocast_gives_the_same_logits():
    network = make().float()
    x, index = overlapping_patches(2, 4, 5, torch.float32)
    with torch.autocast("cpu", torch.bfloat16):
        found = network(x, index)
    expected = network(x, index)
    assert (found - expected).norm() < 0.05 * expected.norm()


def test_one_branch_must_stay():
    with pytest.raises(InputError, match="at least one"):
        GraphMamba(5, 3, use_graph=False, use_attention=False)
