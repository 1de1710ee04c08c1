import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from pyg_hsi.data.graph import grid_edges
from pyg_hsi.errors import InputError
from pyg_hsi.transforms.distances import edge_distances


@given(
    arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=6), fill=st.nothing()),
    st.sampled_from([(4, 1.0), (8, 1.5), (12, 2.0)]),
)
def test_edges_join_the_valid_pixels_within_the_radius(valid, neighborhood):
    neighbors, radius = neighborhood
    pixels = np.argwhere(valid)
    expected = [
        [source, target]
        for target, here in enumerate(pixels)
        for source, there in enumerate(pixels)
        if 0 < np.hypot(*(here - there)) <= radius
    ]
    assert grid_edges(torch.from_numpy(valid), neighbors).t().tolist() == expected


def test_other_neighborhoods_are_refused():
    with pytest.raises(InputError, match="4, 8 or 12"):
        grid_edges(torch.ones(2, 2, dtype=torch.bool), 10)


@pytest.mark.parametrize("edges", [0, 5, 3000])
def test_distances_equal_the_direct_formula_across_chunks(edges):
    torch.manual_seed(0)
    x, edge_index = torch.randn(40, 100), torch.randint(40, (2, edges))
    expected = (x[edge_index[0]] - x[edge_index[1]]).square().sum(dim=1)
    torch.testing.assert_close(edge_distances(x, edge_index), expected)
