from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch_geometric.index import index2ptr
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import scatter

from pyg_hsi.nn.conv.edges import may_skip_propagate, plain_edges, sorted_by_target

_NEGLECTED = 3e-3


class DiffusionConv(MessagePassing):
    r"""Steps of a lazy random walk, with nothing to learn.

    .. math:: X' = \left(\frac{I + D^{-1} A}{2}\right)^t X

    Row :math:`i` of :math:`A` holds the weights of the edges into node :math:`i`, and :math:`D`
    their sums. A node with no incoming weight keeps its value.

    Args:
        steps: The depth :math:`t`.
        chebyshev: Approximate the power by about :math:`2 \sqrt{t}` terms of its Chebyshev
            series, to within 0.6% in the degree-weighted norm. For undirected graphs only.

    Shapes:
        ``x`` ``[nodes, channels]``, ``edge_index`` ``[2, edges]``, ``edge_weight`` ``[edges]``
        give ``[nodes, channels]``.

    Example:
        >>> DiffusionConv()(torch.tensor([[0.0], [4.0]]), torch.tensor([[1], [0]]))
        tensor([[2.],
                [4.]])
    """

    def __init__(self, steps: int = 1, chebyshev: bool = False) -> None:
        super().__init__(aggr="sum")
        if steps < 1:
            raise ValueError(f"steps must be at least 1; got {steps}.")
        self.steps = steps
        self.series = _chebyshev_series(steps) if chebyshev else None

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        edge_index, weight = plain_edges(edge_index, edge_weight)
        weight = x.new_ones(edge_index.size(1)) if weight is None else weight.to(x.dtype)
        degree = scatter(weight, edge_index[1], dim_size=x.size(0))
        stranded = degree == 0
        weight = weight / degree.masked_fill(stranded, 1).index_select(0, edge_index[1])

        learned = torch.is_grad_enabled() and weight.requires_grad
        if may_skip_propagate(self) and not learned and x.element_size() >= 4:
            return _SparseWalk.apply(x, edge_index, weight, stranded, self)

        def step(base: Tensor, x: Tensor, beta: float, alpha: float) -> Tensor:
            # propagate_type: (x: Tensor, weight: Tensor)
            walked = self.propagate(edge_index, x=x, weight=weight)
            return beta * base + alpha * (walked + stranded[:, None] * x)

        return self._power(x, step)

    def message(self, x_j: Tensor, weight: Tensor) -> Tensor:
        return weight[:, None] * x_j

    def _power(self, x: Tensor, step: Callable[[Tensor, Tensor, float, float], Tensor]) -> Tensor:
        """``step(base, x, beta, alpha)`` is ``beta base + alpha D⁻¹A x``; it may reuse base."""
        if self.series is None:
            for _ in range(self.steps):
                x = step(x.clone(), x, 0.5, 0.5)
            return x
        older, newer = x.clone(), step(torch.zeros_like(x), x, 0, 1)
        out = (self.series[0] * older).add_(newer, alpha=self.series[1])
        for coefficient in self.series[2:]:
            older, newer = newer, step(older, newer, -1, 2)
            out.add_(newer, alpha=coefficient)
        return out

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.steps}{', chebyshev=True' * bool(self.series)})"


class _SparseWalk(torch.autograd.Function):
    """The whole walk, which is linear in ``x``: its gradient is a walk on the reversed edges."""

    @staticmethod
    def forward(
        x: Tensor, edge_index: Tensor, weight: Tensor, stranded: Tensor, conv: DiffusionConv
    ) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return conv._power(x.contiguous(), _sparse_step(edge_index, weight, stranded))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs[1:-1])
        ctx.save_for_forward(*inputs[1:-1])
        ctx.set_materialize_grads(False)
        ctx.conv = inputs[-1]

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> Tensor:
        of_x, _, of_weight, *_ = tangents
        if of_weight is not None:
            raise NotImplementedError(
                "The sparse product has no forward derivative by edge_weight. Use reverse mode."
            )
        return _SparseWalk.apply(of_x, *ctx.saved_tensors, ctx.conv)

    @staticmethod
    def backward(ctx: Any, grad: Tensor | None) -> tuple[Tensor | None, ...]:
        edge_index, *rest = ctx.saved_tensors
        if grad is not None:
            grad = _SparseWalk.apply(grad, edge_index.flip(0), *rest, ctx.conv)
        return grad, None, None, None, None

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], *inputs: Any) -> tuple[Tensor, int]:
        members = (
            [one if axis is None else one.select(axis, n) for one, axis in zip(inputs, axes)]
            for n in range(info.batch_size)
        )
        return torch.stack([_SparseWalk.apply(*member) for member in members]), 0


def _chebyshev_series(steps: int) -> list[float]:
    """The leading coefficients of ((1 + z) / 2) ** steps, which are binomial, summing to 1."""
    series = [math.comb(2 * steps, steps) / 4**steps]
    while len(series) < 2 or sum(series) < 1 - _NEGLECTED:
        series.append(2 * math.comb(2 * steps, steps - len(series)) / 4**steps)
    return [coefficient / sum(series) for coefficient in series]


def _sparse_step(
    edge_index: Tensor, weight: Tensor, stranded: Tensor
) -> Callable[[Tensor, Tensor, float, float], Tensor]:
    """One step as an in-place sparse product, which makes no tensor of messages."""
    nodes = len(stranded)
    loops = stranded.nonzero().squeeze(1)
    if len(loops):
        edge_index = torch.cat([edge_index, loops.expand(2, -1)], dim=1)
        weight = torch.cat([weight, weight.new_ones(len(loops))])
    source, target, weight = sorted_by_target(edge_index, (nodes, nodes), weight)
    starts = index2ptr(target, nodes).int()
    with warnings.catch_warnings(action="ignore"):  # torch calls its CSR layout a beta
        matrix = torch.sparse_csr_tensor(
            starts, source.int(), weight, (nodes, nodes), check_invariants=False
        )
    return lambda base, x, beta, alpha: base.addmm_(matrix, x, beta=beta, alpha=alpha)
