import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi.data import PatchDataset, Scene, patches
from pyg_hsi.errors import InputError


def cube(height=6, width=7, seed=0):
    return np.random.default_rng(seed).uniform(1, 2, (height, width, 3)).astype(np.float32)


@given(height=st.integers(1, 6), width=st.integers(2, 6), size=st.integers(1, 9))
def test_patches_equal_windows_of_the_mirrored_cube(height, width, size):
    values = cube(height, width)
    padded = np.pad(values, [(size // 2,) * 2] * 2 + [(0, 0)], mode="reflect")
    dataset = PatchDataset(values, patch_size=size)
    assert len(dataset) == height * width
    for patch, (_, row, column) in zip(dataset, dataset.pixels):
        expected = padded[row : row + size, column : column + size]
        np.testing.assert_array_equal(patch.x, expected.reshape(-1, 3))


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_edges_join_the_eight_neighbours(size):
    patch = PatchDataset(cube(), patch_size=size)[0]
    assert patch.pos.tolist() == [list(divmod(node, size)) for node in range(size * size)]
    touching = (patch.pos[:, None] - patch.pos).abs().amax(-1) == 1
    assert sorted(patch.edge_index.T.tolist()) == touching.nonzero().tolist()


def test_labels_and_stride_choose_the_centres():
    labels = np.zeros((6, 7), int)
    labels[0, 0], labels[2, 3], labels[2, 4] = 30, 10, 10
    dataset = PatchDataset(cube(), labels, patch_size=3, stride=2)
    assert dataset.pixels.tolist() == [[0, 0, 0], [0, 2, 4]]
    assert [dataset.classes.codes[patch.y] for patch in dataset] == [30, 10]
    assert dataset.num_classes == 2
    assert dataset[1:].pixels.tolist() == [[0, 2, 4]]


def test_the_centre_stands_in_for_an_invalid_pixel():
    values = cube()
    values[2, 2] = np.nan
    dataset = PatchDataset(values, patch_size=3)
    assert [0, 2, 2] not in dataset.pixels.tolist()
    expected = values[2:5, 2:5].copy()
    expected[0, 0] = values[3, 3]
    patch = dataset[dataset.pixels.tolist().index([0, 3, 3])]
    np.testing.assert_array_equal(patch.x, expected.reshape(9, 3))


def test_patches_of_several_scenes_do_not_mix():
    first, second = cube(), cube(4, 3, seed=1)
    together = PatchDataset([first, second], patch_size=5)
    apart = [*PatchDataset(first, patch_size=5), *PatchDataset(second, patch_size=5)]
    assert torch.equal(torch.stack([p.x for p in together]), torch.stack([p.x for p in apart]))


@pytest.mark.parametrize("size", [3, 4])
def test_turns_are_the_eight_symmetries_about_the_centre(size):
    values, labels = cube(), np.zeros((6, 7), int)
    labels[3, 3] = 1
    dataset = PatchDataset(values, labels, patch_size=size)
    spectra, index, _ = dataset.cut(np.zeros(8, int), np.arange(8))
    around, kept = values[1:6, 1:6], slice(2 - size // 2, 4)
    expected = [np.rot90(side, n)[kept, kept] for side in (around, around[::-1]) for n in range(4)]
    assert sorted(spectra[index].tolist()) == sorted(np.array(expected).tolist())


class CountingCube:
    def __init__(self, values):
        self.values, self.shape, self.dtype, self.read = values, values.shape, values.dtype, 0

    def __getitem__(self, window):
        self.read += self.values[window].size
        return self.values[window]


def test_past_the_memory_limit_the_same_patches_are_read_on_demand(monkeypatch):
    source = CountingCube(cube(30, 30))
    held = PatchDataset(source.values, patch_size=3, projection=np.sqrt)
    monkeypatch.setattr(patches, "_MAX_PRELOADED_BYTES", 1000)
    windowed = PatchDataset(Scene(source), patch_size=3, projection=np.sqrt)
    source.read = 0
    assert torch.equal(windowed[100].x, held[100].x)
    assert source.read == 9 * 3
    samples, turns = np.array([899, 0, 31]), np.array([1, 6, 3])
    assert all(map(torch.equal, windowed.cut(samples, turns), held.cut(samples, turns)))
    assert windowed.digest() == held.digest()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patch_size": 0}, "patch_size"),
        ({"patch_size": 1000}, "from 1 to 63"),
        ({"stride": 0}, "stride"),
        ({"labels": np.ones((3, 3), int)}, "scene's grid"),
        ({"labels": np.eye(6, 7, 1, int), "stride": 2}, "No valid pixel"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        PatchDataset(cube(), **options)
