"""A user's networks, and DAPGNet at a size that trains in a moment."""

import torch
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv, global_mean_pool

from pyg_hsi import DAPGNetClassifier


class UsersNetwork(torch.nn.Module):
    def __init__(self, in_channels, num_classes, dropout=0.2):
        super().__init__()
        self.head = torch.nn.Linear(8, num_classes)
        self.conv = GCNConv(-1, 8)
        self.dropout = torch.nn.Dropout(dropout)

    def forward(self, data):
        x = self.dropout(self.conv(data.x, data.edge_index).relu())
        return self.head(global_mean_pool(x, data.batch))


class UsersGNN(torch.nn.Module):
    def __init__(self, in_channels, num_classes):
        super().__init__()
        self.conv, self.norm = GCNConv(-1, 8), torch.nn.BatchNorm1d(8)
        self.dropout, self.head = torch.nn.Dropout(0.1), torch.nn.Linear(8, num_classes)

    def forward(self, data):
        data.x = self.norm(self.conv(data.x, data.edge_index)).relu()  # as PyG's examples may
        return self.head(self.dropout(data.x))


class UsersTensorNetwork(UsersNetwork):
    def forward(self, x, edge_index, batch):
        return super().forward(Data(x, edge_index, batch=batch))


def small_dapgnet(**settings):
    small = {"patch_size": 3, "hidden_channels": 8, "prior_channels": 4, "heads": 2, "k": 2}
    return DAPGNetClassifier(**small | {"epochs": 1, "device": "cpu"} | settings)


def thinned(labels, step=4):
    """The labels of every ``step``-th row and column."""
    train = 0 * labels
    train[::step, ::step] = labels[::step, ::step]
    return train
