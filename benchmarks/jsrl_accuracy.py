"""JSRL's accuracy beside its initialiser and k-means, and what each of its stages adds."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scenes

from pyg_hsi import JSRLClusterer, KMeansClusterer, SAPCClusterer, Scene, evaluate


def variants(scene: Scene, k: int, seed: int, device: str) -> Iterator[tuple[str, np.ndarray]]:
    """Each stage has its own seed, so starting from a stored stage gives what a whole run gives."""

    def jsrl(**settings: object) -> JSRLClusterer:
        return JSRLClusterer(k, random_state=seed, device=device, **settings).fit(scene)

    yield "k-means", KMeansClusterer(k, random_state=seed).fit_predict(scene)
    sapc = SAPCClusterer(k, random_state=seed, device=device).fit_predict(scene)
    yield "SAPC", sapc
    full = jsrl()
    yield "JSRL", full.labels_[0]
    yield "no GAT", jsrl(init=full.initial_labels_, use_gat=False).labels_[0]
    refined = {"init": full.refined_labels_, "use_gat": False}
    yield "no VGAE", jsrl(**refined, use_vgae=False).labels_[0]
    yield "no QPSO", jsrl(**refined, use_qpso=False).labels_[0]
    yield (
        "none of the three",
        jsrl(init=full.initial_labels_, use_gat=False, use_vgae=False).labels_[0],
    )
    yield "no coordinates", jsrl(**refined, spatial_weight=0).labels_[0]
    yield "K pseudo-labels", jsrl(init=sapc).labels_[0]
    yield "SLIC superpixels", jsrl(superpixels="slic").labels_[0]


def measure(name: str, seed: int, device: str, folder: Path | None) -> dict[str, list[float]]:
    """ACC, NMI and ARI of each variant."""
    stored = folder and folder / f"{name}-{seed}.json"
    if stored and stored.exists():
        return json.loads(stored.read_text())
    scene, labels = scenes.load(name)
    results = {}
    for variant, codes in variants(scene, len(labels.classes), seed, device):
        scores = evaluate(codes, labels, clusters=True)
        results[variant] = [scores.acc, scores.nmi, scores.ari]
    if stored:
        stored.parent.mkdir(parents=True, exist_ok=True)
        stored.write_text(json.dumps(results))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", nargs="+", default=["indian_pines"], choices=scenes.NAMES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--keep", type=Path, help="a folder of finished runs, to resume from")
    args = parser.parse_args()
    runs = [[measure(n, seed, args.device, args.keep) for seed in args.seeds] for n in args.scenes]

    print("| ACC (%) |", " | ".join(args.scenes), "| mean | mean NMI | mean ARI |")
    print("|---" * (len(args.scenes) + 4) + "|")
    for variant in runs[0][0]:
        scores = 100 * np.array([[run[variant] for run in scene] for scene in runs])
        cells = [f"{acc.mean():.1f} ± {acc.std():.1f}" for acc in scores[..., 0]]
        means = [f"{mean:.1f}" for mean in scores.mean(axis=(0, 1))]
        print("|", " | ".join([variant, *cells, *means]), "|")


if __name__ == "__main__":
    main()
