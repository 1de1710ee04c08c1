import runpy
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

from pyg_hsi.nn import CEGCN, SSFTT, HybridSN

PLAIN = Path(__file__).parents[3] / "benchmarks/plain_cegcn.py"
SEGMENTS = (torch.arange(6) // 3)[:, None] * 2 + torch.arange(7) // 4
EDGES = torch.tensor([[0, 1, 0, 2, 1, 3, 2, 3], [1, 0, 2, 0, 3, 1, 3, 2]])


def test_cegcn_gives_the_values_and_gradients_of_its_dense_transcription():
    torch.manual_seed(0)
    ours, dense = CEGCN(5, 3), runpy.run_path(PLAIN)["PlainCEGCN"](5, 3, SEGMENTS, EDGES)
    pairs = list(zip(list(ours.parameters())[:-3], list(dense.parameters())[2:-2], strict=True))
    dense.head.weight.data = torch.cat([ours.graph_head.weight, ours.pixel_head.weight], 1).detach()
    pairs.append((ours.pixel_head.bias, dense.head.bias))
    for mine, theirs in pairs:
        theirs.data = mine.detach().view_as(theirs)
    cube = torch.randn(6, 7, 5)
    # The dense network's first batch norm then changes nothing.
    cube = (cube - cube.mean((0, 1))) / cube.std((0, 1), correction=0)
    found, expected = ours(cube.flatten(0, 1), EDGES, SEGMENTS), dense(cube)
    assert_close(found, expected, atol=1e-4, rtol=1e-3)
    (found.sin().sum() + expected.sin().sum()).backward()
    for mine, theirs in pairs:
        assert_close(mine.grad, theirs.grad.view_as(mine), atol=2e-3, rtol=1e-2)


def test_to_cegcn_invalid_pixels_are_like_the_ground_past_the_border():
    network, x = CEGCN(5, 3).eval(), torch.randn(42, 5)
    framed = torch.nn.functional.pad(SEGMENTS, (1, 2, 3, 0), value=-1)
    assert_close(network(x, EDGES, framed), network(x, EDGES, SEGMENTS))


def test_parameters_by_hand():
    assert sum(weight.numel() for weight in HybridSN(30, 16).parameters()) == 5_122_176
    convolutions = 8 * 28 + 2 * 8 + 64 * (224 * 9 + 1) + 2 * 64
    tokens = 4 * 64 + 64 * 64 + 64 + 5 * 64
    transformer = 4 * 65 * 64 + 65 * 8 + 9 * 64 + 4 * 64
    expected = convolutions + tokens + transformer + 65 * 16
    assert sum(weight.numel() for weight in SSFTT(30, 16).parameters()) == expected


@pytest.mark.parametrize("bands", [1, 2, 8])
@pytest.mark.parametrize("make", [SSFTT, lambda *sizes: HybridSN(*sizes, patch_size=9)])
def test_a_patchs_logits_do_not_depend_on_its_batch_even_with_few_bands(make, bands):
    network, x, index = make(bands, 3).eval(), torch.randn(50, bands), torch.randint(50, (3, 9, 9))
    assert_close(network(x, index)[1:2], network(x, index[1:2]))


@pytest.mark.parametrize("make", [CEGCN, SSFTT, lambda *sizes: HybridSN(*sizes, patch_size=9)])
def test_reset_parameters_resets_them_all(make):
    network = make(4, 3)
    for weight in network.parameters():
        weight.data.fill_(123)
    network.reset_parameters()
    assert not [name for name, weight in network.named_parameters() if (weight == 123).any()]
