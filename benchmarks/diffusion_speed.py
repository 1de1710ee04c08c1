"""The `diffusion` models and their layer beside scikit-learn and PyG, fitting and mapping."""

import argparse
import subprocess
import sys

import numpy as np
import scenes
import torch
from measure import seconds
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch_geometric.nn import APPNP
from torch_geometric.utils import to_torch_csr_tensor

import pyg_hsi
from pyg_hsi import DiffusionClassifier, DiffusionClusterer
from pyg_hsi.nn import DiffusionConv
from pyg_hsi.transforms.grid import grid_edges


def row(name: str, ours: float, rival: str, theirs: float) -> None:
    print(f"| {name} | {ours:.3g} | {rival} | {theirs:.3g} | {theirs / ours:.1f}x |", flush=True)


def pines(device: str) -> None:
    scene, labels = scenes.load("indian_pines")
    cube, train = scene.read(), pyg_hsi.split(labels, "random:5%")[0]
    model = DiffusionClassifier(device)
    ours = seconds(lambda: model.fit(cube, train).predict(cube), rounds=1)
    importing = [sys.executable, "-c", "import torch, torch_geometric"]
    theirs = seconds(lambda: subprocess.run(importing, check=True))
    row("Classify Indian Pines at 5%, first call", ours, "importing torch and PyG", theirs)


def models(side: int, device: str) -> None:
    cube, codes = scenes.enlarge(side, side)
    train = pyg_hsi.split(codes, "random:30")[0]
    x, y, flat = cube[train.labelled], codes[train.labelled], cube.reshape(-1, 200)
    scene = pyg_hsi.Scene(cube)
    ours = seconds(lambda: DiffusionClassifier(device).fit(scene, train).predict(scene), rounds=1)
    rivals = {
        "`SVC(C=100)`": make_pipeline(StandardScaler(), SVC(C=100)),
        "`RandomForestClassifier`": RandomForestClassifier(),
    }
    for name, rival in rivals.items():
        theirs = seconds(lambda rival=rival: rival.fit(x, y).predict(flat), rounds=1)
        row(f"Classify {side} x {side} x 200, 30 labels per class", ours, name, theirs)
    ours = seconds(lambda: DiffusionClusterer(16, device=device).fit_predict(cube), rounds=1)
    theirs = seconds(lambda: KMeans(16, random_state=0).fit(flat.astype(np.float32)), rounds=1)
    row(f"Cluster {side} x {side} x 200", ours, "`KMeans`", theirs)


def layer(side: int, device: str) -> None:
    edge_index = grid_edges(torch.ones(side, side, dtype=torch.bool, device=device), 4)
    x, matrix = torch.randn(side**2, 32, device=device), to_torch_csr_tensor(edge_index)
    ours, stock = DiffusionConv(32, chebyshev=True), APPNP(32, alpha=0, normalize=False)
    name = f"`DiffusionConv(32, chebyshev=True)`, {side} x {side} x 32"
    times = seconds(lambda: ours(x, edge_index)), seconds(lambda: stock(x, matrix))
    row(name, times[0], "`APPNP(32)` on a sparse matrix", times[1])


def labels(device: str) -> None:
    cube, codes = scenes.enlarge(460, 460)
    times = []
    for share in ("random:9.5%", "random:95%"):
        train = pyg_hsi.split(codes, share)[0]
        times.append(seconds(lambda train=train: DiffusionClassifier(device).fit(cube, train), 1))
    count = train.counts().sum()
    row(f"Fit {count:,} labels", times[1], "ten times a fit to a tenth of them", 10 * times[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[316, 1000])
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    print("| what | ours, s | alternative | its s | ratio |\n" + "|---" * 5 + "|")
    pines(args.device)
    for side in args.sides:
        layer(side, args.device)
        models(side, args.device)
    labels(args.device)


if __name__ == "__main__":
    main()
