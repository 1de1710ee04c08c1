"""One class for each object, from the probabilities of its pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.errors import InputError
from pyg_hsi.postprocess.regions import strips


class ObjectClasses(NamedTuple):
    """What was found for each object of a scene, in order of id.

    Args:
        ids: The objects' numbers.
        pixels: How many valid pixels each has.
        codes: Its class, or nodata if it has no valid pixel.
        confidence: The highest mean probability of a class.
        shares: ``[objects, classes]``: the part of its pixels that each class had before pooling.

    Example:
        >>> pool = ObjectPool([[4, 4]], ClassTable.from_codes([1, 2]))
        >>> pool.add(np.s_[:, :], [[[1, 0], [0.4, 0.6]]])
        >>> pool.summarise([[1, 2]]).shares.tolist()
        [[0.5, 0.5]]
    """

    ids: np.ndarray
    pixels: np.ndarray
    codes: np.ndarray
    confidence: np.ndarray
    shares: np.ndarray


class ObjectPool:
    """Gives each crown, field or grain the class that is most probable over its pixels.

    It takes a scene's probabilities window by window, so they are never all in memory.

    Args:
        objects: ``[height, width]`` ids, and 0 outside any object.
        classes: The map's class table. A last class that has no probabilities, as "unknown" has
            none, goes to the objects that are more than half of it.

    Example:
        >>> pool = ObjectPool([[7, 7, 7, 0]], ClassTable.from_codes([1, 2]))
        >>> pool.add(np.s_[:, :], [[[0.6, 0.4], [0.6, 0.4], [0.1, 0.9], [0.8, 0.2]]])
        >>> class_map = np.array([[1, 1, 2, 1]])
        >>> pool.paint(class_map, pool.summarise(class_map).codes).tolist()
        [[2, 2, 2, 1]]
    """

    def __init__(self, objects: ArrayLike, classes: ClassTable) -> None:
        objects = np.asarray(objects)
        if objects.ndim != 2 or objects.dtype.kind not in "biu":
            raise InputError(
                f"Objects must be a [height, width] array of whole numbers; got {objects.dtype} "
                f"values of shape {objects.shape}."
            )
        self.classes, self.ids = classes, np.unique(objects[objects > 0])
        # Each pixel's row in the sums. Row 0 gathers all that is in no object.
        self._rows = np.empty(objects.shape, np.int32)
        for window in strips(objects.shape):
            self._rows[window] = np.searchsorted(self.ids, objects[window], "right")
        self._sums = np.zeros((len(self.ids) + 1, len(classes)))
        self._modelled = len(classes)

    def add(self, window: tuple[slice, slice], probabilities: ArrayLike) -> None:
        """Take a ``window``'s ``[rows, columns, classes]`` ``probabilities``, 0 where invalid."""
        from scipy.sparse import csc_array

        rows, local = np.unique(self._rows[window].ravel(), return_inverse=True)
        members = csc_array((np.ones(len(local)), local, np.arange(len(local) + 1)))
        self._modelled = np.shape(probabilities)[-1]
        self._sums[rows, : self._modelled] += members @ np.reshape(probabilities, (len(local), -1))

    def summarise(self, class_map: ArrayLike) -> ObjectClasses:
        """Each object's class, and the shares of the classes that ``class_map`` has in it."""
        codes, counts = np.asarray(class_map), np.zeros(self._sums.shape, int)
        for window in strips(codes.shape):
            valid = codes[window] != self.classes.nodata
            index = np.searchsorted(self.classes.codes, codes[window][valid])
            np.add.at(
                counts.ravel(), self._rows[window][valid] * np.intp(len(self.classes)) + index, 1
            )
        sums, counts = self._sums[1:], counts[1:]
        pixels = counts.sum(1)
        best, divisor = np.where(pixels > 0, sums.argmax(1), -1), pixels.clip(1)
        shares = counts / divisor[:, None]
        if self._modelled < len(self.classes):
            best[shares[:, -1] > 0.5] = len(self.classes) - 1
        confidence = sums.max(1) / divisor
        return ObjectClasses(self.ids, pixels, self.classes.to_codes(best), confidence, shares)

    def paint(
        self, raster: np.ndarray, values: np.ndarray, nodata: float | None = None
    ) -> np.ndarray:
        """A copy of ``raster`` with each object's entry of ``values`` at the object's pixels.

        Pixels that hold ``nodata``, by default the class table's, stay as they are.
        """
        inside = (self._rows > 0) & (raster != (self.classes.nodata if nodata is None else nodata))
        return np.where(inside, np.insert(values, 0, 0).astype(raster.dtype)[self._rows], raster)
