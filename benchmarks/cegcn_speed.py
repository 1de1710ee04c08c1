"""One training step of CEGCN beside its dense transcription, on Indian Pines enlarged.

Both get the whole scene as one graph, with a superpixel for each 100 pixels and 5% of the labels.
"""

import argparse

import numpy as np
import scenes
import torch
import torch.nn.functional as F
from measure import race
from plain_cegcn import PlainCEGCN

from pyg_hsi.evaluation.experiments.costs import peak_memory
from pyg_hsi.nn import CEGCN
from pyg_hsi.transforms import SLICGraph

DENSE_SIDE = 300  # the dense matrices grow with its fourth power


def measure(side: int, rounds: int) -> tuple[list[float], list[float]]:
    """The seconds and the MB of a step: ours, then the dense one's."""
    cube, codes = scenes.enlarge(side, side)
    cube = torch.tensor((cube - cube.mean((0, 1))) / cube.std((0, 1)), dtype=torch.float32)
    graph = SLICGraph(side**2 // 100)(cube.numpy())
    segments, y = graph.node_map(), torch.tensor(codes.ravel()).long() - 1
    train = torch.tensor(np.flatnonzero(codes)[::20])

    def stepper(network: torch.nn.Module, *inputs: torch.Tensor):
        optimizer = torch.optim.Adam(network.parameters())

        def step() -> None:
            optimizer.zero_grad()
            F.cross_entropy(network(*inputs)[train], y[train]).backward()
            optimizer.step()

        step()
        return step

    with peak_memory() as sparse_memory:
        sparse = stepper(CEGCN(200, 16), cube.flatten(0, 1), graph.edge_index, segments)
    if side > DENSE_SIDE:
        return [*race(sparse, rounds=rounds), np.nan], [sparse_memory["peak_memory_mb"], np.nan]
    with peak_memory() as dense_memory:
        dense = stepper(PlainCEGCN(200, 16, segments, graph.edge_index), cube)
    memory = [one["peak_memory_mb"] for one in (sparse_memory, dense_memory)]
    return race(sparse, dense, rounds=rounds), memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[145, 290, 459])
    sides = parser.parse_args().sides
    measure(64, 1)  # so that no row pays for what torch loads at its first step
    print("| pixels | seconds | dense | ratio | MB | dense |\n|---|--:|--:|--:|--:|--:|")
    for side in sides:
        (ours, dense), memory = measure(side, 10 if side < 200 else 3)
        cells = f"{ours:.2f}", f"{dense:.2f}", f"{dense / ours:.1f}", *map("{:,.0f}".format, memory)
        print(f"| {side} x {side} |", " | ".join(cells).replace("nan", "-"), "|")


if __name__ == "__main__":
    main()
