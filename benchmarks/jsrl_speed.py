"""JSRL's layer, region graphs and whole run beside PyG's and scikit-image's alternatives.

The default parts take under two minutes. Add "large" for a scene of Pavia Centre's size. The
"command" part reads salinas_pca3 from PYG_HSI_TEST_DATA, or else enlarges Indian Pines to its size.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scenes
import skimage.graph
import skimage.measure
import skimage.segmentation
import torch
from measure import command, seconds
from sklearn.neighbors import kneighbors_graph
from torch_geometric.nn import GATConv

from pyg_hsi.evaluation.costs import peak_memory
from pyg_hsi.nn import ResidualGATConv, knn_graph
from pyg_hsi.transforms import LabelRegionGraph, SLICGraph
from pyg_hsi.transforms.grid import grid_edges

SIZE = (512, 217)


def row(name: str, ours: float, other: float, alternative: str) -> None:
    print(
        f"| {name} | {ours:.3g} | {other:.3g} | {other / ours:.1f}x | {alternative} |", flush=True
    )


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.device = torch.device(args.device)
        self.edge_index = grid_edges(torch.ones(SIZE, dtype=torch.bool, device=self.device), 12)

    def step(self, conv: torch.nn.Module, width: int) -> Callable[[], None]:
        conv.to(self.device)
        x = torch.randn(np.prod(SIZE), width, device=self.device, requires_grad=True)
        return lambda: conv(x, self.edge_index).sum().backward()

    def megabytes(self, function: Callable[[], object]) -> float:
        with peak_memory() as peaks:
            function()
        return peaks["peak_gpu_memory_mb" if self.device.type == "cuda" else "peak_memory_mb"]

    def cluster(self, cube: np.ndarray, k: int) -> tuple[float, float]:
        """The seconds and the peak resident GB of the whole command, start-up included."""
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "cube.npy"), cube)
            words = f"cluster cube.npy -k {k} --model jsrl -o map.npy -q --device {self.device}"
            return command(words, folder)

    def layer(self) -> None:
        ours = self.step(ResidualGATConv(32, heads=4), 32)
        stock = self.step(GATConv(32, 32, heads=4, concat=False), 32)
        name, rival = "`ResidualGATConv(32, 4)`", "`GATConv(32, 32, heads=4, concat=False)`"
        row(f"{name}, forward and backward (s)", seconds(ours), seconds(stock, 2), rival)
        row(f"{name}, peak memory (MB)", self.megabytes(ours), self.megabytes(stock), rival)

    def command(self) -> None:
        real = "PYG_HSI_TEST_DATA" in os.environ
        cube = scenes.load("salinas_pca3")[0].read() if real else scenes.enlarge(*SIZE, 3)[0]
        stock = 600 * seconds(self.step(GATConv(8, 8, heads=4, concat=False), 8))
        name = f"`cluster --model jsrl` on {'salinas_pca3' if real else '512 x 217 x 3'} (s)"
        rival = "600 times a pass of `GATConv(8, 8, heads=4, concat=False)`"
        row(name, self.cluster(cube, 16)[0], stock, rival)

    def graphs(self) -> None:
        for size in (145, 145), (460, 460):
            self.region_graphs(*scenes.enlarge(*size, 3))

    def region_graphs(self, cube: np.ndarray, codes: np.ndarray) -> None:
        """On three bands, which is all that ``rag_mean_color`` takes."""

        def from_labels() -> None:
            regions = skimage.measure.label(codes, background=-1, connectivity=1)
            skimage.graph.rag_mean_color(cube, regions, connectivity=1)

        def from_slic() -> None:
            regions = skimage.segmentation.slic(cube, 300, 0.1, convert2lab=False)
            skimage.graph.rag_mean_color(cube, regions, connectivity=1)

        size = f"{codes.size:,} pixels (s)"
        ours = seconds(lambda: LabelRegionGraph(device=self.device)(cube, codes))
        rival = "`label`, `rag_mean_color`"
        row(f"`LabelRegionGraph`, {size}", ours, seconds(from_labels, 1), rival)
        ours = seconds(lambda: SLICGraph(device=self.device)(cube))
        row(f"`SLICGraph`, {size}", ours, seconds(from_slic, 1), "`slic`, `rag_mean_color`")

    def knn(self) -> None:
        x = torch.randn(256, 225, 32)
        nodes = x.flatten(0, 1).to(self.device)
        batch = torch.arange(256, device=self.device).repeat_interleave(225)
        ours = seconds(lambda: knn_graph(nodes, 12, batch))
        other = seconds(lambda: [kneighbors_graph(graph, 12) for graph in x.numpy()])
        row("`knn_graph`, 256 graphs of 225 nodes (s)", ours, other, "`kneighbors_graph` on each")

    def large(self) -> None:
        seconds, peak = self.cluster(scenes.enlarge(1096, 715, 102)[0], 9)
        name = "`cluster --model jsrl` on 1096 x 715 x 102"
        print(f"| {name} (s) | {seconds:.3g} | | | |")
        row(f"{name}, peak resident memory (GB)", peak, 1.8, "the paper's figure")


def main() -> None:
    parts = ["layer", "command", "graphs", "knn", "large"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=parts[:-1], choices=parts)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    bench = Bench(args)
    print("| what | ours | alternative | ratio | the alternative is |\n|---|---|---|---|---|")
    for part in args.parts:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
