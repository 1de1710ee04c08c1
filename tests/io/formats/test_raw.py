import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi.io.formats import raw

VALUES = np.arange(9 * 40 * 30, dtype=">i4").reshape(9, 40, 30)
SIDE = st.builds(slice, st.integers(0, 12), st.none() | st.integers(0, 45), st.integers(1, 3))


@given(st.tuples(SIDE, SIDE, SIDE), st.sampled_from([1, 10_000, 2**25]))
def test_any_slices_equal_numpys_whatever_is_mapped_at_once(tmp_path_factory, index, limit):
    path = tmp_path_factory.mktemp("raw") / "x"
    path.write_bytes(bytes(5001) + VALUES.tobytes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(raw, "_MAPPED_BYTES", limit)
        found = raw.RawArray(path, VALUES.shape, VALUES.dtype, 5001)[index]
    assert np.array_equal(found, VALUES[index])
