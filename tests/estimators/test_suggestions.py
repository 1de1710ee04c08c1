import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pyg_hsi import DiffusionClassifier, InputError, Scene, suggest
from pyg_hsi.estimators.diffusion import features


@pytest.fixture
def tray():
    """Two halves in uneven light, and one small object of a third material."""
    rng = np.random.default_rng(0)
    codes = np.repeat([[1] * 25 + [2] * 25], 40, axis=0)
    codes[5:8, 5:8] = 3
    light = np.linspace(0.93, 1.07, 40)[:, None, None]
    return rng.uniform(2, 2.5, (4, 10))[codes] * light + rng.normal(0, 0.02, (40, 50, 10)), codes


def test_with_no_labels_every_material_is_offered_however_small(tray):
    cube, codes = tray
    assert set(codes[*suggest(cube, None, 4).T]) == {1, 2, 3}


def test_a_class_that_has_no_label_is_found(tray):
    cube, codes = tray
    labels = np.zeros_like(codes)
    labels[2::9, 12::9] = codes[2::9, 12::9]
    assert 3 in codes[*suggest(cube, labels, 12).T]


def test_pixels_between_two_classes_come_first():
    share = np.tile(np.linspace(0, 1, 60), (20, 1))
    cube = np.dstack([share, 1 - share, share]) + np.random.default_rng(0).normal(
        2, 0.01, (20, 60, 3)
    )
    labels = np.zeros((20, 60), int)
    labels[::3, 2], labels[::3, -3] = 1, 2
    pixels = suggest(cube, labels, 6)
    assert np.abs(share[*pixels.T] - 0.5).max() < 0.1
    model = DiffusionClassifier().fit(cube, labels)
    assert_array_equal(suggest(cube, labels, 6, model=model), pixels)


@pytest.mark.parametrize("classes", [0, 1, 2])
@pytest.mark.parametrize("count", [1, 13, 30])
def test_pixels_are_distinct_valid_unlabelled_and_allowed(tray, classes, count, monkeypatch):
    monkeypatch.setattr(features, "_TILE", 30)
    cube, codes = tray
    labels, where = np.zeros_like(codes), np.zeros(codes.shape, bool)
    labels[20, 22:28] = np.where(codes <= classes, codes, 0)[20, 22:28]
    where[20:26, 22:28] = True
    scene = Scene(cube, mask=np.indices(codes.shape)[0] != 19)
    where[19] = True
    pixels = suggest(scene, labels, count, where)
    assert len(np.unique(pixels, axis=0)) == len(pixels) == count
    assert (where & scene.valid & (labels == 0))[*pixels.T].all()


def test_a_seed_repeats(tray):
    assert_array_equal(suggest(tray[0], None, 9, seed=3), suggest(tray[0], None, 9, seed=3))


def test_a_single_allowed_pixel_is_offered(tray):
    where = np.zeros((40, 50), bool)
    where[7, 9] = True
    assert suggest(tray[0], None, 1, where).tolist() == [[7, 9]]
    with pytest.raises(InputError, match="only 1 are"):
        suggest(tray[0], None, 2, where)
    with pytest.raises(InputError, match="39 x 50"):
        suggest(tray[0], None, 1, where[1:])
