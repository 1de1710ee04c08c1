import torch
from torch.testing import assert_close

from pyg_hsi.nn import pool_pixels, unpool_pixels

ASSIGNMENT = torch.tensor([2, 0, 2, 2, 0])


def test_pooling_and_unpooling_equal_the_dense_products():
    x = torch.randn(5, 3, dtype=torch.float64, requires_grad=True)
    members = torch.eye(4, dtype=torch.float64)[ASSIGNMENT]
    pooled = pool_pixels(x, ASSIGNMENT, num_nodes=4)
    assert_close(pooled, (members / members.sum(0).clamp(min=1)).T @ x)
    assert_close(unpool_pixels(pooled, ASSIGNMENT), members @ pooled)
    assert torch.autograd.gradcheck(
        lambda x: unpool_pixels(pool_pixels(x, ASSIGNMENT), ASSIGNMENT), x
    )


def test_raw_radiance_does_not_overflow_half_precision():
    x = torch.full((5000, 1), 30000.0, dtype=torch.float16)
    assert_close(pool_pixels(x, torch.zeros(5000, dtype=torch.int32)), x[:1])
