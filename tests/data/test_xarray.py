from itertools import permutations

import numpy as np
import pytest
import rasterio
import xarray

from pyg_hsi import InputError, Scene
from tests.io.samples import CUBE, GRID, UTM, WAVELENGTHS


@pytest.fixture
def array():
    coordinates = {
        "y": GRID.f + GRID.e * (np.arange(6) + 0.5),
        "x": GRID.c + GRID.a * (np.arange(8) + 0.5),
        "band": np.arange(1, 6),
        "wavelength": ("band", np.divide(WAVELENGTHS, 1000), {"units": "um"}),
        "spatial_ref": ((), 0, {"crs_wkt": rasterio.CRS.from_string(UTM).wkt}),
    }
    return xarray.DataArray(CUBE.copy(), coordinates, ("y", "x", "band"), "cube")


@pytest.mark.parametrize("order", list(permutations(["y", "x", "band"])))
def test_dimensions_go_by_their_names(array, order):
    scene = Scene(array.transpose(*order).expand_dims("time"))
    assert np.array_equal(scene.read(), CUBE)
    assert scene.wavelengths.tolist() == WAVELENGTHS
    assert scene.georeference.transform == tuple(GRID)[:6]
    assert rasterio.CRS.from_wkt(scene.georeference.crs) == UTM


def test_packing_fill_and_flags_are_honoured(array):
    array[2, 3, 1] = -1
    array = array.assign_attrs(scale_factor=0.5, add_offset=1, _FillValue=-1)
    scene = Scene(array.assign_coords(good_wavelengths=("band", [0, 1, 1, 1, 1])))
    assert np.argwhere(~scene.valid).tolist() == [[2, 3]]
    assert np.array_equal(scene.read()[scene.valid], CUBE[scene.valid][:, 1:] * 0.5 + 1)


def test_what_is_not_one_cube_is_refused(array):
    with pytest.raises(InputError, match=r"Dataset.*: cube"):
        Scene(array.to_dataset())
    with pytest.raises(InputError, match="'time': 2"):
        Scene(array.expand_dims(time=2))
