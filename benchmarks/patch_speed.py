"""DAPGNet, GraphMamba and PatchLoader beside plain transcriptions and PyG's own loader.

Everything runs on Indian Pines (200 bands), enlarged if --side asks for more. Our prediction is the
estimator's, from the raw cube to the map. A plain model is timed on a sample of ready-cut patches,
at its best batch size. Each time is the best of several rounds that take turns with the rival's.
"""

import argparse
import runpy
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import scenes
import torch
from torch_geometric.loader import DataLoader

import pyg_hsi
from pyg_hsi.data import PatchDataset, PatchLoader
from pyg_hsi.estimators.training import Recipe, Trainer

Job = tuple[Callable[[], object], int]  # a function, and the number of patches that it handles


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.device = args, torch.device(args.device)
        self.on_cpu = self.device.type == "cpu"
        self.clock = time.process_time if args.cpu_time else time.perf_counter
        self.scene, self.labels = scenes.load("indian_pines")

    def compare(self, name: str, ours: Job, rivals: dict[int, Job], rounds: int = 3) -> None:
        """Print our time per patch beside that of the rival's best batch size."""
        jobs = {0: ours, **rivals}
        best = dict.fromkeys(jobs, np.inf)
        for _ in range(rounds + 2 * (not self.on_cpu)):
            for key, (function, patches) in jobs.items():
                start = self.clock()
                function()
                if not self.on_cpu:
                    torch.cuda.synchronize(self.device)
                best[key] = min(best[key], 1e3 * (self.clock() - start) / patches)
        batch = min(rivals, key=best.__getitem__)
        times = f"{best[0]:.4g} | {best[batch]:.4g} | {batch} | {best[batch] / best[0]:.2f}x"
        print(f"| {name} | {times} |", flush=True)

    def plain(self, name: str, *arguments: int) -> torch.nn.Module:
        module = runpy.run_path(str(self.args.baselines / f"plain_{name.lower()}.py"))
        return module[f"Plain{name}"](*arguments).to(self.device)

    def network(
        self, name: str, side: int, batches: list[int], step: int, **settings: object
    ) -> None:
        """Time a map of ``side`` x ``side`` pixels, and a training step of ``step`` patches."""
        model = getattr(pyg_hsi, f"{name}Classifier")(epochs=1, device=self.args.device, **settings)
        model.fit(self.scene, pyg_hsi.split(self.labels, "random:2", seed=0)[0])
        dataset = PatchDataset(
            self.scene, self.labels, model.patch_size, 1, model.projection_, device=self.device
        )
        count = 2 * max(*batches, step)
        patches, y = dataset.gather(np.random.default_rng(0).choice(len(dataset), count))
        patches = patches.permute(0, 3, 1, 2).contiguous()
        plain = self.plain(name, patches.size(1), dataset.num_classes)

        @torch.inference_mode()
        def predict_plainly(batch: int) -> None:
            for part in patches[: 2 * max(batches)].split(batch):
                plain(part)

        plain.eval()
        scene = pyg_hsi.Scene(scenes.enlarge(side, side)[0])
        rivals = {batch: (partial(predict_plainly, batch), 2 * max(batches)) for batch in batches}
        ours = partial(model.predict, scene), side * side
        self.compare(f"{name}, mapping {side} x {side}", ours, rivals, rounds=2)

        optimizer = torch.optim.AdamW(plain.train().parameters())
        trainer = Trainer(model.network_, dataset, Recipe(1, step, 1e-3, 0, "constant", True, 0))

        def step_plainly() -> None:
            optimizer.zero_grad()
            plain.loss(patches[:step], y[:step]).backward()
            optimizer.step()

        rounds = 2 if name == "DAPGNet" else 20
        rivals = {step: (step_plainly, step)}
        self.compare(f"{name}, training step", (trainer.run, step), rivals, rounds)

    def loader(self, size: int, bands: int, batch: int) -> None:
        cube = self.scene.read()[..., :bands]
        dataset = PatchDataset(cube, self.labels, size, device=self.device)

        def read(kind: type) -> None:
            for _ in islice(kind(dataset, batch, shuffle=True), 20):
                pass

        ours, stock = ((partial(read, kind), 20 * batch) for kind in (PatchLoader, DataLoader))
        self.compare(f"PatchLoader, {size} x {size} x {bands}", ours, {batch: stock})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "baselines", type=Path, help="the folder of plain_dapgnet.py and plain_graphmamba.py"
    )
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--side", type=int, help="of the mapped scene; by default to suit the device"
    )
    parser.add_argument("--only", choices=["dapgnet", "graphmamba", "loader"])
    parser.add_argument("--cpu-time", action="store_true", help="for one thread on a busy machine")
    args = parser.parse_args()
    bench = Bench(args)

    print(f"{args.device}, {torch.get_num_threads()} threads; ms per patch\n")
    print("| task | ours | rival | its batch | ratio |\n|---|---|---|---|---|")
    if args.only in (None, "dapgnet"):
        side, batches = (58, [1, 2, 4, 8]) if bench.on_cpu else (290, [32, 128, 512])
        bench.network("DAPGNet", args.side or side, batches, 64, components=None)
    if args.only in (None, "graphmamba"):
        side, batches = (145, [64, 128, 256, 512]) if bench.on_cpu else (580, [1024, 4096, 16384])
        bench.network("GraphMamba", args.side or side, batches, 56)
    if args.only in (None, "loader"):
        bench.loader(15, 200, 64)
        bench.loader(9, 200, 64)
        bench.loader(8, 15, 256)


if __name__ == "__main__":
    main()
