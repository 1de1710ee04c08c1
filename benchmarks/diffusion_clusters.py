"""Clustering accuracy of `diffusion` beside k-means, on real and derived scenes."""

import argparse

import numpy as np
import scenes

import pyg_hsi
from pyg_hsi import DiffusionClusterer, KMeansClusterer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", nargs="+", default=[*scenes.NAMES, *scenes.DERIVED])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    print("| scene | context | ACC | NMI | ARI | k-means ACC |\n" + "|---" * 6 + "|")
    for name in args.scenes:
        scene, labels = scenes.load(name)
        runs = []
        for seed in range(args.first_seed, args.first_seed + args.seeds):
            models = [
                kind(len(labels.classes), random_state=seed)
                for kind in (DiffusionClusterer, KMeansClusterer)
            ]
            ours, rival = (
                pyg_hsi.evaluate(model.fit_predict(scene), labels, clusters=True)
                for model in models
            )
            runs.append([ours.acc, ours.nmi, ours.ari, rival.acc])
        context = models[0].context_
        means = " | ".join(f"{100 * value:.1f}" for value in np.mean(runs, axis=0))
        print(f"| {name} | {max(context, key=context.get)} | {means} |", flush=True)


if __name__ == "__main__":
    main()
