"""JSRL's second stage: train a VGAE on the superpixel graph, and search for a better graph."""

import copy

import torch
from torch import Tensor

from pyg_hsi.estimators.training.device import seeded
from pyg_hsi.nn.models.superpixel_vgae import SuperpixelVGAE, edge_logits, non_edge_error
from pyg_hsi.progress import track
from pyg_hsi.transforms.distances import edge_distances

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

    A particle holds one score for each pair of touching regions in ``edge_index``, and keeps the
    pairs whose score is not negative. ``start`` keeps the ``quantile`` of them nearest in ``x``.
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
        """Train a copy of ``vgae`` on each particle's graph, and give their losses.

        A loss is the mean squared error over the touching pairs, plus that over the non-edges,
        plus ``sparsity`` times the price of an edge times the share of the pairs that are kept.
        Every particle draws the same random numbers, so that losses differ by the graph alone.
        """
        price, losses = sparsity * self.price(vgae), []
        for particle in swarm:
            kept, edge_index = (particle >= 0).to(self.x.dtype), self.edges(particle)
            with seeded(self.x.device, 0):
                z = train_vgae(copy.deepcopy(vgae), self.x, edge_index, self.batch, steps, lr)
                off_edges = non_edge_error(z, edge_index, self.batch)
            on_pairs = (kept - edge_logits(z, self.pairs).sigmoid()).square().mean()
            losses.append(on_pairs + off_edges + price * kept.mean())
        return torch.stack(losses)

    @torch.no_grad()
    def price(self, vgae: SuperpixelVGAE) -> Tensor:
        """What keeping a pair gains on average: at this price, the better ones are worth it."""
        probability = edge_logits(vgae(self.x, self.edges(self.start))[0], self.pairs).sigmoid()
        return (2 * probability.mean() - 1).clamp(min=_LEAST_PRICE)
