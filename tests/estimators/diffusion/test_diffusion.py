import os
from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

import pyg_hsi
from pyg_hsi import DiffusionClassifier, DiffusionClusterer, Labels, Scene
from pyg_hsi.estimators import layout
from pyg_hsi.estimators.diffusion import features
from pyg_hsi.estimators.diffusion.heads import KernelHead
from pyg_hsi.estimators.layout import Layout, folds_of


def paint(index, noise, bands=10, seed=0):
    rng = np.random.default_rng(seed)
    spectra = np.random.default_rng(0).uniform(2, 3, (index.max() + 1, bands))
    return spectra[index] + rng.normal(0, noise, (*index.shape, bands)), index + 1


@pytest.fixture(scope="module")
def pines():
    scene = pyg_hsi.read_scene("indian_pines")
    train, test = pyg_hsi.split(pyg_hsi.read_labels("indian_pines"), "random:30")
    return scene, test, DiffusionClassifier().fit(scene, train)


def test_the_head_and_its_shortcuts_equal_scikit_learns_kernel_ridge():
    torch.manual_seed(0)
    x, y = torch.randn(25, 4), torch.eye(3)[torch.arange(25) % 3].double()
    head = KernelHead.on(lambda _: x, {"x": 1}, ridge=3e-3)
    head.fit(lambda _: x, y)
    kernel = np.exp(-cdist(head.landmarks, head.landmarks))

    def reference(train, test):
        ridge = KernelRidge(alpha=3e-3, kernel="precomputed").fit(kernel[train][:, train], y[train])
        return ridge.predict(kernel[test][:, train])

    every = np.arange(25)
    assert_allclose(head(lambda _: x), reference(every, every), atol=5e-3)
    singly = [reference(every != one, [one])[0] for one in every]
    assert_allclose(head.leave_one_out(y), singly, atol=1e-6)
    held = head.hold_out(lambda _: x, y, [(torch.arange(15), torch.arange(15, 25))])
    assert_allclose(held, reference(every[:15], every[15:]), atol=1e-5)


def test_a_tiled_scene_has_no_seams(pines, monkeypatch):
    scene, test, model = pines
    whole = model.predict(scene)
    assert pyg_hsi.evaluate(whole, test).oa > 0.96
    monkeypatch.setattr(features, "_TILE", 73)
    assert (model.predict(scene) == whole).mean() >= 0.999


def test_tiled_clusters_have_no_seams(pines, monkeypatch):
    model = DiffusionClusterer(16).fit(pines[0])
    whole = model.predict(pines[0])
    assert len(np.unique(whole)) == 16
    monkeypatch.setattr(features, "_TILE", 73)
    assert (model.predict(pines[0]) == whole).mean() >= 0.999


def test_place_counts_only_in_the_training_scene(pines):
    scene, _, model = pines
    cube = scene.read()
    rounded = Scene(cube / 1e4, scale=1e4)
    assert (model.predict(rounded) == model.predict(scene)).mean() > 0.999
    # Two other scenes, which share their pixels but not their places.
    mirrored, turned = model.predict(cube[:, ::-1])[:, ::-1], model.predict(cube[::-1])[::-1]
    assert (mirrored == turned).mean() > 0.999


def test_context_is_used_on_noisy_fields_and_not_on_scattered_pixels():
    fields = np.kron(np.arange(4).reshape(2, 2), np.ones((20, 20), int))
    scattered = np.random.default_rng(0).integers(0, 4, (40, 40))
    for index, noise in [(fields, 0.5), (scattered, 0.15)]:
        cube, codes = paint(index, noise)
        train, test = pyg_hsi.split(codes, "random:15")
        assert DiffusionClassifier().fit(cube, train).score(cube, test) > 0.95


