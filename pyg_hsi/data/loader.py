"""Batches of patches, each made in one gather."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric.data import Batch, Data

from pyg_hsi.data.patches import PatchDataset, patch_layout


class PatchLoader(DataLoader):
    """Give the batches that PyG's ``DataLoader`` gives for a :class:`PatchDataset`, but sooner.

    Args:
        dataset: The patches. With a ``transform`` they are batched one by one, at PyG's speed.
        batch_size: The number of patches in a batch.
        shuffle: Draw a new order for every epoch.
        **options: Those of torch's ``DataLoader``: ``num_workers``, ``drop_last``, ``sampler``...

    Example:
        >>> cube = np.random.default_rng(0).random((10, 12, 6))
        >>> next(iter(PatchLoader(PatchDataset(cube, patch_size=3), batch_size=4)))
        DataBatch(x=[36, 6], edge_index=[2, 160], y=[4], pos=[36, 2], batch=[36], ptr=[5])
    """

    def __init__(
        self, dataset: PatchDataset, batch_size: int = 1, shuffle: bool = False, **options: Any
    ) -> None:
        options["collate_fn"] = partial(_collate, dataset)
        super().__init__(range(len(dataset)), batch_size, shuffle, **options)  # type: ignore[arg-type]


def _collate(dataset: PatchDataset, items: list[int]) -> Batch:
    if dataset.transform is not None:
        return Batch.from_data_list([dataset[item] for item in items])
    indices = dataset.indices()
    return as_batch(*dataset.gather(np.array([indices[item] for item in items])))


@torch.compiler.disable
def as_batch(patches: Tensor, y: Tensor) -> Batch:
    """``[patches, size, size, channels]`` spectra as a ``Batch`` that can be split again."""
    batch = _empty_batch(len(patches), patches.size(1), patches.device).clone()
    batch.x, batch.y = patches.flatten(0, 2), y
    return batch


@lru_cache(maxsize=4)
def _empty_batch(count: int, size: int, device: torch.device) -> Batch:
    """What PyG's own collation makes of patches that have no bands."""
    edge_index, pos = patch_layout(size, device)
    patch = Data(x=pos[:, :0], edge_index=edge_index, y=edge_index.new_zeros(1), pos=pos)
    return Batch.from_data_list([patch] * count)
