import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from pyg_hsi import InputError, Labels, Scene, SVMClassifier, evaluate
from pyg_hsi.data import Georeference
from pyg_hsi.data.labels import share_classes
from pyg_hsi.evaluation import accuracy_interval, cross_validate
from pyg_hsi.evaluation.folds import make_folds


def fold(each, count, georeference=None, **options):
    scenes = [Scene(np.ones((*np.shape(one), 2)), georeference=georeference) for one in each]
    return make_folds(scenes, share_classes(each), count, **options)


def squares(codes, side=3, gap=4):
    """A square field for each of a grid of codes, with unlabelled pixels between them."""
    return np.kron(codes, np.pad(np.ones((side, side), int), (0, gap)))


@given(st.integers(0, 999), st.integers(2, 6))
def test_regions_stay_whole_and_each_class_is_spread_over_as_many_folds_as_it_can(seed, count):
    rng = np.random.default_rng(seed)
    grid = rng.permutation(np.r_[1, 1, 2, 2, rng.choice([1, 2, 3], 8, p=[0.7, 0.2, 0.1])])
    codes = squares(grid.reshape(3, 4))
    [folds] = fold([codes], count, seed=seed).maps
    of_field = folds[::7, ::7]
    np.testing.assert_array_equal(folds + 1, squares(of_field + 1))
    assert set(of_field.flat) == set(range(count))
    for code in set(grid):
        assert len(set(of_field.ravel()[grid == code])) == min(count, np.sum(grid == code))


def test_the_seed_decides_the_folds():
    codes = squares(np.tile([1, 2], (5, 2)))
    first, again, other = (fold([codes], 3, seed=seed).maps[0] for seed in (0, 0, 1))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize("buffer", [1, 2, 3, 4])
def test_no_pixel_lies_within_the_buffer_of_its_class_in_another_fold(buffer):
    codes = np.random.default_rng(buffer).choice(3, (50, 50), p=[0.96, 0.02, 0.02])
    folds = fold([codes], 4, buffer=buffer)
    places, [dealt] = np.argwhere(codes), folds.maps
    distance = cdist(places, places, "chebyshev")
    apart = dealt[codes > 0][:, None] != dealt[codes > 0]
    assert distance[apart & (codes[codes > 0][:, None] == codes[codes > 0])].min() == buffer + 1
    near = (apart & (distance <= 7)).any(1).mean()
    assert folds.facts["test_share_within_7_of_training"] == pytest.approx(near)


def test_a_class_that_the_buffer_would_make_one_unit_keeps_its_regions(caplog):
    codes = squares([[1, 1, 1], [2, 0, 2]], gap=1)
    assert len(fold([codes], 2).unit_folds) == 5
    assert "regions of class 1 lie too close" in caplog.text


def test_scenes_are_the_units_where_classes_recur_in_them():
    each = [squares([[1, 2, 1]], side) for side in range(1, 6)]
    folds = fold(each, 5)
    assert folds.by == "scenes"
    assert sorted(np.unique(one)[1:].item() for one in folds.maps) == [0, 1, 2, 3, 4]
    assert fold(each, 6).by == "regions"
    trays = [squares([[code] * 3]) for code in (1, 2)]
    assert fold(trays, 2).by == "regions"
    assert fold(trays, 2, objects=[squares([[1, 2, 3]])] * 2).by == "objects"


@given(st.integers(0, 999))
def test_a_class_in_two_scenes_trains_whichever_is_tested(seed):
    rare = np.random.default_rng(seed).choice(8, 2, replace=False)
    each = [np.array([[1] * (9 + place) + [2] * 9 + [3 * (place in rare)]]) for place in range(8)]
    folds = fold(each, 2, seed=seed)
    assert folds.maps[rare[0]][0, 0] != folds.maps[rare[1]][0, 0]


