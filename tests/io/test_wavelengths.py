import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import InputError
from pyg_hsi.data.spectral_axis import SpectralAxis, spectral_axis, unit_of_list
from pyg_hsi.io.wavelengths import centres_in_names, parse_bands

CENTRES = SpectralAxis(np.array([400, 1360, 1340, 1450, 2000.0]))


@pytest.mark.parametrize(
    ("values", "unit", "expected"),
    [
        ([400, 500], "Nanometers", [400, 500]),
        ([0.4, 0.5], "Unknown", [400, 500]),
        ([0.4, 0.5], "nm", [400, 500]),
        ([8, 12], "µm", [8000, 12000]),
        ([4e-7, 5e-7], "Meters", [400, 500]),
        ([4000, 1000], "Wavenumber", [2500, 10000]),
        ([400, 500], "Index", None),
        ([0, 1, 2], "", None),
        ([0, 0], "nm", None),
    ],
)
def test_units(values, unit, expected):
    found = spectral_axis(values, unit)
    assert (found and found.to("nm").tolist()) == expected


@pytest.mark.parametrize("unit", ["cm-1", "1/cm", "cm^-1", "cm⁻¹", "Raman shift (cm^{-1})"])
def test_wavenumbers_are_kept_even_where_they_have_no_wavelength(unit):
    axis = spectral_axis([-20, 0, 150], unit)
    assert (axis.centres.tolist(), axis.unit, axis.to("nm")) == ([-20, 0, 150], "cm-1", None)


def test_energies_are_kept_in_electronvolts():
    axis = spectral_axis([1, 2], "keV")
    assert (axis.centres.tolist(), axis.unit) == ([1000, 2000], "eV")
    assert np.allclose(axis.to("nm"), [1.23984, 0.61992])
    assert np.allclose(axis.to("cm-1"), [8065544, 16131088])


def test_names_of_lists_imply_their_unit():
    names = {"Wavelength": "", "wl_um": "um", "wavelength_3d": "", "raman_shift": "cm-1"}
    names |= {"photon_energy": "eV", "energy_keV": "kev", "good_wavelengths": None, "fwhm": None}
    assert {name: unit_of_list(name) for name in names} == names


@pytest.mark.parametrize(
    "names",
    [
        ["Band 1", "Band 2"],
        ["Band_201", "Band_202"],
        ["1", "2"],
        [None, "500 nm"],
        ["10m", "20m"],
        ["500 nm", "2 eV"],
    ],
)
def test_names_that_hold_no_centres(names):
    assert centres_in_names(names) is None


@pytest.mark.parametrize(
    ("pattern", "unit"),
    [("Band_{}", "nm"), ("band {}.0", "nm"), ("{}_nm", "nm"), ("{} cm-1", "cm-1"), ("{}eV", "eV")],
)
def test_centres_in_names(pattern, unit):
    axis = centres_in_names(map(pattern.format, (505, 531)))
    assert (axis.centres.tolist(), axis.unit) == ([505, 531], unit)


def test_bands_by_wavenumber():
    axis = SpectralAxis(np.array([4000.0, 2350, 1000]), "cm-1")
    assert parse_bands("2300-2400cm-1", 3, axis) == parse_bands("4-5um", 3, axis) == [1]


@pytest.mark.parametrize(
    "spec", ["1350-1450nm", "1.35-1.45um", "1350 nm - 1450 nm", "2, 4", [2, 4]]
)
def test_bands_by_wavelength_or_number(spec):
    assert parse_bands(spec, 5, CENTRES) == [1, 3]


@pytest.mark.parametrize("spec", ["0", "6", "1350-1450", "1.5", "red", "1-2-3", "4-5kg", "1400nm"])
def test_bad_band_lists_are_refused(spec):
    with pytest.raises(InputError, match="1350-1450nm"):
        parse_bands(spec, 5, CENTRES)


def test_a_range_of_wavelength_needs_wavelengths():
    with pytest.raises(InputError, match="no wavelengths"):
        parse_bands("400-500nm", 5, None)


@given(st.lists(st.tuples(st.integers(1, 50), st.integers(0, 9))))
def test_ranges_count_from_one_and_include_both_ends(ranges):
    spec = ",".join(f"{low}-{low + more}" if more else str(low) for low, more in ranges)
    expected = {band - 1 for low, more in ranges for band in range(low, low + more + 1)}
    assert parse_bands(spec, 60, None) == sorted(expected)
