import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pyg_hsi import InputError, KMeansClusterer, Labels, Scene, load_model
from pyg_hsi.transforms.bands import BandProfile

NM = np.arange(12) * 10.0 + 400


@pytest.fixture
def cube(fields):
    return fields[0]


def test_bands_are_matched_by_wavelength(cube):
    profile = BandProfile.fit([Scene(cube[..., 2:9], wavelengths=NM[2:9], bad_bands=[1])])
    order = np.random.default_rng(0).permutation(12)
    view = profile.match(Scene(cube[..., order], wavelengths=NM[order] + 0.4))
    assert_array_equal(view.read(), cube[..., [2, 4, 5, 6, 7, 8]])


@pytest.mark.parametrize(
    ("centres", "unit"),
    [(1800 - 70.0 * np.arange(12), "cm-1"), (NM - 450, "cm-1"), (280 + np.arange(12) / 4, "eV")],
)
def test_a_saved_model_matches_wavenumbers_and_energies(tmp_path, cube, centres, unit):
    KMeansClusterer(2).fit(Scene(cube, wavelengths=centres, spectral_unit=unit)).save(
        tmp_path / "m"
    )
    profile, step = load_model(tmp_path / "m").band_profile_, centres[1] - centres[0]
    turned = Scene(cube[..., ::-1], wavelengths=centres[::-1] + step / 20, spectral_unit=unit)
    assert_array_equal(profile.match(turned).read(), cube)
    with pytest.raises(InputError, match=f"to {centres.max():g} {unit}, but"):
        profile.match(Scene(cube, wavelengths=centres + step, spectral_unit=unit))


def test_wavenumbers_serve_a_model_of_wavelengths_if_they_can(cube):
    profile = BandProfile.fit([Scene(cube, wavelengths=NM)])
    turned = Scene(cube[..., ::-1], wavelengths=1e7 / NM[::-1], spectral_unit="cm-1")
    assert_array_equal(profile.match(turned).read(), cube)
    with pytest.raises(InputError, match=r"400 to 510 nm.*-50 to 60 cm-1"):
        profile.match(Scene(cube, wavelengths=NM - 450, spectral_unit="cm-1"))


def test_uncovered_bands_are_refused_with_both_extents(cube):
    profile = BandProfile.fit([Scene(cube, wavelengths=NM)])
    with pytest.raises(InputError, match=r"400 to 510 nm.*400 to 500 nm"):
        profile.match(Scene(cube[..., :11], wavelengths=NM[:11]))
    with pytest.raises(InputError, match="without wavelengths"):
        profile.match(Scene(cube[..., :11]))
    with pytest.raises(InputError, match="counted from 1: 4"):
        profile.match(Scene(cube, bad_bands=[3]))


def test_a_declared_scale_is_used_on_either_side(cube):
    declared, physical = Scene(cube, scale=1e-4), Scene(cube * 1e-4)
    for trained, new in [(declared, physical), (physical, declared), (declared, Scene(cube))]:
        assert_allclose(BandProfile.fit([trained]).match(new).read(), cube * 1e-4, rtol=1e-6)
    assert_array_equal(BandProfile.fit([Scene(cube)]).match(declared).read(), cube)


def test_other_units_are_refused_unless_insisted_on(cube):
    profile = BandProfile.fit([Scene(cube * 1e-4)])
    with pytest.raises(InputError, match="units"):
        profile.match(Scene(cube))
    assert_array_equal(profile.match(Scene(cube), check_units=False).read(), cube)


def test_several_scenes_keep_the_bands_good_in_all(cube):
    profile = BandProfile.fit([Scene(cube, bad_bands=[0]), Scene(cube, bad_bands=[5, 11])])
    assert profile.bands.tolist() == [1, 2, 3, 4, 6, 7, 8, 9, 10]


def test_only_wild_values_are_clipped(cube):
    cube[3, 3, 3] = 1e20
    read = BandProfile.fit([Scene(cube)]).match(Scene(cube)).read()
    assert np.argwhere(read != cube).tolist() == [[3, 3, 3]]
    assert read.max() < 20_000


def test_a_lone_spike_takes_the_mean_of_the_bands_beside_it(cube):
    cube = np.tile(cube, 2)
    expected = cube.copy()
    expected[3, 3, 3], expected[5, 5, 0] = cube[3, 3, [2, 4]].mean(), cube[5, 5, 1]
    cube[3, 3, 3], cube[5, 5, 0] = 1e20, -32768
    assert_array_equal(BandProfile.fit([Scene(cube)]).match(Scene(cube)).read(), expected)


@pytest.mark.parametrize("height", [30, 1e5])
@pytest.mark.parametrize("width", [1, 3])
def test_a_recurring_line_is_kept_among_wild_values(height, width):
    rng = np.random.default_rng(0)
    clean = rng.normal(1, 0.05, (60, 60, 40)).astype(np.float32)
    clean[::15, ::15, 20 : 20 + width] += height * rng.uniform(0.5, 1.5, (4, 4, 1))
    cube = clean.copy()
    cube[np.arange(1, 15), 7, np.arange(14)] = rng.uniform(100, 1000, 14)  # cosmic rays
    cube[:, 33, 30] = 65535  # a dead detector element
    read = BandProfile.fit([Scene(cube)]).match(Scene(cube)).read()
    assert_allclose(read, clean, atol=0.3)


def test_the_line_of_a_labelled_class_is_kept_however_rare(cube):
    codes = np.zeros(cube.shape[:2], int)
    codes[0, :5], codes[9, 9] = 1, 2
    cube[9, 9, 4] = 1e6
    profile = BandProfile.fit([Scene(cube)], [Labels.from_codes(codes)])
    assert_array_equal(profile.match(Scene(cube)).read(), cube)
