"""Node features with repeated rows, so that overlapping patches share their work."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from torch import Tensor


@dataclass(frozen=True)
class SharedRows:
    """The matrix ``rows[index]``, held as its distinct rows.

    :func:`rowwise` applies a function to the distinct rows alone and remembers the result for
    every part of the matrix. So make a new one whenever the weights change.

    >>> import torch
    >>> shared = SharedRows(torch.tensor([[1.0], [2.0]]), torch.tensor([1, 1, 0]))
    >>> [rowwise(torch.square, part).tolist() for part in shared.split(2)]
    [[[4.0], [4.0]], [[1.0]]]
    """

    rows: Tensor
    index: Tensor
    results: dict[Callable[[Tensor], Tensor], Tensor] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.index)

    def split(self, size: int) -> list[SharedRows]:
        return [replace(self, index=part) for part in self.index.split(size)]


Rows = Tensor | SharedRows


def rowwise(function: Callable[[Tensor], Tensor], x: Rows) -> Tensor:
    """``function(x)``, for a function that treats each row by itself."""
    if isinstance(x, Tensor):
        return function(x)
    if function not in x.results:
        x.results[function] = function(x.rows)
    return x.results[function].index_select(0, x.index)


def mapped(function: Callable[[Tensor], Tensor], x: Rows) -> Rows:
    """As :func:`rowwise`, but shared rows stay shared."""
    return function(x) if isinstance(x, Tensor) else SharedRows(function(x.rows), x.index)


def gathered(x: Rows) -> Tensor:
    """``x`` as a plain matrix with one row per node."""
    return x if isinstance(x, Tensor) else x.rows.index_select(0, x.index)