def test_a_road_of_one_pixel_survives_polygon_labels():
    index = np.kron([[0, 1, 0], [1, 0, 1]], np.ones((20, 16), int))
    index[[9, 30]] = index[:, 25] = 2
    cube, codes = paint(index, 0.12)
    train = np.where(np.arange(40)[:, None] < 14, codes, 0)
    model = DiffusionClassifier().fit(cube, train)
    assert model.describe()["validated by"] == "whole regions"
    assert (model.predict(cube)[30] == 3).mean() > 0.95


@pytest.mark.parametrize(
    ("spec", "scattered"), [("random:3", True), ("random:60%", True), ("blocks:30%", False)]
)
def test_polygons_are_told_from_dense_random_labels(fields, spec, scattered):
    train = pyg_hsi.split(fields[1], spec)[0]
    assert Layout.of([train], np.random.default_rng(0)).scattered == scattered


def test_validation_keeps_regions_whole():
    codes = np.kron(np.resize([1, 0, 2, 0], (1, 16)), np.ones((5, 5), int))
    layout = Layout.of([Labels.from_codes(codes)], np.random.default_rng(0))
    folds = folds_of(layout.sides())
    assert folds
    for train, test in folds:
        assert not set(layout.regions[train]) & set(layout.regions[test])
        assert set(layout.targets[train]) == {0, 1}


def test_labels_beyond_the_landmarks_are_used(monkeypatch):
    cube, codes = paint(np.random.default_rng(0).integers(0, 2, (50, 50)), 0.35)
    monkeypatch.setattr(layout, "_LANDMARKS", (30, 30))
    few, many = (pyg_hsi.split(codes, f"random:{n}")[0] for n in (15, 500))
    scores = [DiffusionClassifier().fit(cube, train).score(cube, codes) for train in (few, many)]
    assert scores[1] > scores[0] + 0.01


@pytest.mark.parametrize("shape", [(1, 40, 3), (40, 1, 1), (2, 2, 300)])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_two_labels_on_odd_shapes(shape, noise):
    size = shape[0] * shape[1]
    cube, codes = paint((np.arange(size) >= size // 2).reshape(shape[:2]) * 1, noise, shape[2])
    train = np.zeros_like(codes)
    train.flat[[0, -1]] = 1, 2
    assert_array_equal(DiffusionClassifier().fit(cube, train).predict(cube), codes)
    assert pyg_hsi.evaluate(DiffusionClusterer(2).fit_predict(cube), codes, clusters=True).acc == 1


def test_pixels_with_no_neighbours(fields):
    cube, codes = fields
    mask = np.indices(codes.shape).sum(0) % 2 == 0
    scene = Scene(cube, mask=mask)
    model = DiffusionClassifier().fit(scene, pyg_hsi.split(codes * mask, "random:5")[0])
    assert_array_equal(model.predict(scene), codes * mask)


def test_several_scenes_train_one_model():
    halves = [np.kron([pair], np.ones((12, 8), int)) for pair in ([0, 1], [2, 2], [1, 2], [2, 0])]
    spectra = np.random.default_rng(0).uniform(2, 3, (3, 10))
    rng = np.random.default_rng(1)
    cubes = [spectra[index] + rng.normal(0, 0.05, (12, 16, 10)) for index in halves]
    train = [halves[0] + 1, halves[1] * 0, halves[2] + 1]
    for labels in (train, pyg_hsi.split(train, "random:6")[0]):
        model = DiffusionClassifier().fit(cubes[:3], labels)
        assert_array_equal(model.predict(cubes[3]), halves[3] + 1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_gives_the_map_of_the_cpu(fields):
    cube, codes = fields
    train = pyg_hsi.split(codes, "random:5")[0]
    maps = [
        DiffusionClassifier(device).fit(cube, train).predict(cube) for device in ("cpu", "cuda")
    ]
    assert_array_equal(*maps)


def test_a_fit_leaves_the_number_of_threads_as_it_was(fields, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(threads := os.cpu_count())
    DiffusionClassifier().fit(*fields).predict(fields[0])
    assert torch.get_num_threads() == threads
