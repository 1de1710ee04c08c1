import numpy as np
import pytest
from scipy import ndimage

from pyg_hsi import ClassTable, InputError
from pyg_hsi.data import Georeference
from pyg_hsi.data.scene import blank_scene
from pyg_hsi.postprocess import remove_small_regions
from pyg_hsi.postprocess.sieve import MinArea


def region_sizes(codes):
    """At each pixel, the size of its region."""
    sizes = np.zeros(codes.shape, int)
    for code in np.unique(codes):
        regions, _ = ndimage.label(codes == code)
        sizes[codes == code] = np.bincount(regions.ravel())[regions[codes == code]]
    return sizes


@pytest.mark.parametrize("seed", range(20))
def test_only_islands_stay_small_and_only_small_regions_change(seed):
    random = np.random.default_rng(seed)
    codes = random.choice([0, 1, 7, 70_000], (20, 30), p=random.dirichlet([1, 2, 2, 2]))
    least = random.choice([2, 5, 40, 599, 1000])
    sieved = remove_small_regions(codes, least)
    assert ((sieved == 0) == (codes == 0)).all()
    assert (sieved == codes)[region_sizes(codes) >= least].all()
    assert (region_sizes(sieved) >= np.minimum(least, region_sizes(codes > 0)))[codes > 0].all()


def test_a_chessboard_which_gdal_leaves_alone():
    board = np.indices((9, 9)).sum(0) % 2 + 1
    assert region_sizes(remove_small_regions(board, 4)).min() >= 4


def test_the_largest_neighbour_wins_and_zero_may_be_a_class():
    codes = np.array([[0, 0, 0, 2, 1, 1, 255, 2]], np.uint8)
    sieved = remove_small_regions(codes, 2, classes=ClassTable.from_codes([0, 1, 2]))
    assert sieved.tolist() == [[0, 0, 0, 0, 1, 1, 255, 2]]


def test_an_area_is_measured_where_the_region_lies():
    """A square degree is 12,300 km2 at the equator and 6,100 km2 at 60 degrees north."""
    scene = blank_scene((70, 3), georeference=Georeference((1, 0, 0, 0, -1, 70), "EPSG:4326"))
    codes = np.ones((70, 3), np.uint8)
    codes[[9, 68], 1] = codes[3:6, 1] = 2
    assert np.flatnonzero(remove_small_regions(codes, "9000km2", scene)[:, 1] == 2).tolist() == [
        3,
        4,
        5,
        68,
    ]
    with pytest.raises(InputError, match="no coordinate system"):
        remove_small_regions(codes, "1ha", blank_scene((70, 3)))


def test_areas_as_people_type_them():
    for text in "0.5ha", "0,5 ha", ".5HA", "5000m2", "5000 m²", "5000m^2", "0.005km2":
        assert MinArea.parse(text) == (5000, True)
    for text in 12, "12", "12px", "12 pixels", 12.0:
        assert MinArea.parse(text) == (12, False)
    for text in "1,000m2", "0.5", "-3", "5m", "ha", "nan", "9" * 400:
        with pytest.raises(InputError, match="minimum area"):
            MinArea.parse(text)