@pytest.mark.parametrize("placed", [False, True])
def test_a_field_on_two_dates_is_one_unit(placed):
    first = squares(np.tile([1, 2], (3, 2)))
    second = np.where(np.arange(first.shape[1]) < 8 * placed, 0, first)  # under a cloud
    folds = fold([first, second], 4, Georeference((1, 0, 0, 0, -1, 0)) if placed else None)
    assert len(folds.unit_folds) == 12
    np.testing.assert_array_equal(*(one[second > 0] for one in folds.maps))


def test_a_class_of_one_region_is_named(caplog):
    fold([squares([[1, 1, 2, 2, 3]])], 2)
    assert "Class 3 cannot train while it is tested" in caplog.text


@pytest.mark.parametrize(
    ("grid", "count", "options", "message"),
    [
        ([[1, 2, 1, 2]], 1, {}, "two folds or more"),
        ([[1, 2, 1, 2]], 5, {}, "5 folds of 4 labelled regions"),
        ([[1, 2, 3]], 3, {}, "Class 1, 2, 3 cannot be both"),
        ([[1, 1, 2]], 2, {}, "Class 2 cannot be both"),
        ([[1, 2, 1, 2]], 2, {"by": "objects"}, "given any, objects"),
        ([[1, 2, 1, 2]], 2, {"by": "scenes"}, "2 folds of 1 labelled scenes"),
    ],
)
def test_refusals(grid, count, options, message):
    with pytest.raises(InputError, match=message):
        fold([squares(grid)], count, **options)


def fields_with_no_class_signal():
    """Each field has a spectrum of its own, and a class that has nothing to do with it."""
    rng = np.random.default_rng(0)
    codes = squares(rng.permutation(np.tile([1, 5], 18)).reshape(6, 6))
    cube = rng.normal(size=(6, 6, 8)).repeat(7, 0).repeat(7, 1)
    return cube + rng.normal(0, 0.3, cube.shape), codes


def test_the_scores_are_those_of_a_model_fitted_for_each_fold():
    cube, codes = fields_with_no_class_signal()
    scores = cross_validate(SVMClassifier(), cube, codes, 3)
    [folds], found = fold([codes], 3).maps, np.zeros_like(codes)
    for held in (folds == number for number in range(3)):
        model = SVMClassifier().fit(cube, Labels.from_codes(codes).where(~held))
        found[held] = model.predict(cube)[held]
    np.testing.assert_array_equal(scores.confusion, evaluate(found, codes).confusion)
    by_field = np.reshape([(found == codes) & (codes > 0), codes > 0], (2, 6, 7, 6, 7)).sum((2, 4))
    assert scores.oa_interval == accuracy_interval(*by_field.reshape(2, 36))
    assert scores.interval_units == (36, "regions")


def test_an_object_gets_the_mean_of_its_pixels_probabilities():
    class Given:
        def cross_validate(self, scenes, labels, folds):
            first = np.array([0.6, 0.6, 0.1, 0.9, 0.2, 0.2, 0.9, 0.4])
            return [np.c_[first, 1 - first]]

    codes, objects = [[1, 1, 1, 1, 2, 2, 2, 2]], [[5, 5, 5, 9, 3, 3, 0, 0]]
    scores = cross_validate(Given(), np.ones((1, 8, 2)), codes, 2, objects=objects)
    assert scores.confusion.tolist() == [[1, 3], [1, 3]]
    assert scores.by_object.confusion.tolist() == [[1, 1], [0, 1]]


def test_folds_of_dates_say_that_the_ground_trained(caplog):
    fold([squares([[1, 2]]), squares([[2, 1]])], 2)
    assert not caplog.text
    assert fold([squares([[1, 2]])] * 2, 2).by == "scenes"
    assert "same ground" in caplog.text


def test_whole_images_of_one_size_and_class_are_not_one_place():
    images = [np.full((4, 4), code) for code in (1, 1, 2, 2)]
    assert len(fold(images, 2, by="regions").unit_folds) == 4
