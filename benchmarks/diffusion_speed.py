"""The `diffusion` models beside scikit-learn, fitting and mapping."""

import argparse
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import scenes
from measure import heading, row, seconds
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import pyg_hsi
from pyg_hsi import DiffusionClassifier, DiffusionClusterer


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
    ours = seconds(lambda: DiffusionClassifier(device).fit(scene, train).predict(scene), rounds=2)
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


def labels(device: str) -> None:
    cube, codes = scenes.enlarge(460, 460)
    times = []
    for share in ("random:9.5%", "random:95%"):
        train = pyg_hsi.split(codes, share)[0]
        times.append(seconds(lambda train=train: DiffusionClassifier(device).fit(cube, train), 1))
    count = train.counts().sum()
    row(f"Fit {count:,} labels", times[1], "ten times a fit to a tenth of them", 10 * times[0])


def small_images(device: str) -> None:
    cube, codes = scenes.enlarge(120, 200)
    cubes, each = (
        [part for row in np.split(image, 6) for part in np.split(row, 10, axis=1)]
        for image in (cube, codes + 1)
    )
    ours = seconds(lambda: DiffusionClassifier(device).fit(cubes, each), rounds=2)
    theirs = seconds(lambda: RandomForestClassifier().fit(cube.reshape(-1, 200), codes.ravel()), 1)
    row("Fit 60 images of 20 x 20 x 200, all labelled", ours, "`RandomForestClassifier`", theirs)


def fit_pines(_: int) -> float:
    scene, labels = scenes.load("indian_pines")
    train = pyg_hsi.split(labels, "random:5%")[0]
    return seconds(lambda: [DiffusionClassifier("cpu").fit(scene, train) for _ in range(3)], 2) / 3


def two_at_once() -> None:
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        together = max(pool.map(fit_pines, range(2)))
    row("Fit Indian Pines in each of two processes at once", together, "one alone", fit_pines(0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[707])
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    heading("s")
    pines(args.device)
    for side in args.sides:
        models(side, args.device)
    small_images(args.device)
    labels(args.device)
    two_at_once()


if __name__ == "__main__":
    main()
