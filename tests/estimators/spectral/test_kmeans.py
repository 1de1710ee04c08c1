import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax

from pyg_hsi import KMeansClusterer
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.spectral.kmeans import soft_membership


def test_every_pixel_gets_its_nearest_centre_though_a_sample_was_fitted():
    cube = 30000 + np.random.default_rng(0).normal(size=(150, 100, 4)).astype(np.float32)
    model = KMeansClusterer(5).fit(cube)
    nearest = cdist(cube.reshape(-1, 4), model.cluster_centers_).argmin(1) + 1
    assert (model.predict(cube).ravel() == nearest).mean() > 0.999
    np.testing.assert_array_equal(model.predict(cube[:7]), model.predict(cube)[:7])


def test_membership_is_a_softmax_of_squared_distances():
    x, centers = np.random.default_rng(0).normal(size=(2, 6, 3))
    expected = softmax(-cdist(x, centers, "sqeuclidean") / (2 * 0.7), axis=1)
    np.testing.assert_allclose(soft_membership(x, centers, 0.7), expected)


def test_as_many_clusters_as_distinct_spectra_and_no_more():
    cube = np.array([[[1.0, 2.0], [5.0, 3.0]] * 4])
    assert KMeansClusterer(2).fit_predict(cube).tolist() in ([[1, 2] * 4], [[2, 1] * 4])
    with pytest.raises(InputError, match="only 2 distinct"):
        KMeansClusterer(3).fit(cube)
