import numpy as np
import pytest
from scipy import stats

from pyg_hsi import ClassTable, Labels
from pyg_hsi.evaluation import accuracy_interval, intervals
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.scorer import Scorer


@pytest.mark.parametrize(("right", "count"), [(7, 10), (180, 200), (1, 30)])
def test_units_of_one_pixel_give_the_jeffreys_interval(right, count):
    expected = stats.beta(right + 0.5, count - right + 0.5).interval(0.95)
    found = accuracy_interval(np.arange(count) < right, np.ones(count))
    assert found == pytest.approx(expected, abs=0.015)


def test_more_pixels_in_the_same_units_do_not_narrow_it():
    right, tested = np.array([9, 0, 20, 4]), np.array([10, 5, 20, 5])
    assert accuracy_interval(right * 100, tested * 100) == pytest.approx(
        accuracy_interval(right, tested)
    )


def test_a_few_perfect_units_leave_doubt():
    low, high = accuracy_interval([500] * 6, [500] * 6)
    assert low < 0.7 and high == 1


@pytest.mark.parametrize(("units", "spread"), [(6, 0), (10, 1.5), (60, 1)])
def test_it_covers_the_truth_with_few_and_unequal_units(monkeypatch, units, spread):
    monkeypatch.setattr(intervals, "_DRAWS", 200)
    rng, covered = np.random.default_rng(1), []
    for _ in range(150):
        tested = np.ceil(50 * rng.lognormal(0, spread, units)).astype(int)
        low, high = accuracy_interval(rng.binomial(tested, rng.beta(0.8, 0.2, units)), tested)
        covered.append(low <= 0.8 <= high)
    assert 0.9 <= np.mean(covered) < 1


def score(maps, test, train=(), objects=None):
    test, train = ([Labels.from_codes(one) for one in each] for each in (test, train))
    report = Report({}, holdout=Holdout("fixed", train, test))
    scorer = Scorer(test, ClassTable.from_codes([1, 2]), train=train)
    for place, codes in enumerate(maps):
        scorer.add(place, np.array(codes), None, objects and np.array(objects[place]))
    scorer.finish(report)
    return report


def test_a_maps_interval_is_by_region_and_leaves_out_unmapped_pixels():
    scores = score([[[1, 2, 1, 2, 2, 0, 2]]], [[[1, 1, 0, 2, 2, 2, 1]]]).scores
    assert scores.interval_units == (3, "regions")
    assert scores.oa_interval == accuracy_interval([1, 2, 0], [2, 2, 1])


def test_held_out_scenes_are_the_units():
    none, some = [[0, 0, 0]], [[1, 2, 1]]
    scores = score([some, some, [[1, 1, 1]]], [some, some, some], [none] * 3).scores
    assert scores.interval_units == (9, "regions")
    test, train = [Labels.from_codes(some)] * 3, [some, none, none]
    test[0] = test[0].where(np.zeros((1, 3), bool))
    report = Report({}, holdout=Holdout("scenes:30%", [*map(Labels.from_codes, train)], test))
    scorer = Scorer(test, test[0].classes)
    for place, codes in enumerate([some, some, [[1, 1, 1]]]):
        scorer.add(place, np.array(codes))
    scorer.finish(report)
    assert report.scores.oa_interval == accuracy_interval([3, 2], [3, 3])


def test_each_object_counts_once_by_its_commonest_label(caplog):
    objects = [[7, 7, 7, 7, 2**30, 0, 4]]
    test, train = [[1, 1, 2, 0, 2, 2, 1]], [[0, 0, 0, 1, 0, 0, 0]]
    report = score([[[1, 1, 1, 1, 1, 2, 1]]], [test], [train], [objects])
    assert report.scores.by_object.confusion.tolist() == [[2, 0], [1, 0]]
    content = report.to_dict()["scores"]
    assert (content["pixels"], content["by_object"]["objects"]) == (6, 3)
    assert content["by_object"]["oa_interval"] == list(accuracy_interval([1, 0, 1], [1, 1, 1]))
    assert "1 of the tested objects hold training pixels" in caplog.text
