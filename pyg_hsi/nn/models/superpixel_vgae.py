"""JSRL's variational autoencoder of the superpixel graph."""

import torch
from torch import Tensor
from torch.nn.functional import softplus
from torch_geometric.nn import VGAE, GCNConv

from pyg_hsi.nn.conv.edges import plain_edges
from pyg_hsi.nn.conv.variational_graph_conv import VariationalGraphConv

_EXACT_PAIRS = 2**17  # past this many pairs of nodes, the mean over non-edges is sampled
_LEAST_SAMPLE = 16


class _Encoder(torch.nn.Module):
    def __init__(self, in_channels: int, hidden_channels: int, out_channels: int) -> None:
        super().__init__()
        self.hidden = GCNConv(in_channels, hidden_channels)
        self.latent = VariationalGraphConv(hidden_channels, out_channels)

    def reset_parameters(self) -> None:
        self.hidden.reset_parameters()
        self.latent.reset_parameters()
        # Noise of unit variance in every dimension would saturate the decoder from the start.
        torch.nn.init.constant_(self.latent.lin_logstd.bias, -2)

    def forward(
        self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        edge_index, edge_weight = plain_edges(edge_index, edge_weight)
        return self.latent(self.hidden(x, edge_index, edge_weight).relu(), edge_index, edge_weight)


class SuperpixelVGAE(VGAE):
    """PyG's ``VGAE`` with a two-layer encoder and JSRL's loss.

    ``encode(x, edge_index, edge_weight=None)``, ``decode``, ``kl_loss`` and ``test`` are PyG's.
    Unlike PyG's, the model can be copied after ``encode``, and draws its random numbers from torch.

    Args:
        in_channels: The width of the input, or -1 to take it from the first call.
        out_channels: The width of the latent space.
        hidden_channels: The width between the two layers.

    >>> model, edge_index = SuperpixelVGAE(5), torch.tensor([[0, 1], [1, 0]])
    >>> z = model.encode(torch.randn(4, 5), edge_index)
    >>> loss = model.adjacency_loss(z, edge_index) + model.kl_loss() / len(z)
    >>> z.shape
    torch.Size([4, 32])
    """

    def __init__(self, in_channels: int, out_channels: int = 32, hidden_channels: int = 32) -> None:
        super().__init__(_Encoder(in_channels, hidden_channels, out_channels))

    def adjacency_loss(self, z: Tensor, edge_index: Tensor, batch: Tensor | None = None) -> Tensor:
        """The squared error of ``sigmoid(z @ z.T)`` (eq. 11): its mean over the edges plus its mean
        over the other pairs of distinct nodes.

        Past 362 nodes the second mean is an unbiased estimate, so the cost is linear in the nodes.

        Args:
            z: The latent vectors, ``[nodes, out_channels]``.
            edge_index: The edges, with no repeats and no self-loops.
            batch: Each node's graph. Pairs from different graphs are left out.

        Returns:
            The loss, a scalar.
        """
        edge_index, _ = plain_edges(edge_index)
        errors = (1 - edge_logits(z, edge_index).sigmoid()).square()
        return errors.sum() / max(1, len(errors)) + non_edge_error(z, edge_index, batch)

    def recon_loss(
        self,
        z: Tensor,
        pos_edge_index: Tensor,
        neg_edge_index: Tensor | None = None,
        batch: Tensor | None = None,
    ) -> Tensor:
        """PyG's cross-entropy, taken on logits so that a confidently wrong edge has a gradient.

        The arguments and result are as for :meth:`adjacency_loss`. Without the non-edges
        ``neg_edge_index``, each edge's target is paired with a random node of its graph.
        """
        pos_edge_index, _ = plain_edges(pos_edge_index)
        if neg_edge_index is None:
            neg_edge_index = _negatives(pos_edge_index, _graphs(z, batch))
        losses = softplus(-edge_logits(z, pos_edge_index)), softplus(edge_logits(z, neg_edge_index))
        return torch.stack([loss.sum() / max(1, len(loss)) for loss in losses]).sum()

    def __getstate__(self) -> dict[str, object]:
        # PyG keeps the last encoding on the model, and tensors inside a graph cannot be copied.
        state = super().__getstate__()
        return {key: state[key] for key in state.keys() - {"__mu__", "__logstd__"}}


def edge_logits(z: Tensor, edge_index: Tensor) -> Tensor:
    """The entries of ``z @ z.T`` at the edges, in at least float32, as their sums need."""
    z = z.to(torch.promote_types(z.dtype, torch.float32))
    return (z.index_select(0, edge_index[0]) * z.index_select(0, edge_index[1])).sum(dim=1)


def non_edge_error(z: Tensor, edge_index: Tensor, batch: Tensor | None) -> Tensor:
    """The second mean of ``adjacency_loss``, over the pairs of a graph that no edge joins."""
    on_edges = edge_logits(z, edge_index).sigmoid().square()
    batch = _graphs(z, batch)
    columns = torch.arange(len(z), device=z.device)
    if len(z) ** 2 > _EXACT_PAIRS:
        count = max(_LEAST_SAMPLE, _EXACT_PAIRS // len(z))
        columns = torch.randperm(len(z), device=z.device)[:count]
    counted = batch.unsqueeze(1) == batch[columns]
    counted &= torch.arange(len(z), device=z.device).unsqueeze(1) != columns
    squares = (z @ z.index_select(0, columns).t()).to(on_edges.dtype).sigmoid().square()
    all_pairs = (squares * counted).sum() * len(z) / max(1, len(columns))
    sizes = batch.bincount()
    non_edges = (sizes * (sizes - 1)).sum() - len(on_edges)
    return (all_pairs - on_edges.sum()) / non_edges.clamp(min=1)


def _graphs(z: Tensor, batch: Tensor | None) -> Tensor:
    """Each node's graph, numbered without gaps."""
    if batch is None:
        return torch.zeros(len(z), dtype=torch.long, device=z.device)
    return batch.unique(return_inverse=True)[1]


def _negatives(edge_index: Tensor, batch: Tensor) -> Tensor:
    target, sizes = edge_index[1], batch.bincount()
    graph = batch[target]
    offset = torch.randint_like(target, 2**62) % sizes[graph]
    source = (sizes.cumsum(0) - sizes)[graph] + offset
    is_edge = torch.isin(source * len(batch) + target, edge_index[0] * len(batch) + target)
    return torch.stack([source, target])[:, ~is_edge & (source != target)]
