"""The scenes that the benchmarks run on."""

import os
from pathlib import Path

import numpy as np
import scipy.io
from scipy.ndimage import gaussian_filter

import pyg_hsi
from pyg_hsi import Labels, Scene

NAMES = ("indian_pines", "salinas_a", "salinas_pca3", "samson", "potsdam")


def folder() -> Path:
    return Path(os.environ["PYG_HSI_TEST_DATA"]) / "scenes"


def load(name: str) -> tuple[Scene, Labels]:
    """Indian Pines is bundled; the others are read from the folder in PYG_HSI_TEST_DATA."""
    if name in DERIVED:
        scene, labels = load("indian_pines")
        cube, codes = DERIVED[name](scene.read(), np.asarray(labels), np.random.default_rng(0))
        return Scene(cube, name=name), Labels.from_codes(codes)
    if name == "indian_pines":
        with np.load(Path(pyg_hsi.__file__).parent / "datasets/indian_pines.npz") as file:
            return Scene(file["cube"], name=name), Labels.from_codes(file["labels"])
    if name == "potsdam":
        scene = pyg_hsi.read_scene(folder() / "potsdam/cube.tif")
        return scene, pyg_hsi.read_labels(folder() / "potsdam/labels.tif", scene)
    if (path := folder() / name / "cube.npy").exists():
        scene = pyg_hsi.read_scene(path)
        return scene, pyg_hsi.read_labels(path.with_name("labels.npy"), scene)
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


def photograph(cube, codes, rng):
    """Three visible bands, in 8 bits."""
    return np.round(cube[..., [29, 19, 9]] / 40).astype(np.uint8), codes


def town(cube, codes, rng):
    """Lots of 2 to 8 pixels and roads of one, filled with real spectra and slightly blurred."""
    out, truth = np.zeros((120, 120, cube.shape[2])), np.zeros((120, 120), int)

    def fill(window, code):
        pixels = np.argwhere(codes == code)
        nearby = pixels[np.abs(pixels - rng.choice(pixels)).max(1).argsort()[:60]]
        drawn = rng.choice(nearby, truth[window].shape)
        out[window], truth[window] = cube[drawn[..., 0], drawn[..., 1]], code

    fill(np.s_[:, :], 6)
    for row, column, height, width in rng.integers([0, 0, 2, 2], [118, 118, 9, 9], (900, 4)):
        fill(np.s_[row : row + height, column : column + width], rng.choice([2, 3, 5, 6, 10, 11]))
    for line in range(7, 120, 17):
        fill(np.s_[line, :], 15)
        fill(np.s_[:, line], 15)
    return gaussian_filter(out, (0.35, 0.35, 0)) + rng.normal(0, 3, out.shape), truth


def ragged(cube, codes, rng):
    """Only the labelled pixels hold data, on a canvas four times as large, and 20 are wild."""
    cube = np.where(codes[..., None] > 0, cube, np.nan)
    rows, columns = rng.choice(np.argwhere(codes > 0), 20).T
    cube[rows, columns, rng.integers(200, size=20)] = rng.choice([-1e6, 1e9], 20)
    return np.pad(cube, [(72, 73), (72, 73), (0, 0)], constant_values=np.nan), np.pad(
        codes, (72, 73)
    )


DERIVED = {make.__name__: make for make in (photograph, town, ragged)}
