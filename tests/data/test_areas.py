import numpy as np
import pyproj
import pytest
from affine import Affine

from pyg_hsi.data import ClassTable, Georeference, Window
from pyg_hsi.evaluation import pixel_areas
from pyg_hsi.evaluation.areas import Areas

WHOLE = Window.whole((40, 50))
GRIDS = {
    "web mercator at 60 N": ("EPSG:3857", Affine(30, 0, 1e6, 0, -30, 8.4e6)),
    "coarse web mercator": ("EPSG:3857", Affine(1e4, 0, 1e6, 0, -1e4, 8.4e6)),
    "edge of a UTM zone": ("EPSG:32633", Affine(0.05, 0, 8.2e5, 0, -0.05, 1e6)),
    "rotated": ("EPSG:32633", Affine(4, 3, 5e5, 4.8, -6.4, 5e6)),
    "feet": ("EPSG:2263", Affine(10, 0, 1e6, 0, -10, 2e5)),
    "with heights": ("EPSG:7415", Affine(10, 0, 1.5e5, 0, -10, 4.5e5)),
    "degrees": ("EPSG:4326", Affine(0.01, 0, 10, 0, -0.01, 70)),
    "rotated degrees": ("EPSG:4326", Affine(3e-4, 4e-4, 10, 4e-4, -3e-4, -45)),
    "grads": ("EPSG:27572", Affine(20, 0, 6e5, 0, -20, 2.4e6)),
    "over the pole": ("EPSG:3031", Affine(1000, 0, -25300, 0, -1000, 20100)),
    "over the date line": ("EPSG:32660", Affine(100, 0, 8.32e5, 0, -100, 1e5)),
    "sinusoidal": ("ESRI:54008", Affine(463, 0, 7e6, 0, -463, 6e6)),
    "mars": ("IAU_2015:49910", Affine(18, 0, 1e6, 0, -18, 3e6)),
}


def geodesic_area(crs, transform):
    """Of the grid's outline, with a vertex at each pixel."""
    crs, (height, width) = pyproj.CRS(crs), WHOLE.shape
    x, y = np.arange(width), np.arange(height)
    outline = np.r_[x, 0 * y + width, width - x, 0 * y], np.r_[0 * x, y, 0 * x + height, height - y]
    degrees = f"+proj=longlat {crs.get_geod().initstring}"
    to_degrees = pyproj.Transformer.from_crs(crs, degrees, always_xy=True)
    return abs(
        crs.get_geod().polygon_area_perimeter(*to_degrees.transform(*transform @ outline))[0]
    )


@pytest.mark.parametrize(("crs", "transform"), GRIDS.values(), ids=GRIDS)
def test_areas_equal_the_geodesic_ones_in_any_window(crs, transform):
    georeference = Georeference(transform[:6], pyproj.CRS(crs).to_wkt())
    areas = pixel_areas(georeference, WHOLE)
    assert areas.sum() == pytest.approx(geodesic_area(crs, transform), rel=5e-5)
    part = Window(slice(7, 31), slice(13, 14))
    np.testing.assert_allclose(pixel_areas(georeference, part), areas[part])


def test_a_global_grid_covers_the_earth():
    georeference = Georeference((1, 0, -180.5, 0, -1, 90.5), "EPSG:4326")
    total = pixel_areas(georeference, Window.whole((181, 360))).sum()
    assert total == pytest.approx(510_065_622e6, rel=1e-4)


@pytest.mark.parametrize("crs", [None, 'LOCAL_CS["Arbitrary",UNIT["metre",1]]', "+proj=ortho"])
def test_a_grid_that_is_not_on_the_globe_has_no_area(crs):
    assert np.isnan(pixel_areas(Georeference((1, 0, 9e6, 0, -1, 0), crs), WHOLE)).all()


def test_a_class_gets_the_area_of_its_own_pixels():
    crs, transform = GRIDS["coarse web mercator"]
    codes = np.repeat([7, 0, 3], [40, 5, 40])[:, None].repeat(50, 1)
    areas = Areas(ClassTable.from_codes([3, 7]))
    for window in Window.whole(codes.shape).tiles(32, 32):
        areas.add(window, codes[window], Georeference(transform[:6], crs))
    south = geodesic_area(crs, transform @ Affine.translation(0, 45))
    assert areas.square_metres == pytest.approx([south, geodesic_area(crs, transform)], rel=1e-5)
