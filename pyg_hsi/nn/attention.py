"""Dot-product attention among all the nodes of each patch."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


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
    if weights is None:
        return (score.softmax(dim=-1) @ value).transpose(1, 2).flatten(2)
    weights = weights.to(torch.promote_types(weights.dtype, torch.float32))
    tiny, lowest = torch.finfo(weights.dtype).tiny, torch.finfo(score.dtype).min / 2
    bias = F.threshold(weights.clamp_min(tiny).log(), math.log(2 * tiny), lowest)  # finite log(0)
    out = score.add_(bias[:, None]).softmax(dim=-1) @ value
    return out.transpose(1, 2).flatten(2) * (weights.sum(dim=2, keepdim=True) != 0)
