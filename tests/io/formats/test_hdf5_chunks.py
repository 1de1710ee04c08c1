import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import InputError
from pyg_hsi.io.formats.hdf5_chunks import ChunkedArray

VALUES = np.random.default_rng(0).integers(0, 9000, (45, 70, 50))
CHUNKS = (20, 32, 30)
SIDE = st.builds(slice, st.integers(0, 40), st.integers(40, 80), st.sampled_from([1, 1, 1, 2]))
FILTERS = [
    {},
    {"compression": "gzip"},
    {"compression": "gzip", "shuffle": True},
    {"compression": "gzip", "fletcher32": True},
    {"compression": "lzf"},
]


def write(path, dtype, **filters):
    """With the last rows unwritten, and the first chunk stored without its filters."""
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset(
            "x", VALUES.shape, dtype, chunks=CHUNKS, fillvalue=7, **filters
        )
        dataset[:40] = VALUES[:40]
    with h5py.File(path, "a") as file:
        bare = VALUES[:20, :32, :30].astype(dtype).tobytes()
        file["x"].id.write_direct_chunk((0, 0, 0), bare, filter_mask=3)
        return ChunkedArray(path, file["x"])


@pytest.mark.parametrize("filters", FILTERS)
@pytest.mark.parametrize("dtype", ["<i2", ">f4"])
def test_any_slices_equal_numpys(tmp_path, dtype, filters):
    array = write(tmp_path / "x.h5", dtype, **filters)
    expected = VALUES.copy()
    expected[40:] = 7

    @given(st.tuples(SIDE, SIDE, SIDE))
    def check(index):
        assert np.array_equal(array[index], expected[index])

    check()


def test_a_damaged_chunk_is_refused(tmp_path):
    array = write(tmp_path / "x.h5", "i2", compression="gzip")
    with h5py.File(tmp_path / "x.h5", "a") as file:
        file["x"].id.write_direct_chunk((20, 0, 0), b"no deflate stream")
    with pytest.raises(InputError, match=r"x\.h5"):
        array[:, :, :]
