import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi.data import Window


@given(*[st.integers(1, 9)] * 4, st.integers(1, 90))
def test_pieces_cover_a_window_once_and_keep_to_the_limit(top, left, height, width, most):
    window = Window(slice(top, top + height), slice(left, left + width))
    covered = np.zeros((20, 20), int)
    for piece in window.pieces(most):
        assert covered[piece].size <= most
        covered[piece] += 1
    assert (covered[window] == 1).all()
    assert covered.sum() == height * width
