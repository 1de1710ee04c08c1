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

    torch's fused attention has no second derivative, and on a CPU it is slower at a patch's size.
    """
    query, key, value = (x.transpose(1, 2).contiguous() for x in (query, key, value))
    score = (query * query.size(-1) ** -0.5) @ key.mT
    if weights is not None:
        score += _finite_log(weights, torch.finfo(score.dtype).min / 2)[:, None]
    # A second tensor of this size costs a third of a map's time in fresh memory pages.
    reused = None if score.requires_grad or is_transformed(score) else score
    out = (torch.softmax(score, dim=-1, out=reused) @ value).transpose(1, 2).flatten(2)
    return out if weights is None else out * (weights.sum(dim=2, keepdim=True) != 0)


def _finite_log(weights: Tensor, of_zero: float) -> Tensor:
    weights = weights.to(torch.promote_types(weights.dtype, torch.float32))
    tiny = torch.finfo(weights.dtype).tiny
    return F.threshold(weights.clamp_min(tiny).log(), math.log(2 * tiny), of_zero)
