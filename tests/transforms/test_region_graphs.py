import numpy as np
import pytest
import scipy.ndimage
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.data import Batch

from pyg_hsi import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.nn import pool_pixels, unpool_pixels
from pyg_hsi.transforms import LabelRegionGraph, PixelGraph, SLICGraph


def touch(first, second):
    return any(abs(r - s) + abs(c - d) == 1 for r, c in first for s, d in second)


def join(groups, linked):
    """Unite the sets of pixels that are linked, and order them by their first pixels."""
    done = []
    for group in groups:
        near = [other for other in done if linked(group, other)]
        done = [other for other in done if other not in near] + [group.union(*near)]
    return sorted(done, key=min)


def brute_force_regions(cube, valid, labels, min_size):
    def mean(region):
        return np.mean([cube[pixel] for pixel in region], axis=0)

    pixels = [{tuple(pixel)} for pixel in np.argwhere(valid)]
    regions = join(pixels, lambda a, b: labels[min(a)] == labels[min(b)] and touch(a, b))
    while True:
        unions = []
        for region in regions:
            near = [other for other in regions if other != region and touch(region, other)]
            if len(region) < min_size and near:
                distances = [np.linalg.norm(mean(other) - mean(region)) for other in near]
                unions.append(region | near[np.argmin(distances)])
        if not unions:
            return regions
        regions = join(regions + unions, lambda a, b: bool(a & b))


def assert_is_graph_of(graph, regions, cube):
    node_map = np.full(cube.shape[:2], -1)
    for node, region in enumerate(regions):
        rows, columns = pos = np.array(sorted(region)).T
        node_map[rows, columns] = node
        x = np.r_[cube[rows, columns].mean(0), pos.mean(1) / cube.shape[:2]]
        np.testing.assert_allclose(graph.x[node], x, rtol=1e-4, atol=1e-5)
        np.testing.assert_allclose(graph.pos[node], pos.mean(1), atol=1e-4)
    np.testing.assert_array_equal(graph.node_map(), node_map)
    assert graph.area.tolist() == [len(region) for region in regions]
    pairs = [(j, i) for i, a in enumerate(regions) for j, b in enumerate(regions) if touch(a, b)]
    assert graph.edge_index.t().tolist() == [[j, i] for j, i in pairs if i != j]
    assert graph.validate()


def random_scene(height, width, seed):
    rng = np.random.default_rng(seed)
    valid = rng.random((height, width)) < 0.8
    valid[0, :2] = True
    cube = rng.normal(size=(height, width, 3))
    return np.where(valid[..., None], cube, np.nan), valid, rng.integers(-1, 2, valid.shape)


@given(st.integers(1, 7), st.integers(2, 7), st.integers(1, 9), st.integers(0, 999))
def test_label_regions_equal_a_brute_force_construction(height, width, min_size, seed):
    cube, valid, labels = random_scene(height, width, seed)
    graph = LabelRegionGraph(min_size)(cube, labels)
    assert_is_graph_of(graph, brute_force_regions(cube, valid, labels, min_size), cube)
    assert (graph.area[graph.edge_index] >= min_size).all()


@given(st.integers(1, 9), st.integers(2, 9), st.integers(1, 12), st.integers(0, 999))
def test_slic_gives_connected_regions_of_the_valid_pixels(height, width, n_segments, seed):
    cube, valid, _ = random_scene(height, width, seed)
    graph = SLICGraph(n_segments)(cube)
    assert_is_graph_of(graph, brute_force_regions(cube, valid, graph.node_map(), 1), cube)


def test_the_quantile_keeps_the_most_similar_pairs():
    cube = np.array([[[1.0], [2.0], [9.0]]])
    graph = LabelRegionGraph(1, quantile=0.5)(cube, [[1, 2, 3]])
    assert graph.edge_index.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-7, 0), (1e4, 0), (1, -1e5)])
def test_slic_follows_the_fields_at_any_range_despite_a_wild_pixel(fields, scale, offset):
    cube, codes = fields
    cube = cube * scale + offset
    cube[5, 5] = -1e6 * scale
    node_map = SLICGraph(12)(cube).node_map().numpy()
    assert 6 <= node_map.max() + 1 <= 24
    assert all(len(np.unique(codes[node_map == node])) == 1 for node in np.unique(node_map))


def test_slic_counts_its_superpixels_over_the_valid_pixels_alone():
    cube = scipy.ndimage.gaussian_filter(np.random.default_rng(0).random((90, 90, 2)), (3, 3, 0))
    mask = np.zeros((90, 90), bool)
    mask[:30] = True
    assert 20 <= SLICGraph(30)(Scene(cube, mask=mask)).num_nodes <= 60


def test_pooling_a_batch_gives_each_graph_its_own_means():
    scenes = [random_scene(5, 6, 0), random_scene(7, 4, 1)]
    graphs = [LabelRegionGraph(3)(cube, labels) for cube, _, labels in scenes]
    regions = Batch.from_data_list(graphs)
    pixels = Batch.from_data_list([PixelGraph()(cube) for cube, _, _ in scenes])
    assert_close(pool_pixels(pixels.x, regions.assignment), regions.x)
    assert torch.equal(unpool_pixels(regions.batch, regions.assignment), pixels.batch)
    assert torch.equal(regions[1].node_map(), graphs[1].node_map())
    with pytest.raises(ValueError, match="one graph"):
        regions.node_map()


@pytest.mark.parametrize(
    "transform", [PixelGraph(), SLICGraph(), lambda s: LabelRegionGraph()(s, np.zeros((3, 4)))]
)
def test_a_scene_with_no_valid_pixel_gives_an_empty_graph(transform):
    graph = transform(Scene(np.arange(24).reshape(3, 4, 2), mask=np.zeros((3, 4))))
    assert (graph.num_nodes, graph.num_edges) == (0, 0)
    assert (graph.node_map() == -1).all()


@pytest.mark.parametrize(
    ("labels", "message"), [(np.zeros((30, 24)), "grid"), (np.full((24, 30), 0.5), "whole number")]
)
def test_a_wrong_label_map_is_refused(fields, labels, message):
    with pytest.raises(InputError, match=message):
        LabelRegionGraph()(fields[0], labels)
