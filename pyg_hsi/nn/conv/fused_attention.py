"""Summed GAT heads as sparse products, with no feature vector per edge."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, leaky_relu_
from torch_geometric.index import index2ptr

from pyg_hsi.nn.conv.base import is_transformed
from pyg_hsi.nn.conv.edges import sorted_by_target

NEGATIVE_SLOPE = 0.2


def fused_attention(
    inputs: tuple[Tensor, ...], edge_index: Tensor, unfused: Callable[..., tuple[Tensor, Tensor]]
) -> Tensor:
    """Sum ``alpha[h, i, j] * weight[h] @ x[j]`` over the heads h and each node's sources j.

    Args:
        inputs: The sources' ``x``; ``weight``, ``[heads, channels, channels]``; and the sources'
            and the targets' parts of the attention logits, each ``[heads, nodes]``.
        edge_index: The edges, in any order. Sorting them by target saves a sort here.
        unfused: Gives the same sum of ``inputs``, and ``alpha``. It serves higher derivatives.
    """
    x, *_, score_dst = inputs
    source, target = sorted_by_target(edge_index, (len(x), score_dst.size(1)))
    dtype = torch.promote_types(x.dtype, torch.float32)  # half precision is too coarse for sums
    tensors = (tensor.to(dtype).contiguous() for tensor in inputs)
    with torch.autocast(x.device.type, enabled=False):
        out = _FusedAttention.apply(unfused, source.contiguous(), target.contiguous(), *tensors)
    return out.to(x.dtype)


def _totals(values: Tensor, index: Tensor, size: int) -> Tensor:
    return values.new_zeros(size).scatter_add_(0, index, values)


def _product(x: Tensor, columns: Tensor, starts: Tensor, values: Tensor) -> Tensor:
    """A sparse matrix in compressed rows, times ``x``."""
    return embedding_bag(columns, x.detach(), starts, mode="sum", per_sample_weights=values)


def _row_dots(a: Tensor, b: Tensor) -> Tensor:
    """The dot product of each pair of rows. Overwrites ``a``."""
    return a.mul_(b) @ a.new_ones(a.size(1))


class _FusedAttention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, unfused: Callable, source: Tensor, target: Tensor, *inputs: Tensor
    ) -> Tensor:
        x, weight, score_src, score_dst = inputs
        size = score_dst.size(1)
        starts = index2ptr(target, size)[:-1]
        out = x.new_zeros(size, x.size(1))
        kept = []
        for matrix, src, dst in zip(weight, score_src, score_dst):
            logit = src.index_select(0, source).add_(dst.index_select(0, target))
            positive = leaky_relu_(logit, NEGATIVE_SLOPE) > 0
            peak = logit.new_full((size,), -torch.inf).scatter_reduce_(0, target, logit, "amax")
            alpha = logit.sub_(peak.index_select(0, target)).exp_()
            alpha /= _totals(alpha, target, size).index_select(0, target)
            out.addmm_(_product(x, source, starts, alpha), matrix.t())
            if any(ctx.needs_input_grad):
                kept += [alpha, positive]
        ctx.unfused = unfused
        ctx.save_for_backward(*inputs, source, target, starts, *kept)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        """With ``v = x @ matrix.T``, the gradient of the logit of edge j -> i is
        ``slope * alpha * (grad[i] . v[j] - mean[i])``, where ``mean[i]`` is the alpha-weighted
        mean of those dot products. Only its sums over i and over j are needed, and each of them
        is a sparse product.
        """
        x, weight, score_src, score_dst, source, target, starts, *kept = ctx.saved_tensors
        if torch.is_grad_enabled() or is_transformed(grad):
            vjp = torch.func.vjp(ctx.unfused, x, weight, score_src, score_dst, has_aux=True)[1]
            return None, None, None, *vjp(grad)
        grad = grad.contiguous()
        ordered, order = source.int().sort(stable=True)
        back = (target.index_select(0, order), index2ptr(ordered, len(x))[:-1].long())
        grad_x, grad_weight, grad_src, grad_dst = torch.zeros_like(x), [], [], []
        with torch.autocast(x.device.type, enabled=False):
            for matrix, alpha, positive in zip(weight, kept[::2], kept[1::2]):
                grad_v = _product(grad, *back, alpha.index_select(0, order))
                grad_x.addmm_(grad_v, matrix)
                grad_weight.append(grad_v.t() @ x)

                v = x @ matrix.t()
                sloped = positive.to(x.dtype).clamp_(min=NEGATIVE_SLOPE).mul_(alpha)
                mean = _row_dots(_product(v, source, starts, alpha), grad)
                into = _row_dots(_product(v, source, starts, sloped), grad)
                grad_dst.append(into - mean * _totals(sloped, target, len(grad)))
                out_of = _row_dots(_product(grad, *back, sloped.index_select(0, order)), v)
                sloped *= mean.index_select(0, target)
                grad_src.append(out_of - _totals(sloped, source, len(x)))
        return None, None, None, grad_x, *map(torch.stack, (grad_weight, grad_src, grad_dst))
