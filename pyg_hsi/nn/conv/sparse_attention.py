"""Dot-product attention over a graph's edges by sparse products, with no features per edge."""

import warnings
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.index import index2ptr
from torch_geometric.utils import softmax

_SAFE_EXPONENT = 60  # float32 holds sums and ratios of such powers of e without a shift


def sparse_attention(
    query: Tensor, key: Tensor, value: Tensor, edge_index: Tensor, bias: Tensor
) -> Tensor:
    """For each target and head, sum the sources' values weighted by softmax(q . k + bias).

    Shapes: ``[nodes, heads, channels]`` in and out, and one ``bias`` per edge.
    """
    source, target = edge_index
    if (target[1:] < target[:-1]).any():
        target, order = target.sort(stable=True)
        source, bias = source[order], bias[order]
    edges = _Edges(source, target, len(key), len(query), heads=query.size(1))

    score = _EdgeDot.apply(edges, query, key) + bias
    low, high = score.detach().aminmax()
    if low > -_SAFE_EXPONENT and high < _SAFE_EXPONENT:
        weight = score.exp()
    else:
        weight = softmax(score, target, num_nodes=len(query), dim=1)
    total = weight.new_zeros(edges.heads, len(query))
    total = total.scatter_add(1, target.expand_as(weight), weight)
    total = total.masked_fill(total == 0, 1)
    return _EdgeSum.apply(edges, weight, value) / total.T[..., None]


class _Edges:
    """Edges sorted by target, repeated for each head, as one matrix in compressed rows.

    Row ``head * targets + i`` stands for target ``i``, and column ``j * heads + head`` for source
    ``j``, so that the sources' features are read where they lie.
    """

    def __init__(self, source: Tensor, target: Tensor, sources: int, targets: int, heads: int):
        self.source, self.target = source, target
        self.sources, self.targets, self.heads = sources, targets, heads
        head = torch.arange(heads)[:, None]
        starts = index2ptr(target, targets)[:-1] + head * len(source)
        self.starts = F.pad(starts.flatten(), (0, 1), value=heads * len(source))
        self.columns = (source * heads + head).flatten()

    def dot(self, at_target: Tensor, at_source: Tensor) -> Tensor:
        """The ``[heads, edges]`` products of the features at each edge's two ends."""
        left, right = at_target.transpose(0, 1).flatten(0, 1), at_source.flatten(0, 1)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "in beta state"
            pattern = torch.sparse_csr_tensor(
                self.starts,
                self.columns,
                left.new_zeros(len(self.columns)),
                (len(left), len(right)),
                check_invariants=False,
            )
        torch.sparse.sampled_addmm(pattern, left.contiguous(), right.contiguous().T, out=pattern)
        return pattern.values().view(self.heads, -1)

    def sum_at_targets(self, weight: Tensor, at_source: Tensor) -> Tensor:
        """Each target's sum of its sources' features, given ``[heads, edges]`` weights."""
        sums = F.embedding_bag(
            self.columns,
            at_source.detach().flatten(0, 1).contiguous(),  # detached, it keeps no bookkeeping
            self.starts,
            mode="sum",
            per_sample_weights=weight.detach().flatten(),
            include_last_offset=True,
        )
        return sums.view(self.heads, self.targets, -1).transpose(0, 1)

    def sum_at_sources(self, weight: Tensor, at_target: Tensor) -> Tensor:
        edges, order = self._reversed
        return edges.sum_at_targets(weight.gather(1, order.expand_as(weight)), at_target)

    @cached_property
    def _reversed(self) -> tuple["_Edges", Tensor]:
        source, order = self.source.sort(stable=True)
        return _Edges(self.target[order], source, self.targets, self.sources, self.heads), order


class _EdgeDot(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: _Edges, at_target: Tensor, at_source: Tensor) -> Tensor:
        ctx.edges = edges
        ctx.save_for_backward(at_target, at_source)
        return edges.dot(at_target, at_source)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        at_target, at_source = ctx.saved_tensors
        edges = ctx.edges
        return None, edges.sum_at_targets(grad, at_source), edges.sum_at_sources(grad, at_target)


class _EdgeSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: _Edges, weight: Tensor, at_source: Tensor) -> Tensor:
        ctx.edges = edges
        ctx.save_for_backward(weight, at_source)
        return edges.sum_at_targets(weight, at_source)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor, Tensor]:
        weight, at_source = ctx.saved_tensors
        return None, ctx.edges.dot(grad, at_source), ctx.edges.sum_at_sources(weight, grad)
