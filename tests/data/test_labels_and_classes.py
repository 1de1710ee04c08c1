import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pyg_hsi import ClassTable, InputError, Labels
from pyg_hsi.data.labels import share_classes


def test_codes_survive_and_all_marks_of_nodata_are_unlabelled():
    labels = Labels.from_codes([[1.0, 70_000, np.nan], [-1, 0, 255]], nodata=255)
    assert_array_equal(labels, [[1, 70_000, 0], [0, 0, 0]])


def test_zero_as_a_class_moves_nodata():
    labels = Labels.from_codes([[0, 255, -1]], zero_is_class=True)
    assert_array_equal(labels, [[0, 255, 65535]])


def test_a_masked_arrays_hidden_codes_are_unlabelled():
    codes = np.ma.array([[0, 1, 2]], mask=[[0, 0, 1]])
    assert Labels.from_codes(codes, zero_is_class=True).index.tolist() == [[0, 1, -1]]


@pytest.mark.parametrize(
    ("codes", "message"),
    [([[1.5]], "whole numbers"), ([1, 2], "height, width"), ([range(1, 1002)], "limit")],
)
def test_refusals(codes, message):
    with pytest.raises(InputError, match=message):
        Labels.from_codes(codes)


def test_classes_numbered_by_us_are_matched_by_name():
    def named(*names):
        table = ClassTable.from_codes([1, 2], dict(enumerate(names, 1)), numbered_here=True)
        return Labels(np.array([[0, 1]], np.int16), table)

    first, second = share_classes([named("corn", "wheat"), named("oats", "corn")])
    assert first.classes.names == ("corn", "wheat", "oats")
    assert_array_equal(second, [[3, 1]])


def test_scenes_with_different_classes_get_distinct_colours():
    first, second = share_classes([np.array([[1, 5]]), np.array([[3, 5]])])
    assert_array_equal(second, [[3, 5]])
    assert len(set(first.classes.colours)) == 3
