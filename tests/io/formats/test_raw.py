import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import InputError
from pyg_hsi.io.formats import raw

VALUES = np.arange(9 * 40 * 30, dtype=">i4").reshape(9, 40, 30)
SIDE = st.builds(slice, st.integers(0, 12), st.none() | st.integers(0, 45), st.integers(1, 3))


@given(st.tuples(SIDE, SIDE, SIDE), st.sampled_from([1, 200, 10_000, 2**25]), st.integers(0, 1))
def test_any_slices_equal_numpys_whatever_is_read_at_once(tmp_path_factory, index, limit, gap):
    path = tmp_path_factory.mktemp("raw") / "x"
    path.write_bytes(bytes(5001) + bytes(gap).join(map(bytes, VALUES)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(raw, "_BUFFER_BYTES", limit)
        found = raw.RawArray(path, VALUES.shape, VALUES.dtype, 5001, gap)[index]
    assert np.array_equal(found, VALUES[index])


def test_values_outlive_their_file_and_a_short_file_is_refused(tmp_path):
    VALUES.tofile(path := tmp_path / "x")
    array = raw.RawArray(path, VALUES.shape, VALUES.dtype)
    found = array[:, :, :]
    path.write_bytes(b"")
    assert np.array_equal(found, VALUES)
    with pytest.raises(InputError, match="ends too soon"):
        array[:, :, :]
