import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from pyg_hsi import Scene
from pyg_hsi.transforms import SpectralStatistics


@pytest.fixture
def cube():
    rng = np.random.default_rng(0)
    return (rng.normal(size=(30, 30, 6)) * [9, 6, 4, 2, 1, 0.1]) @ rng.normal(size=(6, 6)) + 50


@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize("components", [3, 0.99])
def test_pca_equals_scikit_learns(cube, components, standardise):
    x = cube.reshape(-1, 6)
    expected = PCA(components).fit_transform(scale(x) if standardise else x)
    found = SpectralStatistics.of([Scene(cube)]).pca(components, standardise=standardise)(x)
    assert_allclose(np.abs(found), np.abs(expected), atol=1e-3)


def test_mnf_finds_a_faint_smooth_signal_under_loud_noise():
    rng = np.random.default_rng(0)
    signal = gaussian_filter(rng.normal(size=(60, 60)), 5)
    noise = rng.normal(size=(60, 60, 3)) * [0.001, 5, 3]
    cube = (noise + signal[..., None] * [1, 0, 0]) @ rng.normal(size=(3, 3))
    first = SpectralStatistics.of([Scene(cube)]).mnf(1).read(Scene(cube))
    assert abs(np.corrcoef(first.ravel(), signal.ravel())[0, 1]) > 0.99


def test_wild_values_barely_move_the_statistics(cube):
    clean = SpectralStatistics.of([Scene(cube)])
    cube[[3, 9, 20], [4, 4, 7], [0, 2, 5]] = 1e9
    assert_allclose(SpectralStatistics.of([Scene(cube)]).covariance, clean.covariance, atol=8)
