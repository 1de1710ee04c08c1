from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.metrics import homogeneity_score

import pyg_hsi
from pyg_hsi import DiffusionClusterer, InputError
from pyg_hsi.estimators.diffusion.embedding import Scaler
from pyg_hsi.estimators.storage import _mixture_from_centres

ROW, COLUMN = np.mgrid[-1:1:60j, -1:1:60j]
LIGHTS = {"ramp": COLUMN, "vignette": 1 - ROW**2 - COLUMN**2, "waves": np.sin(3 * ROW + 2 * COLUMN)}


def paint(index, noise, contrast=1.0):
    rng = np.random.default_rng(0)
    spectra = 2 + contrast * rng.random((index.max() + 1, 10))
    return spectra[index] + rng.normal(0, noise, (*index.shape, 10))


def acc(clusters, index):
    return pyg_hsi.evaluate(clusters, index + 1, clusters=True).acc


@pytest.fixture
def objects():
    index = np.zeros((60, 60), int)
    for number, (row, column) in enumerate([(5, 8), (20, 45), (48, 30), (35, 12)]):
        index[row : row + 5, column : column + 5] = 1 + number % 2
    return index


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("noise", [0, 0.02])
def test_small_objects_in_uneven_light_keep_their_clusters(objects, light, noise):
    cube = paint(objects, noise, contrast=0.3) * (1 + 0.07 * LIGHTS[light][..., None])
    assert acc(DiffusionClusterer(3).fit_predict(cube), objects) == 1


def test_blurred_edges_and_stray_pixels_take_no_cluster(objects):
    cube = gaussian_filter(paint(objects, 0), (0.5, 0.5, 0)) * (1 + 0.07 * COLUMN[..., None])
    cube += np.random.default_rng(1).normal(0, 0.02, cube.shape)
    cube[[2, 30, 57], [50, 30, 3]] *= np.array([[0.1], [2], [3]])
    assert acc(DiffusionClusterer(3).fit_predict(cube), objects) > 0.998


@pytest.mark.parametrize("context", ["auto", "fields", "local", "none"])
def test_spare_clusters_split_the_background_but_leave_the_objects(objects, context):
    cube = paint(objects, 0.02, contrast=0.3) * (1 + 0.07 * COLUMN[..., None])
    model = DiffusionClusterer(5, context=context)
    assert homogeneity_score(objects.ravel(), model.fit_predict(cube).ravel()) > 0.99
    assert context in ("auto", model.describe()["context"])


def test_layers_one_pixel_thick_are_kept():
    rng = np.random.default_rng(0)
    layers = np.repeat(rng.integers(1, 4, 80).cumsum() % 4, rng.integers(1, 4, 80))
    index = np.tile(layers, (20, 1))
    assert acc(DiffusionClusterer(4).fit_predict(paint(index, 0.15)), index) > 0.98


@pytest.mark.parametrize(
    ("side", "noise", "context"), [(30, 0.5, "fields"), (5, 0.4, "local"), (1, 0.25, "none")]
)
def test_the_context_comes_from_the_scene(side, noise, context):
    index = np.random.default_rng(0).permutation(np.arange((60 // side) ** 2) % 4)
    index = np.kron(index.reshape(60 // side, -1), np.ones((side, side), int))
    model = DiffusionClusterer(4)
    assert acc(model.fit_predict(paint(index, noise)), index) > 0.85
    assert model.describe() == {"context": context}


def test_with_no_context_a_pixel_is_clustered_alike_wherever_it_lies(fields):
    cube = fields[0] + np.random.default_rng(0).normal(0, 900, fields[0].shape)
    model = DiffusionClusterer(3, context="none").fit(cube)
    order = np.random.default_rng(0).permutation(24 * 30)
    shuffled = cube.reshape(-1, 12)[order].reshape(cube.shape)
    assert_array_equal(model.predict(shuffled).ravel(), model.predict(cube).ravel()[order])


def test_an_unknown_context_is_refused(fields):
    with pytest.raises(InputError, match="auto, none, local, fields; got 'large'"):
        DiffusionClusterer(3, context="large").fit(fields[0])


def test_a_model_of_format_1_keeps_its_probabilities():
    rng = np.random.default_rng(0)
    centres, x = rng.normal(size=(3, 7)), rng.normal(size=(20, 7))
    scaler = Scaler(np.zeros(7), radius=100)
    model = pyg_hsi.load_model(Path(__file__).parents[1] / "stored/cluster-diffusion.model")
    state = {"centers": centres, "spread": 2.0, "mixture": {"spectrum": scaler._asdict()}}
    _mixture_from_centres(state := state | {"context": {"objects": 0.9, "pixels": 0.1}})
    model._restore(state | {"space": model.space_.state()})
    found = model.mixture_.predict_proba(model.embedding_({"spectrum": x}))
    assert_allclose(found, softmax(-cdist(x, centres, "sqeuclidean") / 4, axis=1))
