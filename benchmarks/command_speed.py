"""Start-up, and every model through the command line and the estimator, at two sizes."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scenes
from measure import command, seconds

import pyg_hsi
from pyg_hsi.estimators.registry import CLASSIFIERS, CLUSTERERS, estimator_class

SIZES = (50, 70), (150, 233)
NETWORKS = "graphmamba", "superpixel_gcn", "cegcn", "ssftt", "hybridsn"
QUICK = {"dapgnet": {"epochs": 1, "patch_size": 5}} | {name: {"epochs": 1} for name in NETWORKS}


def start_up(folder: Path) -> None:
    print("| start-up | seconds |\n|---|--:|")
    for words in (
        "--help",
        "info indian_pines",
        "classify indian_pines --split random:5% -o m.tif",
    ):
        quiet = " --plot m.png -q" * words.startswith("classify")
        best = min(command(words + quiet, folder)[0] for _ in range(2))
        print(f"| `pyg-hsi {words}{quiet}` | {best:.2f} |")
    importing = [sys.executable, "-c", "import torch, torch_geometric, sklearn.base"]
    best = seconds(lambda: subprocess.run(importing, check=True), 2)
    print(f"| `{importing[-1]}` | {best:.2f} |")


def models(folder: Path) -> None:
    titles = " | ".join(f"{way}, {h} x {w}" for h, w in SIZES for way in ("estimator", "command"))
    print(f"\n| seconds | {titles} |\n|---" + "|--:" * 4 + "|")
    for task, registry in ("classify", CLASSIFIERS), ("cluster", CLUSTERERS):
        for name in registry:
            times = [time for size in SIZES for time in both_ways(folder, task, name, size)]
            print(f"| {task} `{name}` |", " | ".join(f"{t:.2f}" for t in times), "|", flush=True)


def both_ways(folder: Path, task: str, name: str, size: tuple[int, int]) -> tuple[float, float]:
    cube, codes = scenes.enlarge(*size, 120)
    train = np.asarray(pyg_hsi.split(codes, "random:10")[0])
    np.save(folder / "cube.npy", cube)
    np.save(folder / "train.npy", train)
    settings = QUICK.get(name, {})
    model = estimator_class(name, CLASSIFIERS if task == "classify" else CLUSTERERS)(**settings)
    words = f"{task} cube.npy --model {name} -o map.tif -q "
    words += "--labels train.npy" if task == "classify" else "-k 8"
    words += "".join(f" --set {key}={value}" for key, value in settings.items())
    return seconds(lambda: model.fit(cube, train).predict(cube), 1), command(words, folder)[0]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        for part in (start_up, models):
            part(Path(name))


if __name__ == "__main__":
    main()
