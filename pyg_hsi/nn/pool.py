"""Differentiable pooling from pixels to superpixels, and back."""

import torch
from torch import Tensor
from torch_geometric.utils import scatter


def pool_pixels(x: Tensor, assignment: Tensor, num_nodes: int | None = None) -> Tensor:
    """Give each superpixel the mean of its pixels' features.

    Args:
        x: The pixels' features, ``[pixels, channels]``.
        assignment: Each pixel's superpixel, ``[pixels]``, as the graph transforms give it, for one
            graph or a ``Batch``.
        num_nodes: The number of superpixels. One with no pixel gets zeros.

    Returns:
        The means, ``[num_nodes, channels]``.

    >>> pool_pixels(torch.tensor([[1.0], [3.0], [8.0]]), torch.tensor([0, 0, 1]))
    tensor([[2.],
            [8.]])
    """
    wide = x.to(torch.promote_types(x.dtype, torch.float32))  # sums of radiance overflow float16
    mean = scatter(wide, assignment.long(), dim_size=num_nodes, reduce="mean")
    return mean.to(x.dtype) if x.is_floating_point() else mean


def unpool_pixels(x: Tensor, assignment: Tensor) -> Tensor:
    """Give each pixel its superpixel's row of ``x``.

    Args:
        x: The superpixels' features, ``[nodes, ...]``.
        assignment: Each pixel's superpixel, ``[pixels]``.

    Returns:
        The pixels' features, ``[pixels, ...]``.

    >>> unpool_pixels(torch.tensor([2.0, 8.0]), torch.tensor([0, 0, 1]))
    tensor([2., 2., 8.])
    """
    return x.index_select(0, assignment)
