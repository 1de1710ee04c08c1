"""DAPGNet's two-stage graph construction."""

from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pyg_hsi.errors import InputError
from pyg_hsi.nn.conv.edges import block_edges, suits_numpy
from pyg_hsi.nn.shared_rows import Rows, rowwise

_SCREEN_CHANNELS = 32
_SCORER_CHANNELS = 64
_CPU_SCORED_PATCHES = 3  # whose candidates' hidden layer stays in the cache
_WIDTHS = [_SCREEN_CHANNELS, _SCORER_CHANNELS, _SCORER_CHANNELS]


class AdaptiveGraph(nn.Module):
    """Learn a sparse weighted graph within each patch (DAPGNet, eqs. 3 to 12).

    Each node screens its patch for ``candidates`` similar and near nodes, scores those with an
    MLP and keeps the ``k`` best. The result is symmetrised and made a lazy random walk: every
    node has a self-loop of 1/2, and its other incoming edges sum to 1/2.

    Choosing passes no gradient, so the screening gets a straight-through one, which changes no
    output. ``screens.requires_grad_(False)`` turns it off and freezes the screening.

    Args:
        channels: The width of ``x``.
        prior_channels: The width of ``prior``; 0 for a graph built without one.
        heads: The heads of the self-attention that gives ``x`` its context.
        k: The edges that each node chooses, at most.
        candidates: The nodes that pass the screening (m in the paper).
        eta: The screening's weights of feature similarity, prior similarity and distance.

    Shapes:
        ``x`` is ``[patches * nodes, channels]`` and ``prior`` ``[patches * nodes,
        prior_channels]``; ``pos`` is ``[nodes, 2]``, the same for all patches. Returns
        ``edge_index``, sorted by target, and ``edge_weight``; or with ``dense=True``, the weights
        as ``[patches, targets, sources]``, which the layers also take.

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
        self._pair_widths = [channels, channels, prior_channels, prior_channels, 1]
        self.lin_pair = nn.Linear(sum(self._pair_widths), _SCORER_CHANNELS)
        self.lin_score = nn.Linear(_SCORER_CHANNELS, 1)

    def forward(
        self, x: Rows, prior: Rows | None, pos: Tensor, dense: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        nodes = len(pos)
        delta = normalised_distances(pos)
        screen, chooser, chosen = self._project_in_context(x, nodes).split(_WIDTHS, dim=-1)
        screens = [F.normalize(screen, dim=-1)]
        if prior is not None:
            screen, *ends = rowwise(self._project_prior, prior).split(_WIDTHS, dim=-1)
            screens.append(screen)
            chooser, chosen = chooser + ends[0], chosen + ends[1]

        coarse = self._screen(screens, delta)
        with torch.no_grad():
            near = _largest(coarse, min(self.candidates, nodes - 1))
            step = _CPU_SCORED_PATCHES if near.is_cpu else len(near)
            parts = zip(chooser.split(step * nodes), chosen.split(step * nodes), near.split(step))
            score = torch.cat([self._score(*part, delta) for part in parts])
            best = _largest(score, min(self.k, near.size(-1)))
            near, score = near.gather(2, best), score.gather(2, best)
        if torch.is_grad_enabled():  # only the edges that are kept need a gradient
            score = self._score(chooser, chosen, near, delta)
        strength = score.to(delta.dtype).sigmoid()
        if torch.is_grad_enabled() and self._screen_x.weight.requires_grad:
            coarse = coarse.gather(2, near)
            strength = strength * (1 + (coarse - coarse.detach()))
        walk = lazy_walk(near, strength)
        return walk if dense else block_edges(walk)

    @property
    def _screen_x(self) -> nn.Linear:
        return cast(nn.Linear, self.screens[0])

    # The scorer's first layer is linear in the five inputs of eq. 6. So each node is projected
    # once for the screening and once for each end of an edge, and pairs are formed by adding.

    def _feature_weight(self) -> Tensor:
        chooser, chosen, *_ = self.lin_pair.weight.split(self._pair_widths, dim=1)
        return torch.cat([self._screen_x.weight, chooser, chosen])

    def _project_features(self, x: Tensor) -> Tensor:
        bias = torch.cat([self._screen_x.bias, F.pad(self.lin_pair.bias, (0, _SCORER_CHANNELS))])
        return F.linear(x + self.lin_context.bias, self._feature_weight(), bias)

    def _project_in_context(self, x: Rows, nodes: int) -> Tensor:
        """The projections of ``x + attention(x)``, with the attention's last layer folded in."""
        qkv = rowwise(self.lin_qkv, x).unflatten(0, (-1, nodes)).unflatten(2, (3, self.heads, -1))
        context = F.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4))
        context = context.transpose(1, 2).flatten(2).flatten(0, 1)
        weight = self._feature_weight() @ self.lin_context.weight
        return rowwise(self._project_features, x).addmm_(context, weight.T)

    def _project_prior(self, prior: Tensor) -> Tensor:
        ends = torch.cat(self.lin_pair.weight.split(self._pair_widths, dim=1)[2:4])
        screen = F.normalize(self.screens[1](prior), dim=-1)
        return torch.cat([screen, F.linear(prior, ends)], dim=-1)

    def _screen(self, screens: list[Tensor], delta: Tensor) -> Tensor:
        """Eq. 4 as ``[patches, nodes, nodes]``, with no node a candidate for itself."""
        nodes = len(delta)
        left = torch.cat(screens, dim=-1).unflatten(0, (-1, nodes))
        right = torch.cat([eta * s for eta, s in zip(self.eta, screens)], dim=-1).view_as(left)
        bias = (self.eta[2] * delta).fill_diagonal_(-torch.inf)
        return torch.baddbmm(bias, left, right.mT)

    def _score(self, chooser: Tensor, chosen: Tensor, near: Tensor, delta: Tensor) -> Tensor:
        """Eq. 6, before its sigmoid, from each node to the nodes ``near`` it."""
        distance = delta.expand(len(near), -1, -1).gather(2, near).flatten(0, 1)
        rows = near + _first_nodes(near)
        hidden = chosen.index_select(0, rows.flatten()).unflatten(0, distance.shape)
        hidden.addcmul_(distance[..., None], self.lin_pair.weight[:, -1].contiguous())
        weight = self.lin_score.weight[0]
        if torch.is_grad_enabled():
            score = hidden.add_(chooser[:, None]).relu_() @ weight
        else:  # relu(a + b) = max(a, -b) + b, which spares a pass over all the candidates
            score = hidden.clamp_min_(-chooser[:, None]) @ weight + (chooser @ weight)[:, None]
        return (score + self.lin_score.bias).view_as(near)


