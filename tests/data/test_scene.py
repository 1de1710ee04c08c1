import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pyg_hsi import InputError, Scene
from pyg_hsi.data import Window
from pyg_hsi.data import cube as cube_module


@pytest.fixture
def cube():
    return np.random.default_rng(0).uniform(100, 900, (9, 11, 6)).astype(np.float32)


@given(seed=st.integers(0, 10**6), window_values=st.integers(6, 700), integers=st.booleans())
def test_bad_bands_and_pixels_are_found_whatever_the_windows(seed, window_values, integers):
    rng = np.random.default_rng(seed)
    cube = rng.integers(1, 900, (9, 11, 8)).astype(np.int16 if integers else np.float32)
    missing = [-9999] if integers else [-9999, np.nan, np.inf]
    bad_bands = rng.choice(8, 3, replace=False)
    cube[..., bad_bands] = rng.choice([*missing, 0, 7], 3)
    good = np.setdiff1d(range(8), bad_bands)
    invalid = rng.random((9, 11)) < 0.2
    for row, column in np.argwhere(invalid):
        whole = rng.random() < 0.5
        cube[row, column, slice(None) if whole else rng.choice(good)] = rng.choice(
            [*missing, 0] if whole else missing
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cube_module, "_WINDOW_VALUES", window_values)
        scene = Scene(cube, nodata=-9999)
        assert_array_equal(scene.good_bands, good)
        assert_array_equal(scene.valid, ~invalid)
        assert_array_equal(scene.read(), np.where(invalid[..., None], 0, cube[..., good]))
        rows, columns = rng.permutation(np.argwhere(~invalid)).T
        assert_array_equal(scene.spectra(rows, columns), cube[rows, columns][:, good])


def test_each_dropped_band_has_its_reason(cube):
    cube[..., 0], cube[..., 1], cube[..., 2] = np.nan, 0, 5
    dropped = Scene(cube, bad_bands=[5]).dropped_bands
    found = {reason: bands.tolist() for reason, bands in dropped.items()}
    assert found == {"flagged": [5], "nodata": [0], "zero": [1], "constant": [2]}


def test_a_mostly_missing_band_costs_no_pixels(cube):
    cube[:7, :, 3] = np.nan
    assert Scene(cube).valid.all()
    assert 3 not in Scene(cube).good_bands


def test_nodata_zero_marks_a_pixel_by_one_band_unless_zeros_are_data(cube):
    cube[0, 0, 2] = cube[1, 1] = 0
    assert np.argwhere(~Scene(cube, nodata=0).valid).tolist() == [[0, 0], [1, 1]]
    assert np.argwhere(~Scene(cube, nodata=0, zeros_are_data=True).valid).tolist() == [[1, 1]]


@pytest.mark.parametrize("fill", [-9999, 65535, np.finfo(np.float32).min])
def test_undeclared_fill_values_are_invalid(cube, fill):
    cube[:6] = fill
    assert Scene(cube).valid.sum() == 3 * 11


@pytest.mark.parametrize(
    ("level", "where", "is_data"),
    [
        (-50, np.s_[3:5, 4:6], False),
        (-0.005, np.s_[:, :2], False),
        (9999, np.s_[:, :2], False),
        (65535, np.s_[0, 0], False),
        (65535, np.s_[3:5, 4:6], True),  # a glint
        (4095, np.s_[:, :2], True),  # a saturated white panel
        (2, np.s_[:, :2], True),
        ([3, 1, 0, -2, -1, 0], np.s_[:, :2], True),  # dark water
    ],
)
def test_fill_is_told_from_saturation_and_dark_water(cube, level, where, is_data):
    expected = np.ones((9, 11), bool)
    cube[where], expected[where] = level, is_data
    assert_array_equal(Scene(cube).valid, expected)


def test_values_under_the_mask_decide_nothing(cube):
    mask = np.arange(9)[:, None] > np.zeros(11) + 5
    cube[..., 4] = 3
    cube[~mask] = np.random.default_rng(0).choice([np.nan, 1e30, 4], (66, 6))
    scene = Scene(cube, mask=mask)
    assert scene.good_bands.tolist() == [0, 1, 2, 3, 5]
    assert_array_equal(scene.valid, mask)


def test_reading_scales_and_leaves_the_array_alone(cube):
    cube[0, 0] = np.nan
    before = cube.copy()
    assert_allclose(Scene(cube, scale=0.5, offset=1).read()[1:], before[1:] / 2 + 1)
    Scene(cube).read()
    assert_array_equal(cube, before)


def test_without_adds_to_what_is_left_out(cube):
    scene = Scene(cube, bad_bands=[0], mask=np.arange(99).reshape(9, 11) > 0)
    assert scene.valid.sum() == 98
    less = scene.without([2], np.arange(99).reshape(9, 11) == 5)
    assert (less.good_bands.tolist(), less.valid.sum()) == ([1, 3, 4, 5], 97)
    assert len(scene.good_bands) == 5


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 4), {}, "height, width, bands"),
        ((1, 1, 10_001), {}, "limit"),
        ((4, 4, 3), {"wavelengths": [1, 2]}, "2 wavelengths"),
        ((4, 4, 3), {"mask": np.ones((3, 4))}, "mask"),
        ((4, 4, 3), {"bad_bands": [0, 1, 2]}, "All 3 bands"),
    ],
)
def test_refusals(shape, options, message):
    with pytest.raises(InputError, match=message):
        Scene(np.ones(shape), **options)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 12), st.integers(0, 5))
def test_tiles_cover_a_window_once(height, width, size, margin):
    outer = Window(slice(3, 3 + height), slice(2, 2 + width)).grow(margin, (33, 32))
    covered = np.zeros(outer.shape, int)
    for tile in outer.tiles(size, size + 1):
        covered[tile.within(outer)] += 1
    assert (covered == 1).all()


def test_nodata_is_rounded_as_the_values_were(cube):
    cube[2, 3, 1] = -99.9
    assert np.argwhere(~Scene(cube.astype(np.float16), nodata=-99.9).valid).tolist() == [[2, 3]]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1)])
@pytest.mark.parametrize("bad_bands", [[0], [30, 31], range(1, 60, 2)])
def test_any_bands_are_read_from_any_layout(order, bad_bands):
    cube = np.random.default_rng(0).integers(1, 900, (4, 5, 60), np.int16)
    stored = cube.transpose(order).copy().transpose(np.argsort(order))
    assert_array_equal(Scene(stored, bad_bands=bad_bands).read(), np.delete(cube, bad_bands, -1))


def test_a_view_reorders_rescales_and_repairs(cube):
    bands, scale, offset = np.array([4, 1]), np.array([2, 1]), np.array([0, -5])
    expected = cube[..., bands] * scale + offset
    negated = Scene(cube).view(bands, scale, offset, repair=lambda x: np.negative(x, out=x))
    assert_allclose(negated.read(), -expected)
    assert_allclose(negated.spectra(np.array([3]), np.array([2])), -expected[[3], [2]])
