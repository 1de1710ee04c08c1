"""SceneDataset, and its graphs under PyG's loaders and transforms."""

import copy

import numpy as np
import pytest
import torch
import torch_geometric.transforms as T
from numpy.testing import assert_array_equal
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader

from pyg_hsi import Scene
from pyg_hsi.datasets import SceneDataset
from pyg_hsi.errors import InputError
from pyg_hsi.transforms import LabelRegionGraph, PixelGraph, SLICGraph

BUILDERS = [PixelGraph(4, 0.3), SLICGraph(9, quantile=0.3), LabelRegionGraph(1, 0.3)]


def labelled(height=6, width=7, gaps=True):
    rng = np.random.default_rng(height)
    cube = rng.normal(size=(height, width, 3)).astype(np.float32)
    cube += 2 * np.arange(3)
    cube[rng.random((height, width)) < 0.2 * gaps] = np.nan
    return cube, rng.choice([0, 10, 30], (height, width))


def test_files_and_arrays_share_one_class_table_and_batch(tmp_path):
    (cube, codes), (other, _) = labelled(), labelled(5, 4)
    np.save(tmp_path / "cube.npy", cube)
    np.save(tmp_path / "labels.npy", codes)
    dataset = SceneDataset(
        [tmp_path / "cube.npy", other], [str(tmp_path / "labels.npy"), np.full((5, 4), 20)]
    )
    assert (len(dataset), dataset.num_classes, dataset.num_features) == (2, 3, 5)
    (batch,) = DataLoader(dataset, batch_size=2)
    valid = [~np.isnan(one[..., 0]) for one in (cube, other)]
    y = [{0: -1, 10: 0, 30: 2}[code] for code in codes[valid[0]]] + [1] * valid[1].sum()
    assert batch.y.tolist() == y
    assert batch.train_mask.tolist() == [one >= 0 for one in y]
    assert_array_equal(batch.x[:, :3], np.concatenate([cube[valid[0]], other[valid[1]]]))
    assert batch[1].edge_index.equal(PixelGraph(8, 1)(other).edge_index)


def test_a_band_that_one_scene_lacks_is_left_out_of_all_before_the_projection():
    cube, _ = labelled(gaps=False)
    scenes = [Scene(cube, bad_bands=[0]), Scene(cube, bad_bands=[2])]
    for graph in SceneDataset(scenes, projection=lambda x: np.c_[x, -x]):
        assert_array_equal(graph.to_image(graph.x[:, :-2]), cube[..., [1, 1]] * [1, -1])
        assert graph.y is None


@pytest.mark.parametrize(
    ("other", "labels", "message"),
    [
        (np.ones((6, 7, 4)), None, "number of bands"),
        (Scene(np.ones((6, 7, 3)), wavelengths=[600, 500, 400]), None, "other wavelengths"),
        (np.ones((6, 7, 3)), np.ones((6, 7)), "labels for 1"),
        (np.ones((6, 7, 3)), [np.ones((6, 7)), np.ones((7, 6))], "grid"),
    ],
)
def test_scenes_and_labels_that_do_not_match_are_refused(other, labels, message):
    with pytest.raises(InputError, match=message):
        SceneDataset([Scene(labelled()[0], wavelengths=[400, 500, 600]), other], labels)


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_builders_compose_and_give_one_graph_from_any_input(builder):
    cube, codes = labelled()
    assert isinstance(builder, T.BaseTransform)
    expected = builder(cube, codes) if isinstance(builder, LabelRegionGraph) else builder(cube)
    pixels = SceneDataset(cube, codes)[0]
    before = copy.deepcopy(pixels)
    shuffled = pixels.subgraph(torch.randperm(pixels.num_nodes))
    for graph in builder(pixels), T.Compose([T.Distance(), builder])(shuffled):
        assert graph.edge_attr is None
        for key in ("x", "pos", "edge_index", "assignment"):
            assert_close(getattr(graph, key), getattr(expected, key))
    assert_close(pixels.to_dict(), before.to_dict())


def test_a_region_takes_the_commonest_class_of_its_training_pixels():
    cube = np.arange(16.0).reshape(2, 4, 2)
    pixels = SceneDataset(cube, np.array([[1, 2, 0, 1], [2, 0, 0, 1]]))[0]
    pixels.train_mask[3::4] = False
    graph = LabelRegionGraph(1)(pixels, [[1, 1, 2, 3], [1, 1, 2, 3]])
    assert (graph.y.tolist(), graph.train_mask.tolist()) == ([1, -1, -1], [True, False, False])


def test_builders_refuse_nodes_that_are_not_pixels():
    for graph in SLICGraph(4)(labelled()[0]), Data(x=torch.ones(4, 3)):
        with pytest.raises(InputError, match="one node for each pixel"):
            PixelGraph()(graph)


CHANGES = {
    "mask": lambda graph: graph.subgraph(torch.arange(graph.num_nodes) % 3 > 0),
    "permutation": lambda graph: graph.subgraph(torch.randperm(graph.num_nodes)),
    "one node": lambda graph: graph.subgraph(torch.tensor([2])),
    "isolated": T.RemoveIsolatedNodes(),
    "component": T.LargestConnectedComponents(),
    "virtual": T.VirtualNode(),
}


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_pictures_follow_the_nodes(builder, change, gaps):
    whole = SceneDataset(*labelled(gaps=gaps), transform=builder)[0]
    graph = CHANGES[change](whole)
    picture = whole.to_image(whole.x[:, 0])
    expected = picture * torch.isin(picture, graph.x[:, 0])
    assert_close(graph.to_image(graph.x[:, 0]), expected)
    batch = Batch.from_data_list([graph, graph])
    assert_close(batch[1].to_image(graph.x[:, 0]), expected)
    assert_close(batch.x[batch.assignment, 0], expected[expected != 0].repeat(2))
    assert batch.batch[batch.assignment].bincount().tolist() == [(expected != 0).sum()] * 2
    assert batch.valid.equal((expected != 0).flatten().repeat(2))


def test_a_picture_that_would_be_wrong_is_refused():
    graph = PixelGraph()(labelled()[0])
    with pytest.raises(InputError, match="one for each"):
        graph.to_image(torch.zeros(100))
    graph.x = graph.x[:5]
    with pytest.raises(InputError, match="subgraph"):
        graph.to_image(graph.x)
