from typing import TYPE_CHECKING

import torch
from torch_geometric.data import Data

from pyg_hsi.estimators.training.forward import classifies_nodes, run_network

if TYPE_CHECKING:
    from torch import Tensor


class Gather(torch.nn.Module):
    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return x[edge_index[0]]


def test_a_networks_types_may_be_imported_for_type_checkers_only():
    graph = Data(torch.tensor([5.0, 7.0]), torch.tensor([[1, 0], [0, 1]]))
    assert classifies_nodes(Gather)
    assert run_network(Gather(), graph).tolist() == [7, 5]
