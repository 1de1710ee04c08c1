"""Decode a small cube once, though a scene is read several times over."""

import math
import weakref

import numpy as np

from pyg_hsi.data.cube import Cube


class KeptCube:
    """A cube whose values stay in memory if they fit in what is left of one shared budget."""

    spare_bytes = 2**27

    def __init__(self, cube: Cube) -> None:
        self.cube, self.shape, self.dtype = cube, cube.shape, cube.dtype
        self.chunks = getattr(cube, "chunks", None)
        self._values: np.ndarray | None = None

    def __getitem__(self, window: tuple[slice, slice]) -> np.ndarray:
        if self._values is None:
            size = math.prod(self.shape) * self.dtype.itemsize
            if size > KeptCube.spare_bytes:
                return self.cube[window]
            # Asking for writeable values copies mapped ones, which would hold their file open.
            values = np.require(self.cube[:, :], requirements="W").view()
            values.flags.writeable = False
            self._values = values
            _spend(size)
            weakref.finalize(self, _spend, -size)
        return self._values[window]


def _spend(size: int) -> None:
    KeptCube.spare_bytes -= size
