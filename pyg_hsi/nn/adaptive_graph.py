"""DAPGNet's two-stage graph construction."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn.inits import reset
from torch_geometric.utils import sort_edge_index

from pyg_hsi.errors import InputError
from pyg_hsi.nn.attention import dense_attention
from pyg_hsi.nn.conv.edges import block_edges, equal_graphs

_SCREEN_CHANNELS = 32
_SCORER_CHANNELS = 64


class AdaptiveGraph(nn.Module):
    """Learn a sparse weighted graph within each patch, or graph of a batch (DAPGNet, eqs. 3 to 12).

    Each node screens its patch for ``candidates`` similar and near nodes, scores those with an
    MLP and keeps the ``k`` best. The result is symmetrised and made a lazy random walk: every
    node has a self-loop of 1/2, and its other incoming edges sum to 1/2.

    Choosing passes no gradient, so in training the screening gets a straight-through one, which
    changes no output. ``screens.requires_grad_(False)`` turns it off and freezes the screening.

    Args:
        channels: The width of ``x``.
        prior_channels: The width of ``prior``; 0 for a graph built without one.
        heads: The heads of the self-attention that gives ``x`` its context.
        k: The edges that each node chooses, at most.
        candidates: The nodes that pass the screening (m in the paper).
        eta: The screening's weights of feature similarity, prior similarity and distance.

    >>> pos = torch.cartesian_prod(torch.arange(5.0), torch.arange(5.0))
    >>> graph = AdaptiveGraph(16, 8, heads=2, k=4)
    >>> edge_index, edge_weight = graph(torch.randn(50, 16), torch.randn(50, 8), pos)
    >>> round(edge_weight.sum().item())
    50
    """

    def __init__(
        self,
        channels: int,
        prior_channels: int,
        heads: int = 8,
        k: int = 12,
        candidates: int = 24,
        eta: tuple[float, float, float] = (1.0, 1.0, -1.0),
    ) -> None:
        super().__init__()
        if not 1 <= k <= candidates:
            raise InputError(f"k is {k}. Give a number from 1 to candidates, now {candidates}.")
        if channels % heads:
            raise InputError(f"{heads} heads cannot share {channels} channels. Give a divisor.")
        self.heads, self.k, self.candidates, self.eta = heads, k, candidates, eta
        self.lin_qkv = nn.Linear(channels, 3 * channels)
        self.lin_context = nn.Linear(channels, channels)
        widths = [channels, prior_channels] if prior_channels else [channels]
        self.screens = nn.ModuleList(nn.Linear(width, _SCREEN_CHANNELS) for width in widths)
        self.lin_pair = PairLayer(widths, _SCORER_CHANNELS)
        self.lin_score = nn.Linear(_SCORER_CHANNELS, 1)

    def reset_parameters(self) -> None:
        """Draw all weights anew."""
        for module in self.children():
            reset(module)

    def forward(
        self,
        x: Tensor,
        prior: Tensor | None,
        pos: Tensor,
        batch: Tensor | None = None,
        dense: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        """Build each graph's edges. Time and memory are quadratic in the size of a graph.

        Args:
            x: The features, ``[nodes, channels]``.
            prior: The priors, ``[nodes, prior_channels]``, or None.
            pos: The positions, ``[nodes, dimensions]``. Without ``batch``, fewer rows are those of
                one patch, and ``x`` runs through several such patches.
            batch: Each node's graph. The graphs may differ in size.
            dense: Without ``batch``, give the weights as ``[patches, targets, sources]``, which
                the layers also take.

        Returns:
            ``edge_index``, sorted by target, and ``edge_weight``; or the dense weights.
        """
        if batch is None:
            walk = self._walk(x, prior, pos[None])
            return walk if dense else block_edges(walk)
        if dense or not len(batch) == len(pos) == len(x):
            raise InputError("With batch, give it and pos a row for each node, and no dense=True.")
        edges, weights = [batch.new_empty(2, 0).long()], [x.new_empty(0)]
        for nodes in equal_graphs(batch):
            rows = nodes.flatten()
            walk = self._walk(x[rows], None if prior is None else prior[rows], pos[nodes])
            edge_index, edge_weight = block_edges(walk)
            edges.append(rows[edge_index])
            weights.append(edge_weight)
        return sort_edge_index(torch.cat(edges, 1), torch.cat(weights), len(x), sort_by_row=False)

    def _walk(self, x: Tensor, prior: Tensor | None, pos: Tensor) -> Tensor:
        """The dense weights of graphs of one size, with ``pos`` as ``[graphs or 1, nodes, d]``."""
        nodes = pos.size(1)
        delta = normalised_distances(pos)  # eq. 3
        qkv = self.lin_qkv(x).view(-1, nodes, 3, self.heads, x.size(1) // self.heads)
        x = x + self.lin_context(dense_attention(*qkv.unbind(2)).flatten(0, 1))
        features = [x] if prior is None else [x, prior]

        coarse = self._screen(features, delta)  # eq. 4
        coarse, near = coarse.topk(min(self.candidates, nodes - 1), sorted=False)  # eq. 5
        distance = delta.expand(near.size(0), -1, -1).gather(2, near)
        score = self.lin_score(self.lin_pair(features, near, distance)).squeeze(-1)
        best = score.topk(min(self.k, nodes - 1), sorted=False).indices  # eq. 7
        strength = score.to(delta.dtype).sigmoid()  # eq. 6, which keeps the order of the scores
        if self.training and any(one.requires_grad for one in self.screens.parameters()):
            strength = strength * (1 + (coarse - coarse.detach()))
        return lazy_walk(near.gather(2, best), strength.gather(2, best))  # eqs. 8 to 12

    def _screen(self, features: list[Tensor], delta: Tensor) -> Tensor:
        """Eq. 4 as ``[patches, nodes, nodes]``, with no node a candidate for itself."""
        pairs = zip(self.screens, features, strict=True)
        units = [F.normalize(screen(one).to(delta.dtype), dim=-1) for screen, one in pairs]
        left = torch.cat(units, dim=-1).unflatten(0, (-1, delta.size(1)))
        right = torch.cat([eta * unit for eta, unit in zip(self.eta, units)], dim=-1).view_as(left)
        return torch.baddbmm(_fill_diagonal(self.eta[2] * delta, -torch.inf), left, right.mT)


class PairLayer(nn.Module):
    """A linear layer and ReLU on ``[f_i, f_j, p_i, p_j, distance]``, the inputs of eq. 6.

    Each node is projected once for each end of an edge, and a pair is the sum of its ends.
    """

    def __init__(self, widths: list[int], out_channels: int) -> None:
        super().__init__()
        self.widths = [width for width in widths for _ in "ij"]
        self.weight = nn.Parameter(torch.empty(out_channels, sum(self.widths) + 1))
        self.bias = nn.Parameter(torch.empty(out_channels))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weights as ``torch.nn.Linear`` does."""
        bound = self.weight.size(1) ** -0.5
        for parameter in (self.weight, self.bias):
            nn.init.uniform_(parameter, -bound, bound)

    def forward(self, features: list[Tensor], near: Tensor, distance: Tensor) -> Tensor:
        """Give ``out_channels`` for each node i and each j of ``near``, ``[patches, nodes, m]``."""
        *ends, of_distance = self.weight.split([*self.widths, 1], dim=1)
        x = torch.cat(features, dim=-1)
        at_i = F.linear(x, torch.cat(ends[0::2], dim=1), self.bias)
        at_j = F.linear(x, torch.cat(ends[1::2], dim=1))
        first = torch.arange(near.size(0), device=near.device)[:, None, None] * near.size(1)
        out = F.embedding(first + near, at_j).add_(at_i.unflatten(0, (-1, near.size(1), 1)))
        return out.addcmul_(distance[..., None], of_distance.flatten().contiguous()).relu_()


