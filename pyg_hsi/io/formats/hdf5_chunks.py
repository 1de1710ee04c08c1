"""HDF5 datasets that cannot be mapped, which are nearly always those stored in chunks."""

import math
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import h5py
import numpy as np
from h5py.h5z import FILTER_DEFLATE, FILTER_SHUFFLE

from pyg_hsi.data.windows import cut
from pyg_hsi.io.raster import reading

_THREADS = 2
_LEAST_CHUNK_BYTES = 2**15  # for smaller chunks, a loop in Python costs more than it saves


class ChunkedArray:
    """A dataset whose file is opened for each read.

    HDF5 inflates one chunk at a time, so large deflated chunks are decoded here, in threads.
    """

    def __init__(self, path: Path, dataset: h5py.Dataset) -> None:
        self.path, self.name = path, dataset.name
        self.shape, self.dtype, self.chunks = dataset.shape, dataset.dtype, dataset.chunks
        self._chunk_bytes = math.prod(self.chunks or ()) * self.dtype.itemsize
        layout = dataset.id.get_create_plist()
        self._filters = [layout.get_filter(n)[0] for n in range(layout.get_nfilters())]
        self._is_threaded = (
            self._filters in ([FILTER_DEFLATE], [FILTER_SHUFFLE, FILTER_DEFLATE])
            and self._chunk_bytes >= _LEAST_CHUNK_BYTES
            and has_numpy_type(dataset)
        )

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        spans = [range(size)[part] for part, size in zip(index, self.shape)]
        # A read meets each chunk once, so a cache of one is enough, and stays in the processor's.
        with (
            reading(self.path, "HDF5"),
            h5py.File(self.path, rdcc_nbytes=self._chunk_bytes) as file,
        ):
            dataset = file[self.name]
            if not self._is_threaded or not all(span and span.step == 1 for span in spans):
                return dataset[index]
            values = np.empty([len(span) for span in spans], self.dtype)
            fill = partial(self._fill, dataset, values, [span.start for span in spans])
            sides = (cut(slice(s.start, s.stop), size) for s, size in zip(spans, self.chunks))
            with ThreadPoolExecutor(_THREADS) as pool:
                list(pool.map(fill, product(*sides)))
        return values

    def _fill(
        self, dataset: h5py.Dataset, values: np.ndarray, origin: list[int], part: tuple[slice, ...]
    ) -> None:
        """Put one chunk's ``part`` of the dataset into ``values``, which start at ``origin``."""
        corner = [side.start - side.start % size for side, size in zip(part, self.chunks)]
        out = values[_shifted(part, origin)]
        try:
            skipped_filters, stored = dataset.id.read_direct_chunk(corner)
        except (OSError, RuntimeError):  # a chunk that was never written holds the fill value
            skipped_filters = True
        if skipped_filters:
            out[...] = dataset[part]
            return
        octets = np.frombuffer(zlib.decompress(stored, bufsize=self._chunk_bytes), "u1")
        if FILTER_SHUFFLE in self._filters:
            octets = np.stack(list(octets.reshape(self.dtype.itemsize, -1)), axis=-1)
        out[...] = octets.view(self.dtype).reshape(self.chunks)[_shifted(part, corner)]


def has_numpy_type(dataset: h5py.Dataset) -> bool:
    """Whether the stored bytes are those of the dataset's NumPy type, needing no conversion."""
    return dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)


def _shifted(part: tuple[slice, ...], origin: list[int]) -> tuple[slice, ...]:
    return tuple(slice(side.start - at, side.stop - at) for side, at in zip(part, origin))
