"""The scenes that the benchmarks run on."""

import os
from pathlib import Path

import numpy as np
import scipy.io

import pyg_hsi
from pyg_hsi import Labels, Scene

NAMES = ("indian_pines", "salinas_a", "salinas_pca3", "samson", "potsdam")


def folder() -> Path:
    return Path(os.environ["PYG_HSI_TEST_DATA"]) / "scenes"


def load(name: str) -> tuple[Scene, Labels]:
    """Indian Pines is bundled; the others are read from the folder in PYG_HSI_TEST_DATA."""
    if name == "indian_pines":
        with np.load(Path(pyg_hsi.__file__).parent / "datasets/indian_pines.npz") as file:
            return Scene(file["cube"], name=name), Labels.from_codes(file["labels"])
    if name == "potsdam":
        scene = pyg_hsi.read_scene(folder() / "potsdam/cube.tif")
        return scene, pyg_hsi.read_labels(folder() / "potsdam/labels.tif", scene)
    arrays = {
        value.ndim: value
        for path in sorted((folder() / name).glob("*.mat"))
        for value in scipy.io.loadmat(path).values()
        if isinstance(value, np.ndarray)
    }
    return Scene(np.ascontiguousarray(arrays[3]), name=name), Labels.from_codes(arrays[2])


def enlarge(
    height: int, width: int, bands: int = 200, out: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Indian Pines mirrored out to any size, with fresh noise: an int16 cube and its codes."""
    scene, labels = load("indian_pines")
    source = scene.cube[:, :][..., np.linspace(0, 199, bands).round().astype(int)].astype(np.int16)
    rows, columns = (np.pad(np.arange(145), (0, n), "symmetric")[:n] for n in (height, width))
    cube = np.empty((height, width, bands), np.int16) if out is None else out
    rng = np.random.default_rng(0)
    noise = rng.integers(-4, 5, (2 * width, bands), np.int16)
    for row, start in enumerate(rng.integers(0, width, height)):
        cube[row] = source[rows[row], columns] + noise[start : start + width]
    return cube, np.asarray(labels)[np.ix_(rows, columns)]
