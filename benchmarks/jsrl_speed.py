"""JSRL's whole command, start-up included, on Indian Pines enlarged to two public scenes' sizes."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import scenes
import torch
from measure import command, heading, row, seconds
from torch_geometric.nn import GATConv

from pyg_hsi.data.graph import grid_edges


def cluster(shape: tuple[int, int, int], k: int, device: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "cube.npy"), scenes.enlarge(*shape)[0])
        words = f"cluster cube.npy -k {k} --model jsrl -o map.npy -q --device {device}"
        return command(words, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    device = parser.parse_args().device
    edges = grid_edges(torch.ones(512, 217, dtype=torch.bool, device=device), 12)
    x = torch.randn(512 * 217, 8, device=device, requires_grad=True)
    conv = GATConv(8, 8, heads=4, concat=False).to(device)
    passes = 600 * seconds(lambda: conv(x, edges).sum().backward())

    heading("s")
    name = "`cluster --model jsrl`, {} x {} x {}"
    small, large = (512, 217, 3), (1096, 715, 102)
    row(name.format(*small), cluster(small, 16, device)[0], "600 passes of `GATConv(8, 8)`", passes)
    time, peak = cluster(large, 9, device)
    row(name.format(*large), time, "the paper's time on Pavia Centre", 71)
    heading("peak resident GB")
    row(name.format(*large), peak, "the paper's figure", 1.8)


if __name__ == "__main__":
    main()
