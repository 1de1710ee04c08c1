"""Accuracy of the default classifier from suggested pixels, beside as many random ones."""

import argparse

import numpy as np
import scenes

from pyg_hsi import DiffusionClassifier, Scene, suggest

COUNTS = 48, 96


def accuracies(scene: Scene, truth: np.ndarray, seed: int) -> list[float]:
    """At each count, OA on the other labels: from suggested pixels, then from random ones."""
    suggested, found = np.zeros_like(truth), []
    shuffled = np.random.default_rng(seed).permutation(np.argwhere(truth))
    for count in COUNTS:
        while (known := np.count_nonzero(suggested)) < count:
            pixels = suggest(scene, suggested, 12 if known else 24, truth > 0, seed)
            suggested[*pixels.T] = truth[*pixels.T]
        random = np.zeros_like(truth)
        random[*shuffled[:count].T] = truth[*shuffled[:count].T]
        for train in suggested, random:
            found.append(DiffusionClassifier().fit(scene, train).score(scene, truth - train))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["indian_pines", "muufl", "samson", "potsdam"]
    parser.add_argument("--scenes", nargs="+", default=names)
    parser.add_argument("--seeds", type=int, nargs="+", default=[20, 21, 22])
    args = parser.parse_args()
    print("| scene | 48 suggested | 48 random | 96 suggested | 96 random |\n" + "|---" * 5 + "|")
    for name in args.scenes:
        scene, labels = scenes.load(name)
        truth = np.asarray(labels.where(scene.valid))
        means = np.mean([accuracies(scene, truth, seed) for seed in args.seeds], axis=0)
        print(f"| {name} |", " | ".join(f"{100 * value:.1f}" for value in means), "|", flush=True)


if __name__ == "__main__":
    main()
