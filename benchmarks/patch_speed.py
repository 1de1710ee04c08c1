"""DAPGNet and GraphMamba beside plain transcriptions, on Indian Pines (200 bands) enlarged.

Our prediction is the estimator's, from the raw cube to the map. A plain model is timed on a sample
of ready-cut patches, at its best batch size.
"""

import argparse
from functools import partial

import numpy as np
import scenes
import torch
from measure import heading, race, row
from plain_dapgnet import PlainDAPGNet
from plain_graphmamba import PlainGraphMamba

import pyg_hsi
from pyg_hsi.data import PatchDataset
from pyg_hsi.estimators.patch.task import PatchTask
from pyg_hsi.estimators.training.loop import Plan, Trainer


class Bench:
    def __init__(self, name: str, args: argparse.Namespace, **settings: object) -> None:
        self.name = name
        scene, labels = scenes.load("indian_pines")
        model = getattr(pyg_hsi, f"{name}Classifier")(epochs=1, device=args.device, **settings)
        self.model = model.fit(scene, pyg_hsi.split(labels, "random:2", seed=0)[0])
        self.dataset = PatchDataset(
            scene, labels, model.patch_size, 1, model.projection_, device=args.device
        )
        plain = PlainDAPGNet if name == "DAPGNet" else PlainGraphMamba
        self.plain = plain(model.projection_.channels, self.dataset.num_classes).to(args.device)

    def patches(self, count: int) -> tuple[torch.Tensor, torch.Tensor]:
        patches, y = self.dataset.gather(np.random.default_rng(0).choice(len(self.dataset), count))
        return patches.permute(0, 3, 1, 2).contiguous(), y

    def mapping(self, side: int, batches: list[int]) -> None:
        patches = self.patches(2 * max(batches))[0]
        scene = pyg_hsi.Scene(scenes.enlarge(side, side)[0])

        @torch.inference_mode()
        def plainly(batch: int) -> None:
            for part in patches.split(batch):
                self.plain(part)

        self.plain.eval()
        rivals = (partial(plainly, batch) for batch in batches)
        ours, *theirs = race(partial(self.model.predict, scene), *rivals, rounds=2)
        name, best = f"{self.name}, mapping {side} x {side}", batches[np.argmin(theirs)]
        rival = f"plain, in batches of {best}"
        row(name, 1e6 * ours / side**2, rival, 1e6 * min(theirs) / len(patches))

    def training(self, batch: int, steps: int) -> None:
        patches, y = self.patches(batch)
        optimizer = torch.optim.AdamW(self.plain.train().parameters())
        samples = np.arange(len(self.dataset))
        task = PatchTask(self.model.network_, self.dataset, samples, batch, augment=True)
        trainer = Trainer(task, Plan(steps, 1e-3, 0, "constant", seed=0))

        def ours() -> None:
            trainer.network.train()
            for step in range(steps):
                trainer.backward(step)
                trainer.optimizer.step()

        def plainly() -> None:
            for _ in range(steps):
                optimizer.zero_grad()
                self.plain.loss(patches, y).backward()
                optimizer.step()

        times = 1e6 * np.array(race(ours, plainly, rounds=2 if steps == 1 else 4)) / batch / steps
        row(f"{self.name}, training in batches of {batch}", times[0], "plain", times[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()
    on_cpu = args.device == "cpu"

    heading("µs per patch")
    bench = Bench("DAPGNet", args, components=None)
    for side in (37, 117) if on_cpu else (145, 460):
        bench.mapping(side, [1, 2, 4, 8] if on_cpu else [32, 128, 512])
    for batch in 16, 64:
        bench.training(batch, 1 if on_cpu else 20)
    bench = Bench("GraphMamba", args)
    for side in (67, 212) if on_cpu else (316, 1000):
        bench.mapping(side, [64, 128, 256, 512] if on_cpu else [1024, 4096, 16384])
    for batch in 56, 560:
        bench.training(batch, max(1, 280 // batch) if on_cpu else 20)


if __name__ == "__main__":
    main()