def normalised_distances(pos: Tensor) -> Tensor:
    """Eq. 3: the distances among ``[..., nodes, d]`` positions, as shares of the greatest."""
    pos = pos.to(torch.promote_types(pos.dtype, torch.float32))
    distances = torch.cdist(pos, pos, compute_mode="donot_use_mm_for_euclid_dist")  # keeps ties
    return distances / distances.amax(dim=(-2, -1), keepdim=True).clamp_min(1e-12)


def _fill_diagonal(x: Tensor, value: float) -> Tensor:
    return x.masked_fill(torch.eye(x.size(-1), dtype=torch.bool, device=x.device), value)


def spatial_graph(pos: Tensor, patches: int, k: int) -> Tensor:
    """The fixed counterpart of :class:`AdaptiveGraph`: equal edges to the ``k`` nearest nodes."""
    distances = _fill_diagonal(normalised_distances(pos), torch.inf)
    near = distances.argsort(stable=True)[:, : min(k, len(pos) - 1)].expand(patches, -1, -1)
    return lazy_walk(near, pos.new_ones(near.shape))


def lazy_walk(near: Tensor, strength: Tensor) -> Tensor:
    """Eqs. 8 to 12: each node's ``[patches, nodes, k]`` choices, to ``[patches, nodes, nodes]``."""
    nodes = near.size(1)
    chosen = strength.new_zeros(near.size(0), nodes, nodes).scatter_(2, near, strength)  # eq. 8
    adjacency = chosen + chosen.mT  # eq. 9, whose half cancels in eq. 12
    degree = adjacency.sum(dim=2, keepdim=True).clamp_min(1e-12)  # eqs. 10 and 11
    loops = torch.eye(nodes, dtype=strength.dtype, device=near.device) / 2
    return loops.addcmul(adjacency, 0.5 / degree)  # eq. 12
