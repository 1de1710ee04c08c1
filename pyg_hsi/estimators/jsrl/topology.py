"""JSRL's second stage: train a VGAE on the superpixel graph, and search for a better graph."""

import torch
from torch import Tensor
from torch.func import functional_call

from pyg_hsi.estimators.training.device import seeded
from pyg_hsi.nn.models.superpixel_vgae import SuperpixelVGAE, balanced_error, edge_logits
from pyg_hsi.progress import track
from pyg_hsi.transforms.grid import edge_distances

_SHARE_SPREAD = 0.1  # how far the particles' thresholds lie from the given one
_EDGE_NOISE = 0.1
_LEAST_PRICE = 0.05


def train_vgae(
    vgae: SuperpixelVGAE,
    x: Tensor,
    edge_index: Tensor,
    batch: Tensor | None = None,
    epochs: int = 200,
    lr: float = 1e-3,
) -> Tensor:
    """Train on eq. 11 and the KL term, and give each node's mean latent vector."""
    optimizer = torch.optim.Adam(vgae.parameters(), lr, fused=True)
    vgae.train()
    for _ in track(range(epochs), "VGAE"):
        optimizer.zero_grad()
        z = vgae.encode(x, edge_index)
        (vgae.adjacency_loss(z, edge_index, batch) + vgae.kl_loss() / len(x)).backward()
        optimizer.step()
    with torch.no_grad():
        return vgae.eval().encode(x, edge_index)


class AdjacencySearch:
    """The space that QPSO searches, and its objective (eqs. 12 to 14).

    A particle holds one score for each pair of touching regions, and keeps the pairs whose score
    is not negative.

    Args:
        x: The regions' descriptors.
        edge_index: All pairs of touching regions, in both directions.
        quantile: The share of them that the thresholded graph keeps, most similar first.
        batch: Each region's scene.

    Attributes:
        start: The particle that stands for the thresholded graph.
    """

    def __init__(
        self, x: Tensor, edge_index: Tensor, quantile: float, batch: Tensor | None = None
    ) -> None:
        self.x, self.batch = x, batch
        self.pairs = edge_index[:, edge_index[0] < edge_index[1]]
        self.edge_index = torch.cat([self.pairs, self.pairs.flip(0)], dim=1)
        distances = edge_distances(x, self.pairs)
        nearer = torch.searchsorted(distances.sort().values, distances)
        self.start = quantile - (nearer + 0.5) / max(1, len(distances))

    def edges(self, particle: Tensor) -> Tensor:
        """The particle's graph, as ``edge_index``."""
        return self.edge_index[:, (particle >= 0).repeat(2)]

    def swarm(self, particles: int) -> Tensor:
        """The thresholded graph, and random ones with other thresholds and some pairs swapped."""
        noise = _EDGE_NOISE * torch.randn_like(self.start.expand(particles, -1).contiguous())
        noise += _SHARE_SPREAD * torch.randn_like(noise[:, :1])
        noise[0] = 0
        # With scores of -1 and 1, QPSO's jumps seldom flip a pair on which the particles agree.
        return torch.where(self.start + noise >= 0, 1, -1).to(noise.dtype)

    def score(
        self,
        swarm: Tensor,
        vgae: SuperpixelVGAE,
        sparsity: float,
        steps: int = 10,
        lr: float = 1e-3,
    ) -> Tensor:
        """Train a copy of ``vgae`` on each particle's graph, all in one run, and give their losses.

        A loss is the mean squared error over the touching pairs, plus that over the non-edges,
        plus ``sparsity`` times the price of an edge times the share of the pairs that are kept.
        Every call draws the same random numbers, so that losses differ by the graph alone.
        """
        kept = (swarm >= 0).to(self.x.dtype)
        weights = {
            name: weight.detach().expand(len(swarm), *weight.shape).clone().requires_grad_()
            for name, weight in vgae.named_parameters()
        }

        def encode(weights: dict[str, Tensor], kept: Tensor) -> tuple[Tensor, Tensor]:
            return functional_call(vgae, weights, (self.x, self.edge_index, kept.repeat(2)))

        def training_loss(weights: dict[str, Tensor], kept: Tensor) -> Tensor:
            mu, logstd = encode(weights, kept)
            z = mu + torch.randn_like(mu) * logstd.exp()
            on_edges, off_edges = self._errors(z, self._probability(z), kept)
            return on_edges + off_edges + vgae.kl_loss(mu, logstd) / len(z)

        def error(weights: dict[str, Tensor], kept: Tensor) -> Tensor:
            z = encode(weights, kept)[0]
            probability = self._probability(z)
            return (kept - probability).square().mean() + self._errors(z, probability, kept)[1]

        optimizer = torch.optim.Adam(weights.values(), lr, fused=True)
        with seeded(self.x.device, 0):
            for _ in range(steps):
                optimizer.zero_grad()
                torch.vmap(training_loss, randomness="same")(weights, kept).sum().backward()
                optimizer.step()
            with torch.no_grad():
                errors = torch.vmap(error, randomness="same")(weights, kept)
        return errors + sparsity * self.price(vgae) * kept.mean(dim=1)

    @torch.no_grad()
    def price(self, vgae: SuperpixelVGAE) -> Tensor:
        """What keeping a pair gains on average: at this price, the better ones are worth it."""
        probability = self._probability(vgae(self.x, self.edges(self.start))[0])
        return (2 * probability.mean() - 1).clamp(min=_LEAST_PRICE)

    def _probability(self, z: Tensor) -> Tensor:
        return edge_logits(z, self.pairs).sigmoid()

    def _errors(self, z: Tensor, probability: Tensor, kept: Tensor) -> tuple[Tensor, Tensor]:
        return balanced_error(z, probability.repeat(2), kept.repeat(2), self.batch)
