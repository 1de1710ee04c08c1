import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from pyg_hsi import ClassTable, InputError, KMeansClusterer, Labels, evaluate

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")


def random_pair(seed, classes, mapped):
    rng = np.random.default_rng(seed)
    truth = rng.choice([0, 1, 10, 11, 300][: classes + 1], (9, 7))
    truth[0, 0] = 1
    guess = rng.choice([1, 7, 10, 300, 11][:mapped], truth.shape)
    return np.where((rng.random(truth.shape) < 0.3) & (truth > 0), truth, guess), truth


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 5))
def test_class_scores_equal_scikit_learns(seed, classes, mapped):
    class_map, truth = random_pair(seed, classes, mapped)
    scores = evaluate(class_map, truth)
    pair = truth[truth > 0], class_map[truth > 0]
    assert scores.oa == pytest.approx(metrics.accuracy_score(*pair))
    assert scores.aa == pytest.approx(metrics.balanced_accuracy_score(*pair))
    assert scores.kappa == pytest.approx(metrics.cohen_kappa_score(*pair), nan_ok=True)
    user, producer, *_ = metrics.precision_recall_fscore_support(*pair, zero_division=np.nan)
    np.testing.assert_allclose(scores.user_accuracy, user)
    np.testing.assert_allclose(scores.producer_accuracy, producer)
    np.testing.assert_array_equal(scores.confusion, metrics.confusion_matrix(*pair))


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 5))
def test_cluster_scores_equal_scikit_learns_and_the_best_of_all_matchings(seed, classes, mapped):
    class_map, truth = random_pair(seed, classes, mapped)
    scores = evaluate(class_map, truth, clusters=True)
    pair = truth[truth > 0], class_map[truth > 0]
    assert scores.nmi == pytest.approx(metrics.normalized_mutual_info_score(*pair), abs=1e-9)
    assert scores.ari == pytest.approx(metrics.adjusted_rand_score(*pair))
    counts = np.zeros((5, 5))
    table = metrics.cluster.contingency_matrix(*pair)
    counts[: table.shape[0], : table.shape[1]] = table
    best = max(counts[range(5), order].sum() for order in itertools.permutations(range(5)))
    assert scores.acc == pytest.approx(best / table.sum())


def test_pixels_without_data_in_the_map_are_counted_apart():
    scores = evaluate([[1, 0, 2, np.nan]], [[1, 1, 1, 2]])
    assert (scores.oa, scores.pixels, scores.unmapped) == (0.5, 2, 2)
    assert "2 more have no data" in str(scores)


def test_zero_can_be_a_class():
    labels = Labels.from_codes([[0, 0, 1, 1]], zero_is_class=True)
    scores = evaluate(np.array([[0, 1, 1, 255]], np.uint8), labels)
    assert scores.confusion.tolist() == [[1, 1], [0, 1]]


def test_classes_numbered_from_their_names_are_matched_by_name():
    def table(*names):
        return ClassTable.from_codes(range(1, 3), dict(enumerate(names, 1)), numbered_here=True)

    labels = Labels(np.array([[0, 0, 1]], np.int16), table("oats", "rye"))
    scores = evaluate([[2, 2, 1]], labels, classes=table("barley", "oats"))
    assert scores.classes.names == ("oats", "rye", "barley")
    assert scores.confusion.tolist() == [[2, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_several_scenes_are_pooled():
    maps, labels = [np.array([[1, 2]]), np.array([[3], [3]])], [[[1, 1]], [[3], [3]]]
    assert evaluate(maps, labels).oa == 0.75


@pytest.mark.parametrize(
    ("class_map", "message"),
    [
        ([[1, 2]], r"shape \(1, 2\)"),
        ([[0, 0, 0]], "nothing to score"),
        ([[1, 2, 0.5]], "fractions"),
    ],
)
def test_refusals(class_map, message):
    with pytest.raises(InputError, match=message):
        evaluate(class_map, [[1, 2, 2]])


def test_memory_does_not_grow_with_the_map():
    labels = Labels(np.zeros((3000, 3000), np.int16), ClassTable.from_codes([1]))
    class_map = np.ones(labels.shape, np.uint8)
    tracemalloc.start()
    scores = evaluate(class_map, labels, clusters=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores.pixels == class_map.size
    assert peak < 50e6


def test_a_map_whose_table_is_a_clusterers_is_matched_first(fields):
    cube, codes = fields
    model = KMeansClusterer(3).fit(cube)
    found, table = model.predict(cube), model.class_table_
    assert evaluate(found, codes, classes=table).acc == 1
    assert evaluate(Labels(found.astype(np.int16) - 1, table), codes).acc == 1
    assert evaluate(found, codes, classes=table, clusters=False).oa < 0.5
