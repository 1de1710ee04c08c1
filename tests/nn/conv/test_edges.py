import pytest
import torch

from pyg_hsi.nn.conv.edges import plain_edges


def test_a_sparse_matrix_has_one_row_per_target_and_passes_gradients():
    values = torch.tensor([2.0, 3.0], requires_grad=True)
    matrix = torch.sparse_coo_tensor([[2, 0], [1, 2]], values, (3, 3), check_invariants=True)
    edge_index, weight = plain_edges(matrix)
    assert edge_index.tolist() == [[2, 1], [0, 2]]
    weight.square().sum().backward()
    assert values.grad.tolist() == [4.0, 6.0]


def test_weights_beside_a_sparse_matrix_are_refused():
    with pytest.raises(ValueError, match="matrix's values"):
        plain_edges(torch.eye(2).to_sparse(), torch.ones(2))


def test_a_dense_matrix_is_refused():
    with pytest.raises(ValueError, match=r"shape \[2, edges\]"):
        plain_edges(torch.eye(2))
