"""How much of a map each class covers."""

import numpy as np

from pyg_hsi.data.areas import pixel_areas
from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.scene import Georeference
from pyg_hsi.data.windows import Window
from pyg_hsi.evaluation.files import Json
from pyg_hsi.evaluation.tally import map_windows


class Areas:
    """Pixels, square metres of ground and any objects per class, collected window by window.

    The square metres are NaN once a map without a CRS is among them.
    """

    def __init__(self, classes: ClassTable) -> None:
        self.classes = classes
        self.pixels = np.zeros(len(classes), int)
        self.square_metres = np.zeros(len(classes))
        self.objects = np.zeros(len(classes), int)

    @classmethod
    def of(cls, codes: np.ndarray, classes: ClassTable, georeference: Georeference | None) -> Areas:
        """The areas of a whole map."""
        areas = cls(classes)
        for window in map_windows(codes.shape):
            areas.add(window, codes[window], georeference)
        return areas

    def add(self, window: Window, codes: np.ndarray, georeference: Georeference | None) -> None:
        mapped = codes != self.classes.nodata
        index = np.searchsorted(self.classes.codes, codes[mapped])
        sizes = pixel_areas(georeference, window)[mapped]
        self.pixels += np.bincount(index, minlength=len(self.classes))
        self.square_metres += np.bincount(index, sizes, len(self.classes))
        if georeference is None or georeference.crs is None:
            self.square_metres[:] = np.nan

    def include(self, other: Areas) -> None:
        self.pixels += other.pixels
        self.objects += other.objects
        self.square_metres += other.square_metres

    @property
    def unit(self) -> tuple[str, float] | None:
        """The unit to print areas in, and its square metres; None if the areas are not known."""
        total = self.square_metres.sum()
        return None if not total > 0 else ("ha", 1e4) if total >= 1e5 else ("m2", 1)

    @property
    def sizes(self) -> np.ndarray:
        """Each class's square metres where they are known, and otherwise its pixels."""
        return self.square_metres if self.unit else self.pixels

    def per_class(self) -> list[Json]:
        keys = "code", "name", "pixels", "area_m2"
        rows = zip(self.classes.codes, self.classes.names, self.pixels, self.square_metres)
        records = [dict(zip(keys, row)) for row in rows]
        if self.objects.any():
            return [one | {"objects": count} for one, count in zip(records, self.objects)]
        return records
