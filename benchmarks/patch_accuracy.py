"""Accuracy of DAPGNet and GraphMamba, on all test pixels of seeded splits.

The default, one seed of GraphMamba on Indian Pines, takes about a minute. DAPGNet takes minutes
for each seed.
"""

import argparse
import ast
from pathlib import Path

import numpy as np
import scenes

import pyg_hsi

MODELS = {"dapgnet": "DAPGNetClassifier", "graphmamba": "GraphMambaClassifier"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=MODELS, default="graphmamba")
    parser.add_argument("--scene", choices=scenes.NAMES, default="indian_pines")
    parser.add_argument("--split", default="random:25%")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=LITERAL")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep each seed's model")
    args = parser.parse_args()
    pairs = (setting.split("=", 1) for setting in args.set)
    settings = {key: ast.literal_eval(value) for key, value in pairs}
    scene, labels = scenes.load(args.scene)

    print(f"{args.model} {settings or ''} on {args.scene} at {args.split}\n")
    print("| seed | OA | AA | kappa |\n|---|---|---|---|")
    rows = []
    for seed in args.seeds:
        train, test = pyg_hsi.split(labels, args.split, seed=seed)
        model = getattr(pyg_hsi, MODELS[args.model])(random_state=seed, **settings)
        class_map = model.fit(scene, train).predict(scene, where=test.labelled)
        scores = pyg_hsi.evaluate(class_map, test)
        rows.append(100 * np.array([scores.oa, scores.aa, scores.kappa]))
        print(f"| {seed} |", *(f"{score:.2f} |" for score in rows[-1]), flush=True)
        if args.save:
            args.save.mkdir(parents=True, exist_ok=True)
            model.save(args.save / f"{seed}.model")
    if len(rows) > 1:
        spreads = zip(np.mean(rows, axis=0), np.std(rows, axis=0, ddof=1))
        print("| mean |", *(f"{mean:.2f} ± {spread:.2f} |" for mean, spread in spreads))


if __name__ == "__main__":
    main()
