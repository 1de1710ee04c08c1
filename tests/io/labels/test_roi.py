import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import InputError, read_labels
from tests.io.samples import CUBE, roi_text

TEXT = roi_text({"grass": [(0, 0), (5, 7), (2, 3)], "road 1": [(1, 6), (2, 3)]}, (6, 8))


def test_regions_keep_their_order_names_and_colours(tmp_path, notes):
    (tmp_path / "x.txt").write_text(TEXT)
    labels = read_labels(tmp_path / "x.txt", CUBE)
    assert labels.classes.names == ("grass", "road 1")
    assert labels.classes.colours == ((0, 205, 0), (1, 205, 0))
    assert {tuple(at): np.asarray(labels)[tuple(at)] for at in np.argwhere(labels.labelled)} == {
        (0, 0): 1,
        (5, 7): 1,
        (1, 6): 2,
    }
    assert "1 pixels that are in two classes" in notes.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("8 x 6", "9 x 6", "6 x 9, but the scene is 6 x 8"),
        ("8 x 6", "999999 x 999999", "limit"),
        ("npts: 3", "npts: 4", "5 points but announces 6"),
        ("     8    6", "     9    6", "X 9, Y 6"),
        ("     X    Y", "", "no X and Y"),
        ("ROI name", "name", "not ENVI's text export"),
        ("npts: ", "npts: 0\n;", "hold no pixels"),
        ("     8    6", " eight", "Cannot read"),
    ],
)
def test_bad_exports_are_refused(tmp_path, old, new, message):
    (tmp_path / "x.txt").write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / "x.txt", CUBE)


@given(st.lists(st.integers(0, 3), min_size=45, max_size=45), st.sampled_from(["\n", "\r\n"]))
def test_any_map_survives_export(tmp_path_factory, values, newline):
    codes = np.reshape([1, 2, 3, *values], (6, 8))
    regions = {f"class {code}": np.argwhere(codes == code) for code in (1, 2, 3)}
    path = tmp_path_factory.mktemp("roi") / "x.txt"
    path.write_text(roi_text(regions, (6, 8)), newline=newline)
    assert np.array_equal(read_labels(path), codes)
