from __future__ import annotations

import math
import warnings
from collections.abc import Callable

import torch
from torch import Tensor
from torch_geometric.index import index2ptr
from torch_geometric.utils import scatter

from pyg_hsi.nn.conv.base import GraphLayer, as_pair, is_transformed
from pyg_hsi.nn.conv.edges import plain_edges, sorted_by_target

_NEGLECTED = 3e-3  # the share of the Chebyshev series that is cut off

#: ``step(base, x, beta, alpha)`` is ``beta base + alpha D⁻¹A x``. It may overwrite ``base``.
_Step = Callable[[Tensor, Tensor, float, float], Tensor]


class DiffusionConv(GraphLayer):
    r"""Steps of a lazy random walk, with nothing to learn.

    .. math:: X' = \left(\frac{I + D^{-1} A}{2}\right)^t X

    Row :math:`i` of :math:`A` holds the weights of the edges into node :math:`i`, and :math:`D`
    their sums. A node with no incoming weight keeps its value.

    Args:
        steps: The depth :math:`t`.
        chebyshev: Approximate the power by about :math:`2 \sqrt{t}` terms of its Chebyshev
            series, to within 0.6% in the degree-weighted norm. For undirected graphs only.
        **kwargs: Those of ``MessagePassing``, such as ``flow``.

    Example:
        >>> DiffusionConv()(torch.tensor([[0.0], [4.0]]), torch.tensor([[1], [0]]))
        tensor([[2.],
                [4.]])
    """

    def __init__(self, steps: int = 1, chebyshev: bool = False, **kwargs: object) -> None:
        super().__init__(**kwargs)
        if steps < 1:
            raise ValueError(f"steps must be at least 1; got {steps}.")
        self.steps = steps
        self.series = _chebyshev_series(steps) if chebyshev else None

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        """Diffuse the features.

        Args:
            x: The features, ``[nodes, channels]``.
            edge_index: The edges, ``[2, edges]``, or a matrix of their weights.
            edge_weight: The weights, ``[edges]``; by default 1.

        Returns:
            The diffused features, ``[nodes, channels]``.
        """
        x, _ = as_pair(x)
        edge_index, weight = plain_edges(edge_index, edge_weight)
        _, target = self._by_flow((edge_index[0], edge_index[1]))
        dtype = torch.promote_types(x.dtype, torch.float32)  # half precision is too coarse for sums
        weight = torch.ones_like(target, dtype=dtype) if weight is None else weight.to(dtype)
        degree = scatter(weight, target, dim_size=len(x))
        isolated = degree == 0
        weight = weight / degree.masked_fill(isolated, 1).index_select(0, target)

        def step(base: Tensor, x: Tensor, beta: float, alpha: float) -> Tensor:
            walked = self.propagate(edge_index, x=x, weight=weight)
            return beta * base + alpha * (walked + isolated[:, None] * x)

        if weight.requires_grad or is_transformed(x, weight) or not self._may_fuse():
            return self._power(x.to(dtype), step).to(x.dtype)
        with torch.autocast(x.device.type, enabled=False):
            sparse_step = _sparse_step(edge_index, weight, isolated)
            return self._power(x.to(dtype).contiguous(), sparse_step).to(x.dtype)

    def message(self, x_j: Tensor, weight: Tensor) -> Tensor:
        """Each edge's source features, times its share of the weight into its target."""
        return weight[:, None] * x_j

    def _power(self, x: Tensor, step: _Step) -> Tensor:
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


def _chebyshev_series(steps: int) -> list[float]:
    """The leading coefficients of ((1 + z) / 2) ** steps, which are binomial, summing to 1."""
    series = [math.comb(2 * steps, steps) / 4**steps]
    while len(series) < 2 or sum(series) < 1 - _NEGLECTED:
        series.append(2 * math.comb(2 * steps, steps - len(series)) / 4**steps)
    return [coefficient / sum(series) for coefficient in series]


def _sparse_step(edge_index: Tensor, weight: Tensor, isolated: Tensor) -> _Step:
    """One step as an in-place sparse product, which makes no tensor of messages."""
    nodes = len(isolated)
    loops = isolated.nonzero().squeeze(1)
    if len(loops):
        edge_index = torch.cat([edge_index, loops.expand(2, -1)], dim=1)
        weight = torch.cat([weight, weight.new_ones(len(loops))])
    source, target, weight = sorted_by_target(edge_index, (nodes, nodes), weight)
    starts = index2ptr(target, nodes).int()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
        matrix = torch.sparse_csr_tensor(
            starts, source.int(), weight, (nodes, nodes), check_invariants=False
        )
    return lambda base, x, beta, alpha: base.addmm_(matrix, x, beta=beta, alpha=alpha)