def normalised_distances(pos: Tensor) -> Tensor:
    """Eq. 3: the distances among the positions, as shares of the greatest."""
    distances = torch.hypot(*(axis[:, None] - axis for axis in pos.T.contiguous()))
    return distances / distances.max().clamp_min(1e-12)


def spatial_graph(pos: Tensor, patches: int, k: int) -> Tensor:
    """The fixed counterpart of :class:`AdaptiveGraph`: equal edges to the ``k`` nearest nodes."""
    distances = normalised_distances(pos).fill_diagonal_(torch.inf)
    near = distances.argsort(stable=True)[:, : min(k, len(pos) - 1)].expand(patches, -1, -1)
    return lazy_walk(near, pos.new_ones(near.shape))


def lazy_walk(near: Tensor, strength: Tensor) -> Tensor:
    """Eqs. 8 to 12: each node's ``[patches, nodes, k]`` choices, to ``[patches, nodes, nodes]``."""
    patches, nodes, _ = near.shape
    own = torch.arange(nodes, device=near.device)[:, None]
    given, taken = strength.sum(dim=2), strength.new_zeros(patches, nodes)
    degree = given + taken.scatter_add_(1, near.flatten(1), strength.flatten(1))
    share = (2 * degree).clamp_min(1e-12).reciprocal()
    links = torch.cat([own * nodes + near, near * nodes + own], dim=1).flatten(1)  # both ways
    shares = share[..., None].expand_as(near), share.gather(1, near.flatten(1)).view_as(near)
    weights = torch.cat([strength * one for one in shares], dim=1).flatten(1)
    loops = torch.eye(nodes, dtype=weights.dtype, device=near.device).flatten() / 2
    return loops.repeat(patches, 1).scatter_add_(1, links, weights).view(patches, nodes, nodes)


def _first_nodes(near: Tensor) -> Tensor:
    """The number of each patch's first node, shaped ``[patches, 1, 1]``."""
    return torch.arange(len(near), device=near.device)[:, None, None] * near.size(1)


def _largest(score: Tensor, k: int) -> Tensor:
    """The places of the ``k`` largest scores along the last axis, in any order."""
    if k == 0 or not suits_numpy(score):
        return score.topk(k, sorted=False).indices
    rows = score.detach().flatten(0, -2).numpy()
    width = rows.shape[1]
    kept = rows >= np.partition(rows, width - k)[:, width - k, None]
    places = np.flatnonzero(kept)
    starts = np.arange(0, kept.size + 1, width)
    tied = np.flatnonzero(np.diff(places.searchsorted(starts)) != k)  # or holding NaN
    if len(tied):
        kept[tied] = False
        kept[tied[:, None], np.argsort(-rows[tied], kind="stable")[:, :k]] = True
        places = np.flatnonzero(kept)
    return torch.from_numpy(places.reshape(-1, k) - starts[:-1, None]).view(*score.shape[:-1], k)
