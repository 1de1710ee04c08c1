import pytest
import torch
from torch.testing import assert_close
from torch_geometric.loader import DataLoader
from torch_geometric.transforms import AddSelfLoops

from pyg_hsi.data import PatchDataset, PatchLoader


@pytest.mark.parametrize("transform", [None, AddSelfLoops()])
@pytest.mark.parametrize("shuffle", [False, True])
def test_batches_equal_those_of_pygs_loader(fields, shuffle, transform):
    dataset = PatchDataset(*fields, patch_size=4, transform=transform)[5::31]
    ours, stock = (
        list(loader(dataset, 7, shuffle, generator=torch.Generator().manual_seed(0)))
        for loader in (PatchLoader, DataLoader)
    )
    assert len(ours) == len(stock) == 4
    for found, expected in zip(ours, stock):
        assert_close(found.to_dict(), expected.to_dict(), atol=0, rtol=0)
        assert found.num_graphs == expected.num_graphs
        assert_close(*([p.to_dict() for p in batch.to_data_list()] for batch in (found, expected)))


def test_changing_a_batch_in_place_changes_no_other(fields):
    loader = PatchLoader(PatchDataset(*fields, patch_size=3), batch_size=5)
    expected = next(iter(loader)).clone()
    next(iter(loader)).apply(torch.Tensor.zero_)
    assert_close(next(iter(loader)).to_dict(), expected.to_dict())
