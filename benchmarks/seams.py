"""How far the default models' tiled maps agree with their maps of the scene in one piece."""

import argparse
from unittest.mock import patch

import numpy as np
import scenes

import pyg_hsi


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=1000)
    side = parser.parse_args().side
    cube, codes = scenes.enlarge(side, side)
    scene, models = pyg_hsi.Scene(cube), {}
    for split in "random:30", "blocks:30%":
        train = pyg_hsi.split(codes, split)[0]
        models[f"classify, `{split}`"] = pyg_hsi.DiffusionClassifier().fit(scene, train)
    models["cluster"] = pyg_hsi.DiffusionClusterer(16).fit(scene)
    print("| job | pixels that differ |\n|---|--:|")
    for name, model in models.items():
        tiled = model.predict(scene)
        with patch("pyg_hsi.estimators.diffusion.features._TILE", side):
            print(f"| {name} | {np.sum(tiled != model.predict(scene))} of {tiled.size:,} |")


if __name__ == "__main__":
    main()
