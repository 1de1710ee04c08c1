"""What five folds cost, in fits of the default model on all the labels."""

import numpy as np
import scenes
from measure import race

import pyg_hsi
from pyg_hsi.evaluation import cross_validate


def compare(name: str, cubes: list[np.ndarray], labels: list[np.ndarray]) -> None:
    model = pyg_hsi.DiffusionClassifier()
    fit, folds = race(
        lambda: model.fit(cubes, labels), lambda: cross_validate(model, cubes, labels), rounds=2
    )
    print(f"| {name} | {fit:.1f} | {folds:.1f} | {folds / fit:.1f} |", flush=True)


def main() -> None:
    print("| labels | one fit, s | five folds, s | fits |\n|---|--:|--:|--:|")
    cube, codes = scenes.enlarge(145, 145)
    compare("Indian Pines, all", [cube], [codes])
    tiles = [
        np.s_[top : top + 29, left : left + 29]
        for top, left in 29 * np.argwhere(np.ones((5, 5), int))
    ]
    compare("The same as 25 images", [cube[one] for one in tiles], [codes[one] for one in tiles])
    cube, codes = scenes.enlarge(500, 500)
    compare(
        "500 x 500, 30 points a class", [cube], [np.asarray(pyg_hsi.split(codes, "random:30")[0])]
    )


if __name__ == "__main__":
    main()
