"""Clustering accuracy of `diffusion` beside k-means, on real and derived scenes."""

import argparse

import numpy as np
import scenes

import pyg_hsi
from pyg_hsi import DiffusionClusterer, KMeansClusterer, Labels, Scene


def objects(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Twelve 5 x 5 objects of two materials on a third, lit 7% unevenly."""
    index = np.zeros((120, 120), int)
    for number, cell in enumerate(rng.choice(144, 12, replace=False)):
        row, column = 10 * np.array(divmod(cell, 12)) + 2
        index[row : row + 5, column : column + 5] = 1 + number % 2
    light = np.linspace(0.93, 1.07, 120)[:, None]
    return rng.normal(0.4, 0.02, (3, 40))[index] * light + rng.normal(
        0, 0.005, (120, 120, 40)
    ), index


def layers(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A core of four materials in layers 1 to 5 pixels thick, in 8 noisy bands."""
    strip = np.repeat(rng.integers(1, 4, 200).cumsum() % 4, rng.integers(1, 6, 200))
    index = np.tile(strip, (40, 1))
    light = np.linspace(0.93, 1.07, 40)[:, None, None]
    return rng.normal(0.4, 0.04, (4, 8))[index] * light + rng.normal(
        0, 0.02, (*index.shape, 8)
    ), index


DRAWN = {"objects": objects, "layers": layers}


def load(name: str, seed: int) -> tuple[Scene, Labels]:
    if name not in DRAWN:
        return scenes.load(name)
    cube, index = DRAWN[name](np.random.default_rng(seed))
    return Scene(cube), Labels.from_codes(index + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*scenes.NAMES, "muufl", "raleigh", *scenes.DERIVED, *DRAWN]
    parser.add_argument("--scenes", nargs="+", default=names)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=20)
    args = parser.parse_args()
    print("| scene | context | ACC | NMI | ARI | k-means ACC |\n" + "|---" * 6 + "|")
    for name in args.scenes:
        runs, contexts = [], set()
        for seed in range(args.first_seed, args.first_seed + args.seeds):
            scene, labels = load(name, seed)
            models = [
                kind(len(labels.classes), random_state=seed)
                for kind in (DiffusionClusterer, KMeansClusterer)
            ]
            ours, rival = (
                pyg_hsi.evaluate(model.fit_predict(scene), labels, clusters=True)
                for model in models
            )
            runs.append([ours.acc, ours.nmi, ours.ari, rival.acc])
            contexts.add(models[0].context_)
        means = " | ".join(f"{100 * value:.1f}" for value in np.mean(runs, axis=0))
        print(f"| {name} | {', '.join(sorted(contexts))} | {means} |", flush=True)


if __name__ == "__main__":
    main()
