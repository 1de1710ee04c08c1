import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import InputError
from pyg_hsi.io.wavelengths import parse_bands, to_nanometres, wavelengths_in_names

CENTRES = np.array([400, 1360, 1340, 1450, 2000.0])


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
    found = to_nanometres(values, unit)
    assert (found if found is None else found.tolist()) == expected


@pytest.mark.parametrize(
    "names", [["Band 1", "Band 2"], ["1", "2"], [None, "500 nm"], ["10m", "20m"]]
)
def test_names_that_hold_no_wavelength(names):
    assert wavelengths_in_names(names) is None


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
