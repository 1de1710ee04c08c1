import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.utils import to_dense_adj

from pyg_hsi.data.graph import grid_edges
from pyg_hsi.nn.coarsen import coarsen


@given(st.integers(0, 10**6))
def test_nodes_join_their_strongest_neighbour_and_weights_are_summed(seed):
    generator = torch.Generator().manual_seed(seed)
    valid = torch.rand(6, 7, generator=generator) < 0.7
    nodes, edge_index = int(valid.sum()), grid_edges(valid, 4)
    strengths = torch.rand(nodes, nodes, generator=generator)
    weight = (strengths + strengths.T)[tuple(edge_index)]
    dense = to_dense_adj(edge_index, edge_attr=weight, max_num_nodes=nodes)[0]

    group, coarse_edges, coarse_weight = coarsen(edge_index, weight, nodes)

    partner = torch.where(dense.any(1), dense.argmax(1), torch.arange(nodes))
    assert torch.equal(group, group[partner])
    cycles = (partner[partner] == torch.arange(nodes)) & (partner >= torch.arange(nodes))
    assert group.max() + 1 == cycles.sum()
    member = torch.nn.functional.one_hot(group).float()
    found = to_dense_adj(coarse_edges, edge_attr=coarse_weight, max_num_nodes=member.size(1))[0]
    assert_close(found, member.T @ dense @ member)
