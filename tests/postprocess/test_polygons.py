import numpy as np
import pytest
import shapely
from rasterio import Affine
from rasterio.features import rasterize

from pyg_hsi.data import Georeference
from pyg_hsi.postprocess import Polygons, to_polygons

GRID = Affine(8, 6, 500_000, 6, -8, 4_000_000)  # 10 m, turned, on UTM's central meridian


@pytest.mark.parametrize("seed", range(10))
def test_valid_polygons_give_the_map_back(seed, monkeypatch):
    monkeypatch.setattr("pyg_hsi.postprocess.polygons._BATCH", 17)
    random = np.random.default_rng(seed)
    codes = random.choice([0, 1, 300], (15, 18), p=random.dirichlet([2, 2, 2]))
    objects = np.indices(codes.shape)[1] // 6 if seed % 2 else None
    batches = to_polygons(codes, Georeference(GRID[:6], "EPSG:32633"), objects=objects)
    found = Polygons(*map(np.concatenate, zip(*batches)))
    assert shapely.is_valid(found.geometries).all()
    for values, expected in (found.codes, codes), (found.objects, objects):
        drawn = rasterize(zip(found.geometries, values), codes.shape, transform=GRID, dtype="i4")
        np.testing.assert_array_equal(drawn, 0 if expected is None else expected * (codes > 0))
    np.testing.assert_allclose(shapely.area(found.geometries), 100 * found.pixels)
    np.testing.assert_allclose(found.square_metres, 100 * found.pixels / 0.9996**2, 1e-6)


def test_a_map_without_data_has_no_polygon():
    [polygons] = to_polygons(np.zeros((2, 2), int))
    assert len(polygons.geometries) == len(polygons.codes) == 0
