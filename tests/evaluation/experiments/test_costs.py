import time

import numpy as np
import pytest
import torch
from torch_geometric.nn import global_mean_pool

from pyg_hsi import PatchClassifier, benchmark
from pyg_hsi.evaluation.calibration import Calibration
from pyg_hsi.evaluation.experiments.costs import peak_memory


class Attentive(torch.nn.Module):
    def __init__(self, in_channels, num_classes):
        super().__init__()
        self.lin, self.head = torch.nn.Linear(in_channels, 8), torch.nn.Linear(8, num_classes)

    def forward(self, data):
        x = self.lin(data.x).view(data.num_graphs, 1, -1, 8)
        x = torch.nn.functional.scaled_dot_product_attention(x, x, x)
        return self.head(global_mean_pool(x.reshape(-1, 8), data.batch))


def test_parameters_and_flops_by_hand(fields):
    cube, codes = fields
    model = PatchClassifier(Attentive, patch_size=3, epochs=1)
    entry = benchmark(cube, codes, {"mine": model}, "random:4", seeds=1)["mine"]
    assert entry.values("parameters") == [13 * 8 + 9 * 3]
    assert entry.values("flops") == [2 * (9 * 12 * 8 + 2 * 9 * 9 * 8 + 8 * 3)]


def test_a_passing_peak_of_memory_is_seen():
    with peak_memory() as memory:
        block = np.ones(100_000_000, np.uint8)
        time.sleep(0.2)
        del block
    assert memory["peak_memory_mb"] == pytest.approx(100, abs=15)


def test_calibration_error_equals_its_definition():
    rng = np.random.default_rng(0)
    confidence = rng.random(500)
    right = rng.random(500) < confidence**2
    calibration = Calibration()
    calibration.add(confidence[:200], right[:200])
    calibration.add(confidence[200:], right[200:])
    bins = [(confidence > n / 15) & (confidence <= (n + 1) / 15) for n in range(15)]
    expected = sum(b.mean() * abs(confidence[b].mean() - right[b].mean()) for b in bins)
    assert calibration.error == pytest.approx(expected)
