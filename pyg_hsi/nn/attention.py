"""Dot-product attention among all the nodes of each patch."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_hsi.nn.conv.base import is_transformed


def dense_attention(
    query: Tensor, key: Tensor, value: Tensor, weights: Tensor | None = None
) -> Tensor:
    """Sum the values times ``softmax(q . k / sqrt(d) + log(weights))``, for each head.

    The features are ``[graphs, nodes, heads, d]``, ``weights`` is ``[graphs, targets, sources]``
    and the result ``[graphs, targets, heads * d]``. A target with no weight gets zeros.
    """
    query, key, value = (x.transpose(1, 2) for x in (query, key, value))
    inputs = [query, key, value]
    bias = None
    if weights is not None:
        bias = _finite_log(weights, torch.finfo(query.dtype).min / 2).to(query.dtype)[:, None]
        inputs.append(bias)
    if any(one.requires_grad for one in inputs) or is_transformed(*inputs):
        # torch's fused kernel has no second derivative, and no forward mode.
        score = (query * query.size(-1) ** -0.5) @ key.mT
        out = (score if bias is None else score.add_(bias)).softmax(dim=-1) @ value
    else:
        out = F.scaled_dot_product_attention(query, key, value, bias)
    out = out.transpose(1, 2).flatten(2)
    return out if weights is None else out * (weights.sum(dim=2, keepdim=True) != 0)


def _finite_log(weights: Tensor, of_zero: float) -> Tensor:
    weights = weights.to(torch.promote_types(weights.dtype, torch.float32))
    tiny = torch.finfo(weights.dtype).tiny
    return F.threshold(weights.clamp_min(tiny).log(), math.log(2 * tiny), of_zero)
