import pickle
import tracemalloc

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from pyg_hsi import ForestClassifier, SVMClassifier
from pyg_hsi.estimators.spectral import classifiers


def materials(classes, noise):
    """A row of three pixels for each class."""
    rng = np.random.default_rng(0)
    cube = rng.random((classes, 1, 6)) + rng.normal(0, noise, (classes, 3, 6))
    return cube.astype(np.float32), np.arange(1, classes + 1).repeat(3).reshape(-1, 3)


@pytest.mark.parametrize("values_at_once", [100, 2**23])
def test_results_are_scikit_learns_however_the_work_is_cut(values_at_once, monkeypatch):
    monkeypatch.setattr(classifiers, "_VALUES_AT_ONCE", values_at_once)
    monkeypatch.setattr(classifiers, "_MOST_DENSE_BYTES", values_at_once)
    cube, codes = materials(9, noise=0.3)
    cube[1, 0] = cube[0, 0]  # so that some leaves hold two classes
    x, y, new = cube.reshape(-1, 6), codes.ravel(), (cube + cube[::-1]) / 2
    forest = RandomForestClassifier(7, random_state=0).fit(x, y)
    found = ForestClassifier(7).fit(cube, codes).predict_proba(new).reshape(-1, 9)
    np.testing.assert_allclose(found, forest.predict_proba(new.reshape(-1, 6)), atol=1e-7)
    svm = make_pipeline(StandardScaler(), SVC(C=100)).fit(x, y)
    found = SVMClassifier().fit(cube, codes).predict(new).ravel()
    np.testing.assert_array_equal(found, svm.predict(new.reshape(-1, 6)))


def test_the_svm_maps_300_classes_in_little_memory():
    cube, codes = materials(300, noise=0.001)
    model = SVMClassifier().fit(cube, codes)
    tracemalloc.start()
    found = model.predict(cube)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, codes)
    assert peak < 200e6  # the margins of all pixels at once take 323 MB


def test_a_large_forest_keeps_no_table_of_nodes_by_classes(monkeypatch):
    monkeypatch.setattr(classifiers, "_MOST_DENSE_BYTES", 10**6)
    model = ForestClassifier(3).fit(*materials(300, noise=0.001))
    assert len(pickle.dumps(model)) < 500e3  # scikit-learn's three trees take over 4 MB
