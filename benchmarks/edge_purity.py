"""How often DAPGNet's edges join pixels of one class, beside those of a fixed spatial graph.

An edge counts when its ends are two different pixels that both have a label. Weighted purity
counts each edge by its weight. The patches are those of a sample of test pixels.
"""

import argparse

import numpy as np
import scenes
import torch

import pyg_hsi
from pyg_hsi.data import PatchDataset
from pyg_hsi.data.patch_grid import PatchGrid
from pyg_hsi.data.patches import patch_layout
from pyg_hsi.nn.adaptive_graph import spatial_graph
from pyg_hsi.nn.conv.edges import block_edges


def tally(graph: tuple[torch.Tensor, ...], pixels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """``[[pure edges, edges], [pure weight, weight]]`` of a graph whose nodes are ``pixels``."""
    edge_index, weight = (part.numpy() for part in graph)
    source, target = pixels.ravel()[edge_index]
    counted = (source != target) & (classes[source] >= 0) & (classes[target] >= 0)
    pure = counted & (classes[source] == classes[target])
    return np.array([[pure.sum(), counted.sum()], [weight[pure].sum(), weight[counted].sum()]])


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scene", choices=scenes.NAMES, default="indian_pines")
    parser.add_argument("--split", default="random:5%")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--patches", type=int, default=1000)
    parser.add_argument("--model", help="a model trained on that split; else one at patch size 9")
    args = parser.parse_args()
    scene, labels = scenes.load(args.scene)
    train, test = pyg_hsi.split(labels, args.split, seed=args.seed)
    if args.model:
        model = pyg_hsi.load_model(args.model, device="cpu")
    else:
        model = pyg_hsi.DAPGNetClassifier(patch_size=9, device="cpu", random_state=args.seed)
        with torch.enable_grad():
            model.fit(scene, train)

    size, classes = model.patch_size, labels.index.ravel()
    view = model.band_profile_.match(scene)
    dataset = PatchDataset(view, test, size, projection=model.projection_)
    _, rows, columns = dataset.pixels.T
    grid, (_, pos) = PatchGrid([scene.valid], size), patch_layout(size, torch.device("cpu"))
    fixed = block_edges(spatial_graph(pos, 1, model.k))
    sample = np.random.default_rng(args.seed).permutation(len(dataset))[: args.patches]
    totals = np.zeros((2, 2, 2, 2))  # graph, patches (all or mixed), and a tally
    for one in sample[:, None]:
        pixels = grid.patches(rows[one] * scene.width + columns[one])
        mixed = len(set(classes[pixels.ravel()]) - {-1}) > 1
        graphs = model.network_.edges(*dataset.cut(one)[:2]), fixed
        for total, graph in zip(totals, graphs):
            total[: 1 + mixed] += tally(graph, pixels, classes)

    print(f"{args.scene}, {len(sample)} patches of {size} x {size}\n")
    print("| graph | purity | weighted | in patches of several classes | weighted |")
    print("|---|---|---|---|---|")
    for name, total in zip(["learned", f"{model.k} nearest pixels"], totals):
        shares = (total[..., 0] / total[..., 1]).ravel()
        print(f"| {name} |", *(f"{100 * share:.2f} |" for share in shares))


if __name__ == "__main__":
    main()
