"""Batches of patches, each made in one gather."""

import copy
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric.data import Batch, Data

from pyg_hsi.data.patches import PatchDataset, patch_layout


class PatchLoader(DataLoader):
    """Give the batches that PyG's ``DataLoader`` gives for a :class:`PatchDataset`, but sooner.

    Further arguments (``drop_last``, ``sampler``, ``generator``...) are those of torch's
    ``DataLoader``. A dataset with a ``transform`` is batched graph by graph, at the usual speed.

    >>> cube = np.random.default_rng(0).random((10, 12, 6))
    >>> next(iter(PatchLoader(PatchDataset(cube, patch_size=3), batch_size=4)))
    DataBatch(x=[36, 6], edge_index=[2, 160], y=[4], pos=[36, 2], batch=[36], ptr=[5])
    """

    def __init__(
        self, dataset: PatchDataset, batch_size: int = 1, shuffle: bool = False, **options: Any
    ) -> None:
        self.patches = dataset
        options["collate_fn"] = self._collate
        super().__init__(range(len(dataset)), batch_size, shuffle, **options)  # type: ignore[arg-type]

    def _collate(self, places: list[int]) -> Batch:
        if self.patches.transform is not None:
            return Batch.from_data_list([self.patches[place] for place in places])
        indices = self.patches.indices()
        return as_batch(*self.patches.gather(np.array([indices[place] for place in places])))


@torch.compiler.disable
def as_batch(patches: Tensor, y: Tensor) -> Batch:
    """``[patches, size, size, channels]`` spectra as a ``Batch`` that can be split again."""
    count, size = patches.shape[:2]
    template = _empty_batch(count, size, patches.device)
    batch = copy.copy(template).apply(torch._lazy_clone)  # copied only if its user writes to it
    batch.x, batch.y = patches.flatten(0, 2), y
    return batch


@lru_cache(maxsize=4)
def _empty_batch(count: int, size: int, device: torch.device) -> Batch:
    """What PyG's own collation makes of patches that have no bands."""
    edge_index, pos = patch_layout(size, device)
    patch = Data(x=pos[:, :0], edge_index=edge_index, y=edge_index.new_zeros(1), pos=pos)
    return Batch.from_data_list([patch] * count)
