import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from pyg_hsi import ClassTable, InputError, Labels
from pyg_hsi.data.classes import merge_classes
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


def table(text, numbered_here=False):
    """Classes from code 1, with - for one that has no name and . for a code that is not used."""
    words = {code: word for code, word in enumerate(text.split(), 1) if word != "."}
    names = {code: word for code, word in words.items() if word != "-"}
    return ClassTable.from_codes(words, names, numbered_here=numbered_here)


@pytest.mark.parametrize(
    ("ours", "theirs", "places"),
    [
        ("oak soil water", "water OAK soil", [2, 0, 1]),
        ("oak soil", "soil road", [1, -1]),
        ("oak soil", "- - -", [0, 1, -1]),
        ("oak - water", "- soil water", [0, 1, 2]),
        ("oak soil -", "soil oak -", [1, 0, 2]),
        ("oak oak soil", "oak oak soil", [0, 1, 2]),
        ("oak soil", ". . road", [-1]),
    ],
)
def test_classes_are_matched_by_name_or_else_by_code(ours, theirs, places):
    assert table(ours).find(table(theirs)) == places


def test_texts_that_look_like_codes_are_names():
    assert table("1 2 water", True).find(table("2 water", True)) == [1, 2]
    assert table("2 water", True).find(table("- -")) == [0, 1]


@pytest.mark.parametrize(
    "tables",
    [
        ["oak soil", "oak sand"],
        ["oak soil water", "soil oak -"],
        ["oak soil", "soil -"],
        ["- -", "oak soil", "soil oak"],
    ],
)
def test_codes_that_may_or_may_not_be_one_class_are_refused(tables):
    with pytest.raises(InputError, match=r"Code \d is .* may or may not"):
        merge_classes([table(text) for text in tables])


def test_names_reach_the_codes_that_lack_them():
    assert merge_classes([table("- - -"), table("oak soil")]).names == ("oak", "soil", "3")


@given(st.lists(st.lists(st.sampled_from("abcde"), min_size=1, unique=True), max_size=4))
def test_every_pixel_keeps_its_name_however_files_are_numbered(others):
    legends = [["a", "b"], *others, ["b", "a"]]
    each = [Labels(np.arange(len(names))[None], table(" ".join(names))) for names in legends]
    for names, shared in zip(legends, share_classes(each)):
        assert [shared.classes.names[place] for place in shared.index[0]] == names
        assert sorted(shared.classes.names) == sorted(set().union(*legends))
