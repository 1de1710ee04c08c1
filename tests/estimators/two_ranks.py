"""Run by test_training.py under torchrun: each rank saves what it computed."""

import sys
from pathlib import Path

import numpy as np
import torch

from pyg_hsi import GraphClassifier
from pyg_hsi.data import PatchDataset
from pyg_hsi.estimators.patch.task import PatchTask
from pyg_hsi.estimators.training.loop import Plan, Trainer
from pyg_hsi.estimators.training.parallel import ranks, share_work
from pyg_hsi.nn import DAPGNet
from tests.estimators.networks import UsersGNN, small_dapgnet


def gradients(cube, labels):
    """Of one batch that two ranks cannot halve, with the batch norms' statistics frozen."""
    torch.manual_seed(0)
    network = DAPGNet(12, 3, hidden_channels=8, heads=2, k=2).eval()
    network.learned_graph.train()  # so that the screening gets its gradient
    dataset = PatchDataset(cube, labels, 3, projection=lambda x: x / 1000 - 2)
    task = PatchTask(network, dataset, np.arange(len(dataset)), 7, augment=True)
    Trainer(task, Plan(1, 1e-3, 0, "constant", seed=0)).backward(0)
    return {name: p.grad for name, p in network.named_parameters() if p.requires_grad}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    cube, labels = np.load(folder / "cube.npy"), np.load(folder / "labels.npy")
    with share_work():
        model = small_dapgnet(checkpoint=folder / "checkpoints", epochs=3, patience=1)
        trained = model.fit(cube, labels).network_.state_dict()
        resumed = model.fit(cube, labels).network_.state_dict()
        on_graph = GraphClassifier(UsersGNN, epochs=5, patience=2).fit(cube, labels)
        found = gradients(cube, labels), trained, resumed, on_graph.network_.state_dict()
        torch.save(found, folder / f"rank{ranks()[0]}.pt")
