"""Dot-product attention over a graph's edges by sparse products, with no features per edge."""

import math
import warnings
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.index import index2ptr
from torch_geometric.utils import scatter

from pyg_hsi.nn.conv.edges import sorted_by_target

# torch calls its compressed rows "beta" once per process. Spend that warning here.
with warnings.catch_warnings(action="ignore"):
    torch.eye(1).to_sparse_csr()

_SAFE_EXPONENT = 80  # float32 holds sums of such powers of 2 without a shift
_LOG2_E = math.log2(math.e)  # powers of 2 take half the time of powers of e


def sparse_attention(
    query: Tensor, key: Tensor, value: Tensor, edge_index: Tensor, bias: Tensor
) -> Tensor:
    """For each target and head, sum the sources' values times softmax(q . k / sqrt(d) + bias).

    Shapes: ``[nodes, heads, d]`` in and out, and one finite ``bias`` per edge. For a CPU.
    """
    source, target, bias = sorted_by_target(edge_index, (len(key), len(query)), bias)
    edges = _Edges(source, target, len(key), len(query), heads=query.size(1))
    return _Attention.apply(edges, query, key, value, bias)


class _Edges:
    """Edges sorted by target, repeated for each head, as one matrix in compressed rows.

    Row ``head * targets + i`` stands for target ``i``, and column ``j * heads + head`` for source
    ``j``, so that the sources' features are read where they lie.
    """

    def __init__(self, source: Tensor, target: Tensor, sources: int, targets: int, heads: int):
        self.source, self.target, self.heads = source, target, heads
        self.sources, self.targets = sources, targets
        head = torch.arange(heads, dtype=torch.int32)[:, None]
        starts = index2ptr(target, targets)[:-1].int() + head * len(source)
        self.starts = F.pad(starts.flatten(), (0, 1), value=heads * len(source))
        self.columns = (source.int() * heads + head).flatten()

    def add_products_(
        self, out: Tensor, at_target: Tensor, at_source: Tensor, scale: float
    ) -> Tensor:
        """Add to ``[heads, edges]`` the scaled products of the features at each edge's two ends."""
        left = at_target.transpose(0, 1).contiguous().flatten(0, 1)
        right = at_source.contiguous().flatten(0, 1)
        matrix = self._matrix(out)
        torch.sparse.sampled_addmm(matrix, left, right.T, alpha=scale, out=matrix)
        return matrix.values().view_as(out)

    def totals(self, weight: Tensor) -> Tensor:
        """Sum ``[heads, edges]`` to ``[targets, heads]``."""
        matrix = self._matrix(weight)
        return (matrix @ weight.new_ones(matrix.size(1))).view(self.heads, -1).T

    def weighted_sums(self, weight: Tensor, at_source: Tensor) -> Tensor:
        """Each target's sum of its sources' features, given ``[heads, edges]`` weights."""
        sums = F.embedding_bag(
            self.columns,
            at_source.detach().contiguous().flatten(0, 1),  # detached, it keeps no bookkeeping
            self.starts,
            mode="sum",
            per_sample_weights=weight.flatten(),
            include_last_offset=True,
        )
        return sums.view(self.heads, self.targets, -1).transpose(0, 1)

    def _matrix(self, values: Tensor) -> Tensor:
        shape = self.heads * self.targets, self.heads * self.sources
        return torch.sparse_csr_tensor(
            self.starts, self.columns, values.view(-1), shape, check_invariants=False
        )


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, edges: _Edges, query: Tensor, key: Tensor, value: Tensor, bias: Tensor
    ) -> Tensor:
        score = (bias * _LOG2_E).repeat(edges.heads, 1)
        score = edges.add_products_(score, query, key, _LOG2_E * query.size(2) ** -0.5)
        low, high = score.aminmax()
        if not -_SAFE_EXPONENT < low <= high < _SAFE_EXPONENT:
            score -= scatter(score, edges.target, 1, len(query), "max")[:, edges.target]
        weight = score.exp2_()
        total = edges.totals(weight).clamp_min_(torch.finfo(weight.dtype).tiny)[..., None]
        out = torch.div(edges.weighted_sums(weight, value), total, out=torch.empty_like(query))
        ctx.edges = edges
        ctx.save_for_backward(query, key, value, weight, total, out)
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor, Tensor, Tensor]:
        query, key, value, weight, total, out = ctx.saved_tensors
        edges = ctx.edges
        at_edges = edges.target.expand_as(weight)
        alpha = weight / total.squeeze(2).T.gather(1, at_edges)
        of_score = (grad * out).sum(dim=2).neg_().T.gather(1, at_edges)
        of_score = edges.add_products_(of_score, grad, value, 1.0).mul_(alpha)
        of_product = of_score * query.size(2) ** -0.5

        source, order = edges.source.sort(stable=True)
        back = _Edges(edges.target[order], source, len(query), len(key), edges.heads)
        order = order.expand_as(weight)
        return (
            None,
            edges.weighted_sums(of_product, key),
            back.weighted_sums(of_product.gather(1, order), query),
            back.weighted_sums(alpha.gather(1, order), grad),
            of_score.sum(dim=0),
        )
