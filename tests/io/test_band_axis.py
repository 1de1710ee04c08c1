import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import KMeansClusterer, read_scene
from pyg_hsi.api import read_labelled
from pyg_hsi.io.arrays.band_axis import band_axis_by_values
from pyg_hsi.workflows import Outputs, Source, predict

FORMS = {
    "as measured": lambda cube: cube,
    "standardised": lambda cube: (cube - cube.mean((0, 1))) / cube.std((0, 1)),
    "three bands": lambda cube: cube[..., [9, 19, 29]],
    "unevenly lit": lambda cube: cube[..., ::9] * np.linspace(0.5, 1, 145)[:, None, None],
    "a small tile": lambda cube: cube[30:50, 60:75],
    "with a border": lambda cube: np.pad(cube[:30, :30], [(9, 9), (9, 9), (0, 0)]),
}


@pytest.fixture(scope="module")
def pines():
    return read_scene("indian_pines").read()


@pytest.mark.parametrize("form", FORMS)
def test_a_real_scene_shows_its_bands_wherever_they_lie(pines, form):
    cube = FORMS[form](pines)
    assert [band_axis_by_values(np.moveaxis(cube, 2, axis)) for axis in range(3)] == [0, 1, 2]


def test_a_model_or_an_earlier_scene_shows_the_bands_of_noise(tmp_path, fields):
    noise = np.random.default_rng(0).uniform(1000, 3000, (7, 9, 12))
    np.save(tmp_path / "a.npy", fields[0])
    np.save(tmp_path / "b.npy", noise.transpose(2, 0, 1))
    assert read_labelled(tmp_path)[0][1].shape == noise.shape
    model = KMeansClusterer(3).fit(fields[0])
    model.save(tmp_path / "model")
    predict(tmp_path / "model", Source(tmp_path / "b.npy"), Outputs(tmp_path / "map.npy"))
    assert np.array_equal(np.load(tmp_path / "map.npy"), model.predict(noise))


@given(st.tuples(*[st.integers(4, 20)] * 3))
def test_noise_shows_nothing(shape):
    assert band_axis_by_values(np.random.default_rng(shape).random(shape)) is None
