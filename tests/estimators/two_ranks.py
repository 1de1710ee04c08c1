"""Run by test_training.py under torchrun: each rank saves what it computed."""

import sys
from pathlib import Path

import numpy as np
import torch

from pyg_hsi.data import PatchDataset
from pyg_hsi.estimators.training.loop import Recipe, Trainer
from pyg_hsi.estimators.training.parallel import ranks, share_work
from pyg_hsi.nn import DAPGNet
from tests.estimators.networks import small_dapgnet


def gradients(cube, labels):
    """Of one batch that two ranks cannot halve, with the batch norms' statistics frozen."""
    torch.manual_seed(0)
    network = DAPGNet(12, 3, hidden_channels=8, heads=2, k=2).eval()
    dataset = PatchDataset(cube, labels, 3, projection=lambda x: x / 1000 - 2)
    Trainer(network, dataset, Recipe(1, 7, 1e-3, 0, "constant", True, seed=0)).backward(0)
    return {name: p.grad for name, p in network.named_parameters() if p.requires_grad}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    cube, labels = np.load(folder / "cube.npy"), np.load(folder / "labels.npy")
    with share_work():
        model = small_dapgnet(checkpoint=folder / "checkpoints")
        trained = model.fit(cube, labels).network_.state_dict()
        resumed = model.fit(cube, labels).network_.state_dict()
        torch.save((gradients(cube, labels), trained, resumed), folder / f"rank{ranks()[0]}.pt")
