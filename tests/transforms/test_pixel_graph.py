import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.nn import GCNConv
from torch_geometric.utils import to_dense_adj

from pyg_hsi import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.transforms import PixelGraph


@given(st.integers(1, 6), st.integers(3, 6), st.sampled_from([0.3, 0.9, 1.0]), st.integers(0, 99))
def test_equations_4_to_6(height, width, quantile, seed):
    rng = np.random.default_rng(seed)
    cube = rng.integers(1, 1000, (height, width, 3))
    valid = rng.random((height, width)) < 0.7
    valid[0, :3] = True
    graph = PixelGraph(quantile=quantile)(Scene(cube, mask=valid))

    pos, spectra = np.argwhere(valid), cube[valid]
    apart = np.linalg.norm(pos[:, None] - pos, axis=2)
    near = (apart > 0) & (apart <= 2)
    distances = np.linalg.norm(spectra[:, None] - spectra, axis=2)
    adjacency = near & (distances <= np.quantile(distances[near], quantile, method="inverted_cdf"))
    scale = adjacency.sum(1).clip(1) ** -0.5
    dense = to_dense_adj(graph.edge_index, None, graph.edge_weight, max_num_nodes=len(pos))[0]
    np.testing.assert_allclose(dense, scale[:, None] * adjacency * scale, rtol=1e-6)
    np.testing.assert_allclose(graph.x, np.c_[spectra, pos / (height, width)], rtol=1e-6)
    np.testing.assert_array_equal(graph.pos, pos)
    assert graph.node_map()[valid].tolist() == list(range(len(pos)))
    assert (graph.node_map()[~valid] == -1).all()
    assert graph.validate()


def test_the_weights_are_those_that_gcnconv_computes(fields):
    graph = PixelGraph()(fields[0] / 1000)
    conv = GCNConv(14, 2, add_self_loops=False)
    expected = conv(graph.x, graph.edge_index)
    conv.normalize = False
    assert_close(conv(graph.x, graph.edge_index, graph.edge_weight), expected)


def test_no_edge_crosses_between_fields(fields):
    cube, codes = fields
    ends = torch.from_numpy(codes).flatten()[PixelGraph()(cube).edge_index]
    assert torch.equal(*ends)


def test_a_quantile_out_of_range_is_refused(fields):
    with pytest.raises(InputError, match="at most 1"):
        PixelGraph(quantile=90)(fields[0])
