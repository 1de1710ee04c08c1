"""Why JSRL's learned stages add nothing: what limits its accuracy, and other ways to use them."""

import argparse
from collections.abc import Iterator

import numpy as np
import scenes
import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pyg_hsi import JSRLClusterer, Labels, Scene, evaluate
from pyg_hsi.estimators.jsrl.descriptors import _unit_spread, cluster_regions
from pyg_hsi.estimators.jsrl.self_training import self_train
from pyg_hsi.estimators.jsrl.topology import AdjacencySearch, train_vgae
from pyg_hsi.nn import ResidualGAT, SuperpixelVGAE, pool_pixels


class Regions:
    """The regions of a fitted model, beside the labels."""

    def __init__(self, model: JSRLClusterer, labels: Labels) -> None:
        self.graph, self.x, self.labels = model.regions_[0], model.descriptors_, labels
        self.k, self.seed = model.n_clusters, model.random_state
        y = torch.from_numpy(labels.index[self.graph.mask().numpy()]).long()
        self.votes = scatter(torch.eye(self.k + 1)[y][:, :-1], self.graph.assignment)

    def ceiling(self) -> float:
        """The accuracy if each region took its commonest class."""
        return float(self.votes.amax(dim=1).sum() / self.votes.sum())

    def score(self, clusters: Tensor) -> float:
        """The accuracy of one cluster for each valid pixel."""
        codes = np.zeros(self.labels.shape, int)
        codes[self.graph.mask().numpy()] = clusters.numpy() + 1
        return evaluate(codes, self.labels, clusters=True).acc

    def cluster(self, features: Tensor, seed: int) -> Tensor:
        clusters = cluster_regions(features, self.graph.area, self.k, seed)
        return torch.from_numpy(clusters)[self.graph.assignment]

    def accuracy(self, features: Tensor) -> float:
        return np.mean([self.score(self.cluster(features, self.seed + run)) for run in (0, 100)])

    def beside(self, embedding: Tensor, spread: float) -> float:
        embedding = spread * _unit_spread(embedding, self.graph.area)
        return self.accuracy(torch.cat([embedding, self.x], dim=1))


def autoencoders(regions: Regions) -> Iterator[tuple[str, float]]:
    x, touching, area = regions.x, regions.graph.edge_index, regions.graph.area
    search = AdjacencySearch(x, touching, 0.6)
    edges, vgae = search.edges(search.start), SuperpixelVGAE(x.size(1))
    yield "VGAE, untrained", regions.beside(train_vgae(vgae, x, edges, epochs=0), 0.3)
    z = train_vgae(vgae, x, edges)
    yield "VGAE", regions.beside(z, 0.3)
    yield "VGAE, with a spread of 1", regions.beside(z, 1)
    yield "VGAE, without the descriptors", regions.accuracy(z)

    vgae, decoder = SuperpixelVGAE(x.size(1)), torch.nn.Linear(32, x.size(1))
    optimizer = torch.optim.Adam([*vgae.parameters(), *decoder.parameters()], 1e-2, fused=True)
    for _ in range(100):
        optimizer.zero_grad()
        z = vgae.encode(x, edges)
        loss = vgae.adjacency_loss(z, edges) + vgae.kl_loss() / len(x)
        (loss + 5 * ((decoder(z) - x).square().sum(dim=1) * area).sum() / area.sum()).backward()
        optimizer.step()
    decoded = decoder(vgae.eval().encode(x, edges)).detach()
    yield "VGAE that also decodes the descriptors", regions.accuracy(torch.cat([decoded, x], dim=1))

    classes = regions.votes.argmax(dim=1).where(regions.votes.any(dim=1), -1)
    perfect = touching[:, classes[touching[0]] == classes[touching[1]]]
    z = train_vgae(SuperpixelVGAE(x.size(1)), x, perfect)
    yield "VGAE on the labels' edges", regions.beside(z, 0.3)
    yield "the same, with a spread of 1", regions.beside(z, 1)


def attention(regions: Regions, model: JSRLClusterer) -> Iterator[tuple[str, float]]:
    pixels = model.pixel_graph_
    pseudo = torch.from_numpy(model.initial_labels_[0][regions.graph.mask().numpy()] - 1).long()
    network, seen = ResidualGAT(pixels.num_features, 32, int(pseudo.max()) + 1), {}
    network.lin_out.register_forward_hook(lambda _, given, out: seen.update(x=given[0], y=out))
    self_train(network, pixels, pseudo, 100, 3e-3)  # whose last call is on all pixels
    for name, features in (
        ("hidden features", seen["x"]),
        ("posteriors", seen["y"].softmax(1).sqrt()),
    ):
        yield f"GAT's {name}", regions.beside(pool_pixels(features, regions.graph.assignment), 0.5)

    network = ResidualGAT(pixels.num_features, 32, regions.k)
    clusters = regions.cluster(regions.x, regions.seed)
    yield "GAT on the final map", regions.score(self_train(network, pixels, clusters, 100, 2e-3))


def measure(scene: Scene, labels: Labels, seed: int) -> Iterator[tuple[str, float]]:
    settings = {"n_clusters": len(labels.classes), "use_vgae": False, "device": "cpu"}
    model = JSRLClusterer(**settings, random_state=seed).fit(scene)
    plain = JSRLClusterer(**settings, random_state=seed, init=model.initial_labels_, use_gat=False)
    for name, fitted in ("before", plain.fit(scene)), ("after", model):
        regions = Regions(fitted, labels)
        yield f"ceiling {name} the GAT", regions.ceiling()
        yield f"k-means {name} the GAT", regions.accuracy(regions.x)
    torch.manual_seed(seed)
    yield from autoencoders(regions)
    yield from attention(regions, model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", nargs="+", default=["indian_pines"], choices=scenes.NAMES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    args = parser.parse_args()
    runs = [[dict(measure(*scenes.load(n), seed)) for seed in args.seeds] for n in args.scenes]

    print("| ACC (%) |", " | ".join(args.scenes), "| mean |")
    print("|---" * (len(args.scenes) + 2) + "|")
    for name in runs[0][0]:
        means = [100 * np.mean([run[name] for run in scene]) for scene in runs]
        print("|", name, "|", " | ".join(f"{one:.1f}" for one in (*means, np.mean(means))), "|")


if __name__ == "__main__":
    main()
