import numpy as np
import scipy.linalg
import scipy.optimize
import torch
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from pyg_hsi.estimators.jsrl import anchors
from pyg_hsi.estimators.jsrl.sapc import denoise
from pyg_hsi.transforms import LabelRegionGraph


def test_neighbour_weights_worked_by_hand():
    weights, totals = anchors.neighbor_weights(np.array([[1.0, 2.0, 4.0], [3.0, 3.0, 3.0]]))
    np.testing.assert_allclose(weights, [[3 / 5, 2 / 5], [1 / 2, 1 / 2]])
    assert totals.ravel().tolist() == [5, 0]


def test_the_simplex_projection_equals_a_root_search():
    rows = np.random.default_rng(0).normal(size=(6, 5))
    for row, found in zip(rows, anchors.onto_simplex(rows)):
        level = scipy.optimize.brentq(lambda t, row=row: (row - t).clip(0).sum() - 1, -9, 9)
        np.testing.assert_allclose(found, (row - level).clip(0), atol=1e-9)


def test_the_graph_is_cut_into_the_components_asked_for():
    points = np.random.default_rng(0).random((60, 2))
    graph = anchors.structured_graph(points, 4, alpha=0.01)
    assert connected_components(graph)[0] == 4
    np.testing.assert_allclose(graph, graph.T)
    np.testing.assert_allclose(graph.sum(), 60)


def test_the_first_projection_equals_the_dense_eigenproblem(monkeypatch):
    monkeypatch.setattr(anchors, "_ROUNDS", 1)
    x = np.random.default_rng(0).normal(size=(80, 6)) * np.arange(1, 7)
    start = x[:12] + 0.1
    distances = cdist(x, start, "sqeuclidean")
    z = (np.sort(distances)[:, 5:6] - distances).clip(0)
    z /= z.sum(1, keepdims=True)
    differences = x[:, None] - start
    scatter = np.einsum("ij,ijb,ijc->bc", z, differences, differences)
    expected = scipy.linalg.eigh(scatter, x.T @ x)[1][:, :3]
    found = anchors.learn_anchors(x, start, clusters=2, dimensions=3).projection
    np.testing.assert_allclose(abs(found), abs(expected / np.linalg.norm(expected, axis=0)), 1e-5)


def test_components_follow_shapes_that_k_means_cannot():
    rng = np.random.default_rng(0)
    angle, ring = np.linspace(0, 2 * np.pi, 600), np.arange(600) % 2
    x = (1 + 2 * ring[:, None]) * np.c_[np.cos(angle), np.sin(angle)] + rng.normal(
        0, 0.03, (600, 2)
    )
    found = anchors.learn_anchors(x, x[::7], clusters=2, dimensions=2)
    labels = found.components[cdist(x @ found.projection, found.centers).argmin(1)]
    assert adjusted_rand_score(labels, ring) == 1


def test_denoising_averages_the_near_pixels_of_the_same_superpixel():
    rng = np.random.default_rng(0)
    cube = rng.normal(size=(6, 7, 20)).astype(np.float32)
    superpixels = LabelRegionGraph(4)(cube, rng.integers(2, size=(6, 7)))
    pos, region = np.argwhere(np.ones((6, 7))), superpixels.assignment.numpy()
    near = (cdist(pos, pos) <= 2) & (region[:, None] == region)
    x = torch.tensor(cube.reshape(42, 20))
    denoise(x, superpixels)
    np.testing.assert_allclose(x, near @ cube.reshape(42, 20) / near.sum(1)[:, None], atol=1e-6)
