"""Accuracy of `diffusion` away from its labels, beside eight short scikit-learn scripts."""

import argparse
from collections import defaultdict

import numpy as np
import scenes
from scipy import ndimage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import pyg_hsi
from pyg_hsi.evaluation.calibration import Calibration

SCRIPTS = {
    "LDA": LinearDiscriminantAnalysis("lsqr", "auto"),
    "logistic regression": LogisticRegression(max_iter=200),
    "SVM": SVC(C=100),
    "forest": RandomForestClassifier(50, random_state=0),
}
# Each task's data, how it is split, and how many images train.
TASKS = {
    "trees": ("images", 42),
    "grains": ("images", 10),
    "potsdam": ("images", 9),
    "slovenia": ("dates", 1),
    "raleigh": ("regions", 1),
    "muufl": ("blocks", 1),
    "indian_pines": ("blocks", 1),
    "salinas_pca3": ("blocks", 1),
}


def load(name: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Cubes with NaN for no data, each with its codes."""
    home = scenes.folder() / name
    if cubes := sorted(home.glob("cubes/*.npy")):
        pairs = [(np.load(f).astype("f4"), np.load(home / "labels" / f.name)) for f in cubes]
        return pairs[2:] if name == "slovenia" else pairs  # its first two dates are clouded
    if name in scenes.NAMES:
        scene, labels = scenes.load(name)
        cube, codes = np.where(scene.valid[..., None], scene.read(), np.nan), np.asarray(labels)
    else:
        cube, codes = np.load(home / "cube.npy").astype("f4"), np.load(home / "labels.npy")
        cube[~cube.any(2)] = np.nan
    codes = np.where(np.isnan(cube[..., 0]), 0, codes)
    if name != "potsdam":
        return [(cube, codes)]
    corners = [(32 * row, 32 * column) for row, column in np.ndindex(6, 5)]
    return [(cube[r : r + 32, c : c + 32], codes[r : r + 32, c : c + 32]) for r, c in corners]


def split(pairs: list, kind: str, count: int, rng: np.random.Generator) -> tuple[list, list]:
    """The training and the test pairs."""
    if kind in ("images", "dates"):
        pairs = [pairs[i] for i in rng.permutation(len(pairs)) if pairs[i][1].any()]
    if kind == "images":
        return pairs[:count], pairs[count:]
    cube, codes = pairs[0]
    rows, columns = np.indices(codes.shape)
    if kind == "dates":
        side = columns - codes.shape[1] // 2
        return [(cube, codes * (side < 0))], [(pairs[1][0], codes * (side > 2))]
    trains = np.zeros(codes.shape, bool)
    angle = rng.uniform(0, 2 * np.pi) if kind == "blocks" else 0
    for own in (codes == code for code in np.setdiff1d(codes, 0)):
        if kind == "blocks":
            order = np.argsort(rows[own] * np.cos(angle) + columns[own] * np.sin(angle))
            trains.flat[np.flatnonzero(own)[order[: max(round(0.3 * own.sum()), 1)]]] = True
        else:
            regions, found = ndimage.label(own, np.ones((3, 3)))
            trains |= np.isin(regions - 1, rng.permutation(found)[: max(found // 2, 1)])
    untested = ndimage.maximum_filter(trains, 7) if kind == "blocks" else trains
    return [(cube, codes * trains)], [(cube, codes * ~untested)]


def script_maps(train: list, test: list) -> dict[str, list[np.ndarray]]:
    """Each script's maps, without and with a majority vote in 5 x 5 pixels."""
    x, y = (np.concatenate([pair[i][pair[1] > 0] for pair in train]) for i in (0, 1))
    kept = np.random.default_rng(0).permutation(len(y))[:4000]
    scaler, maps = StandardScaler().fit(x[kept]), defaultdict(list)
    for name, script in SCRIPTS.items():
        script.fit(scaler.transform(x[kept]), y[kept])
        for cube, codes in test:
            found = np.zeros_like(codes)
            near = ndimage.maximum_filter(codes > 0, 5) & ~np.isnan(cube[..., 0])
            found[near] = script.predict(scaler.transform(cube[near]))
            own = np.float32(found[..., None] == script.classes_)
            votes = ndimage.uniform_filter(own, (5, 5, 1)) + 1e-3 * own
            maps[name].append(found)
            maps[f"{name} and vote"].append(script.classes_[votes.argmax(2)])
    return maps


def our_maps(model, test: list) -> tuple[list[np.ndarray], float]:
    """The maps, and their calibration error."""
    maps, calibration = [], Calibration()
    for cube, codes in test:
        probabilities, tested = model.predict_proba(cube), codes > 0
        maps.append(model.classes_[probabilities.argmax(2)])
        calibration.add(probabilities.max(2)[tested], (maps[-1] == codes)[tested])
    return maps, calibration.error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=list(TASKS), choices=list(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(30, 35))
    args = parser.parse_args()
    print("| task | diffusion | expected | calibration error | best script | which |")
    print("|---|--:|--:|--:|--:|---|")
    for name in args.tasks:
        pairs, accuracy, claims = load(name), defaultdict(float), []
        for seed in args.seeds:
            train, test = split(pairs, *TASKS[name], np.random.default_rng(seed))
            model = pyg_hsi.DiffusionClassifier().fit(*map(list, zip(*train)))
            maps, error = our_maps(model, test)
            claims.append((100 * model.expected_accuracy_, 100 * error))
            for who, found in (script_maps(train, test) | {"ours": maps}).items():
                right = [(one == codes)[codes > 0] for one, (_, codes) in zip(found, test)]
                accuracy[who] += 100 * np.concatenate(right).mean() / len(args.seeds)
        ours, best = accuracy.pop("ours"), max(accuracy, key=accuracy.get)
        figures = " | ".join(f"{x:.1f}" for x in (ours, *np.mean(claims, 0), accuracy[best]))
        print(f"| {name} | {figures} | {best} |", flush=True)


if __name__ == "__main__":
    main()
