import multiprocessing

import h5py
import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.loader import DataLoader
from torch_geometric.transforms import AddSelfLoops

import pyg_hsi
from pyg_hsi.data import PatchDataset, PatchLoader, patches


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


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_workers_give_the_same_batches_from_files(fields, method, tmp_path, monkeypatch):
    cube = fields[0].astype(np.float32)
    np.save(tmp_path / "cube.npy", cube)
    with h5py.File(tmp_path / "cube.h5", "w") as file:
        file.create_dataset("cube", data=cube, compression="gzip")
    monkeypatch.setattr(patches, "_MAX_PRELOADED_BYTES", 0)  # so that the workers read the files
    scenes = [pyg_hsi.read_scene(tmp_path / name) for name in ("cube.npy", "cube.h5")]
    dataset = PatchDataset(scenes, [fields[1]] * 2, patch_size=3, stride=4)
    workers = {"num_workers": 2 if method == "fork" else 1, "multiprocessing_context": method}
    expected, found = (
        [batch.to_dict() for batch in PatchLoader(dataset, 7, **options)]
        for options in ({}, workers)
    )
    assert_close(found, expected, atol=0, rtol=0)
