import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import read_scene
from pyg_hsi.io.arrays.band_axis import band_axis_by_values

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


@given(st.tuples(*[st.integers(4, 20)] * 3))
def test_noise_shows_nothing(shape):
    assert band_axis_by_values(np.random.default_rng(shape).random(shape)) is None
