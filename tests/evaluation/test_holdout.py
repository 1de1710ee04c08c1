import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pyg_hsi import InputError, Labels, Scene
from pyg_hsi.evaluation.holdout import Holdout


def test_share_of_near_test_pixels_equals_brute_force(fields):
    cube, codes = fields
    holdout = Holdout.for_training([Scene(cube)], [codes], "random:1")
    train, test = (np.argwhere(each[0].labelled) for each in (holdout.train, holdout.test))
    expected = (cdist(test, train, "chebyshev").min(1) <= 7).mean()
    assert 0 < expected < 1
    assert holdout.facts["test_share_within_7_of_training"] == pytest.approx(expected)
    assert f"random:1: 3 training and 717 test pixels; {100 * expected:.2f}%" in str(holdout)


def test_labels_on_invalid_pixels_go_before_the_split(fields):
    cube, codes = fields
    cube[:, :10] = np.nan
    holdout = Holdout.for_training([Scene(cube)], [codes], "random:20")
    assert holdout.facts["train_per_class"] == {"1": 20, "10": 20, "300": 20}
    assert holdout.facts["test_per_class"]["1"] == 2 * 24 - 20


def test_a_training_label_is_never_tested(fields, caplog):
    cube, codes = fields
    train = Labels.from_codes(np.where(np.arange(30) % 2, codes, 0))
    holdout = Holdout.for_training([Scene(cube)], [train], test_labels=[codes])
    np.testing.assert_array_equal(holdout.test[0].labelled, ~train.labelled)
    assert "360 test labels are training labels too" in caplog.text
    with pytest.raises(InputError, match="also a training label"):
        Holdout.for_training([Scene(cube)], [codes], test_labels=[codes])


def test_a_split_that_tests_nothing_is_refused(fields):
    cube, codes = fields
    with pytest.raises(InputError, match="leaves no pixel to test"):
        Holdout.for_training([Scene(cube)], [codes], "regions:50%")
