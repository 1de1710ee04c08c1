"""What each layer's fused path gains on a whole fit and map, beside PyG's message passing.

The clock is CPU time. The patch networks train for 10 steps, and map a corner of the scene.
"""

import time
from collections.abc import Callable
from unittest.mock import patch

import numpy as np
import scenes
from measure import heading, row

import pyg_hsi
from pyg_hsi.nn import DiffusionConv, PhysicsGatedConv, ResidualGATConv, TokenGraph


def cpu_seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def compare(layer: type, name: str, job: Callable[[], object]) -> None:
    fused = cpu_seconds(job)
    with patch.object(layer, "_may_fuse", lambda _: False):
        row(f"{layer.__name__} in {name}", fused, "propagate", cpu_seconds(job))


def main() -> None:
    scene, labels = scenes.load("indian_pines")
    train = pyg_hsi.split(labels, "random:5%", seed=0)[0]

    def classify(model: pyg_hsi.PatchClassifier, side: int) -> Callable[[], object]:
        codes = np.zeros((side, side), int)
        codes.flat[: 10 * model.batch_size] = 1 + np.arange(10 * model.batch_size) % 2
        corner = scene.read()[:side, :side]
        return lambda: model.fit(corner, codes).predict(corner)

    classify(pyg_hsi.DAPGNetClassifier(patch_size=2, epochs=1), 13)()  # the lazy imports
    heading("CPU seconds")
    compare(PhysicsGatedConv, "dapgnet", classify(pyg_hsi.DAPGNetClassifier(epochs=1), 26))
    compare(TokenGraph, "graphmamba", classify(pyg_hsi.GraphMambaClassifier(epochs=1), 34))
    compare(ResidualGATConv, "jsrl", lambda: pyg_hsi.JSRLClusterer(16).fit(scene))
    diffusion = pyg_hsi.DiffusionClassifier()
    compare(DiffusionConv, "diffusion", lambda: diffusion.fit(scene, train).predict(scene))


if __name__ == "__main__":
    main()
