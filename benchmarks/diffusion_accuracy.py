"""Overall accuracy of `diffusion` beside the SVM and the forest, on real and derived scenes."""

import argparse

import numpy as np
import scenes

import pyg_hsi
from pyg_hsi import DiffusionClassifier, ForestClassifier, Labels, SVMClassifier
from pyg_hsi.evaluation.calibration import Calibration

COMMON = ("random:10", "random:30", "blocks:30%")
SPLITS = dict.fromkeys((*scenes.NAMES, *scenes.DERIVED), COMMON) | {
    "indian_pines": ("random:5", *COMMON[:2], "random:1%", "random:5%", "hong", "dase", COMMON[2])
}


def draw(labels: Labels, spec: str, seed: int) -> tuple[Labels, Labels]:
    if ":" in spec:
        return pyg_hsi.split(labels, spec, seed)
    folder = scenes.folder() / "indian_pines"
    train, test = (np.load(folder / f"{spec}_{part}.npy") for part in ("train", "test"))
    return Labels.from_codes(train), Labels.from_codes(test)


def measure(model, scene, train: Labels, test: Labels) -> tuple[float, float, float]:
    """Overall and average accuracy, and the calibration error in 15 bins, in percent."""
    class_map, truth, calibration = np.zeros(test.shape, int), np.asarray(test), Calibration()
    for part in model.fit(scene, train).predict_windows(scene, where=test.labelled):
        class_map[part.window] = part.codes
        tested = test.index[part.window] >= 0
        calibration.add(part.confidence[tested], (part.codes == truth[part.window])[tested])
    scores = pyg_hsi.evaluate(class_map, test)
    return 100 * scores.oa, 100 * scores.aa, 100 * calibration.error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", nargs="+", default=list(SPLITS), choices=list(SPLITS))
    parser.add_argument("--splits", nargs="+", help="only these")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--no-baselines", action="store_true")
    args = parser.parse_args()
    print("| scene | split | OA | AA | calibration error | SVM | forest |\n" + "|---" * 7 + "|")
    for name in args.scenes:
        scene, labels = scenes.load(name)
        for spec in (spec for spec in SPLITS[name] if spec in (args.splits or SPLITS[name])):
            runs = []
            for seed in range(args.first_seed, args.first_seed + args.seeds):
                train, test = draw(labels.where(scene.valid), spec, seed)
                run = measure(DiffusionClassifier(random_state=seed), scene, train, test)
                rivals = [] if args.no_baselines else [SVMClassifier(), ForestClassifier(100, seed)]
                runs.append([*run, *(100 * m.fit(scene, train).score(scene, test) for m in rivals)])
            oa, *rest = np.mean(runs, axis=0)
            others = " | ".join(f"{value:.1f}" for value in rest)
            spread = np.std(runs, axis=0)[0]
            print(f"| {name} | {spec} | {oa:.2f} ± {spread:.2f} | {others} |", flush=True)


if __name__ == "__main__":
    main()
