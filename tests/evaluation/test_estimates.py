import numpy as np
import pytest
from scipy import stats

from pyg_hsi import ClassTable, InputError, Labels
from pyg_hsi.data import Georeference
from pyg_hsi.evaluation import estimate_areas, stratified_sample, tally

EQUAL_AREA_30_M = Georeference((30, 0, 0, 0, -30, 0), "EPSG:6933")


def test_the_worked_example_of_olofsson_2014():
    """Table 8 and section 5.2 of Remote Sensing of Environment 148, 42-57."""
    pixels = np.array([200_000, 150_000, 3_200_000, 6_450_000])
    counts = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]]
    codes = np.arange(1, 5, dtype=np.uint8)
    class_map, checked = np.repeat(codes, pixels), np.zeros(pixels.sum(), np.uint8)
    for start, row in zip(pixels.cumsum() - pixels, counts):
        checked[start : start + sum(row)] = np.repeat(codes, row)
    found = estimate_areas(class_map.reshape(2500, -1), checked.reshape(2500, -1), EQUAL_AREA_30_M)
    hectares = found.square_metres.times(1e-4)
    assert hectares.value == pytest.approx([21_158, 11_686, 285_770, 581_386], abs=0.5)
    assert hectares.margin == pytest.approx([6_158, 3_756, 15_510, 16_282], abs=0.5)
    assert np.round(found.oa, 2).tolist() == [0.95, 0.02]
    user = [[0.88, 0.73, 0.93, 0.96], [0.07, 0.10, 0.04, 0.02]]
    assert np.round(found.user_accuracy, 2).tolist() == user
    # The paper prints 0.23 and 0.01 for the second and the last margin; its equation 7 gives these.
    producer = [[0.75, 0.85, 0.93, 0.96], [0.21, 0.25, 0.03, 0.02]]
    assert np.round(found.producer_accuracy, 2).tolist() == producer
    assert "21,158 ± 6,158" in str(found)
    first = found.to_dict()["per_class"][0]
    assert first["area_m2_interval"] == pytest.approx([15_000e4, 27_315e4], rel=1e-4)


def test_estimates_from_our_samples_are_unbiased_and_their_intervals_cover():
    rng = np.random.default_rng(0)
    truth = rng.choice([1, 2, 9], (60, 60), p=[0.65, 0.3, 0.05])
    guess = rng.choice([1, 2, 9], truth.shape)
    class_map = Labels.from_codes(np.where(rng.random(truth.shape) < 0.3, guess, truth))
    shares, covered = [], []
    expected = np.array([np.mean(truth == code) for code in (1, 2, 9)])
    for seed in range(200):
        checked, drawn = np.zeros_like(truth), stratified_sample(class_map, 150, seed=seed).T
        checked[*drawn] = truth[*drawn]
        found = estimate_areas(class_map, checked).shares
        shares.append(found.value)
        covered.append(abs(found.value - expected) <= found.margin)
    assert np.mean(shares, 0) == pytest.approx(expected, abs=0.007)
    assert (np.mean(covered, 0) > 0.88).all()


def test_pixels_are_drawn_by_their_area_from_every_window(monkeypatch):
    monkeypatch.setattr(tally, "_WINDOW_SIDE", 64)
    hemisphere = Georeference((0.5, 0, 0, 0, -0.5, 90), "EPSG:4326")
    rows, columns = stratified_sample(np.ones((180, 300), int), 2000, hemisphere).T
    assert len(set(zip(rows, columns))) == 2000
    assert np.mean(rows < 120) == pytest.approx(0.5, abs=0.03)  # north of 30 degrees
    assert np.mean(columns < 150) == pytest.approx(0.5, abs=0.03)


def test_a_tiny_class_is_taken_whole_and_no_data_never():
    class_map = np.repeat([0, 1, 2, 3], [100, 3, 97, 800]).reshape(10, 100)
    drawn = class_map[*stratified_sample(class_map, 100, minimum=20).T]
    assert np.bincount(drawn).tolist() == [0, 3, 20, 77]
    assert (np.diff(drawn) != 0).sum() > 20  # the order does not give the class away


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [(9, {}, "9 of the map's 8"), (3, {}, "Draw more"), (6, {"minimum": 1}, "2 points or more")],
)
def test_an_impossible_sample_is_refused(count, options, message):
    with pytest.raises(InputError, match=message):
        stratified_sample([[1, 1, 1, 1, 2, 2, 2, 2]], count, **options)


def test_a_rare_class_may_hide_where_no_point_found_it():
    class_map, checked = np.repeat([[1, 2]], [9900, 100], axis=1), np.zeros((1, 10_000), int)
    checked[0, :50], checked[0, -50:] = 1, 2
    found = estimate_areas(class_map, checked)
    wilson = stats.binomtest(0, 50).proportion_ci(method="wilson").high
    assert found.shares.margin[1] == 0
    assert found.largest_shares[1] == pytest.approx(0.01 + 0.99 * wilson, rel=1e-3)


def typed(*texts):
    names = dict(enumerate(sorted(set(texts)), 1))
    table = ClassTable.from_codes(names, names, numbered_here=True)
    return Labels(np.array([[table.names.index(text) for text in texts]], np.int16), table)


def test_a_checked_class_is_a_name_or_a_code_or_new(caplog):
    class_map = Labels.from_codes([[3, 3, 3, 7, 7, 7]], names={3: "Water", 7: "Dry forest"})
    found = estimate_areas(class_map, typed("water", "3", "7", "dry  FOREST", "Water", "Road"))
    assert found.mapped.classes.names == ("Water", "Dry forest", "Road")
    assert found.counts.tolist() == [[2, 1, 0], [1, 1, 1], [0, 0, 0]]
    assert found.shares.value == pytest.approx([3 / 6, 2 / 6, 1 / 6])
    assert "no class Road" in caplog.text


def test_names_are_not_taken_for_a_maps_bare_codes():
    with pytest.raises(InputError, match="the map has 1, 2"):
        estimate_areas([[1, 1, 2, 2]], typed("water", "water", "forest", "forest"))


def test_a_class_without_points_is_refused():
    with pytest.raises(InputError, match="where the map has class 2"):
        estimate_areas([[1, 1, 2, 2]], [[1, 2, 2, 0]])
