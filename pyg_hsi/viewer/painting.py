"""Labels that are being painted, and the file that keeps them."""

import logging
from collections.abc import Iterable
from pathlib import Path
from threading import RLock

import numpy as np

from pyg_hsi.data.classes import ClassTable, Colour, name_key
from pyg_hsi.data.labels import Labels, LabelsLike, as_labels
from pyg_hsi.data.scene import Scene, SceneLike, as_scene, check_grid
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import open_raster
from pyg_hsi.io.maps.rasters import map_output, read_map, write_map
from pyg_hsi.io.marks import Kind, kind_of
from pyg_hsi.io.outputs import check_outputs
from pyg_hsi.io.raster import Wanted

logger = logging.getLogger(__name__)

_ENVI_FILLERS = "Unclassified", "Unused"


class Painting:
    """An array to paint classes on, with their names and colours and the file that keeps them.

    One thread may paint and edit the classes while others call :meth:`labels` and :meth:`save`.

    Args:
        scene: A ``Scene`` or a ``[height, width, bands]`` array.
        path: The labels' file: ``.tif``, ``.hdr``, ``.npy`` or ``.png``. If it holds labels that
            were saved for this scene, the painting continues from them.
        start: The labels to start from otherwise.
        inputs: Files beside the scene's own that must never be replaced.
        overwrite: Replace a file that is not earlier labels of this scene.

    Attributes:
        values: ``[height, width]``, to be changed in place: 0 where there is no label, and else
            the class's code plus ``shift``.
        shift: 1 if some class has the code 0, and otherwise 0.

    Example:
        >>> cube = np.random.default_rng(0).random((4, 6, 5))
        >>> painting = Painting(cube, "labels.tif")
        >>> painting.values[:2, :2] = painting.add_class("Water")
        >>> painting.save()
        Labels(4 pixels of 1 classes)
        >>> Painting(cube, "labels.tif").labels().classes.names
        ('Water',)
    """

    def __init__(
        self,
        scene: SceneLike,
        path: str | Path,
        start: LabelsLike | None = None,
        *,
        inputs: Iterable[Path] = (),
        overwrite: bool = False,
    ) -> None:
        self.scene, self.path = as_scene(scene), Path(path).expanduser().absolute()
        self.inputs = (*self.scene.files, *inputs)
        output = map_output(self.path, Kind.LABELS)
        self.files = output.files
        check_outputs([output], self.inputs, overwrite)
        earlier = _read_earlier(self.path, self.scene, overwrite)
        if earlier and start is not None:
            logger.warning("Continuing %s. To start from the other labels, name a new file.", path)
        blank = np.zeros(self.scene.shape[:2], np.uint8)
        first = earlier or as_labels(blank if start is None else start)
        check_grid("labels", first.shape, self.scene)

        table = first.classes
        self.shift = int(0 in table.codes)
        values = [code + self.shift for code in table.codes]
        dtype = np.uint16 if max(values, default=0) < 2**15 else np.int32
        self.values = np.array([*values, 0], dtype)[first.index]
        # A removed class keeps its name and colour, in case its erasure is undone.
        self._legend = dict(zip(values, zip(table.names, table.colours)))
        self._listed = set(values)
        self._numbered_here = table.numbered_here
        # Labels that were made under another mask are kept; new ones need a valid pixel.
        self._allowed = self.scene.valid | first.labelled
        self._overwrite, self._lock, self._saving = overwrite, RLock(), RLock()
        self._latest = first
        self._saved = first if earlier or start is None else None

    def add_class(self, name: str = "") -> int:
        """Add a class of that ``name`` in an unused colour, and return the value that paints it."""
        with self._lock:
            value = max([*self._legend, int(self.values.max())]) + 1
            self.set_class(value, name)
        return value

    def set_class(self, value: int, name: str | None = None, colour: Colour | None = None) -> None:
        """Rename or recolour the class that ``value`` paints, or add it if it is new.

        Args:
            value: As in ``values``.
            name: Another than those of the other classes. An empty name stands for the code.
            colour: Red, green and blue, from 0 to 255.
        """
        with self._lock:
            others = {name_key(self._legend[other][0]) for other in self._listed - {value}}
            if name and name_key(name) in others:
                raise InputError(f"There is already a class {name}. Give each its own name.")
            former_name, former_colour = self._legend.get(value) or ("", self._unused_colour())
            name = (former_name if name is None else name.strip()) or str(value - self.shift)
            self._legend[value] = name, colour or former_colour
            self._listed.add(value)

    def remove_class(self, value: int) -> None:
        """Leave the class of ``value`` out of the labels as soon as no pixel has it."""
        with self._lock:
            self._listed.discard(value)

    def _unused_colour(self) -> Colour:
        used = {self._legend[value][1] for value in self._listed}
        palette = ClassTable.from_codes(range(len(used) + 1)).colours
        return next(colour for colour in palette if colour not in used)

    def labels(self) -> Labels:
        """A copy of what is painted now. It is the same object for as long as nothing changes."""
        with self._lock:
            found = Labels.from_codes(self.values * self._allowed)
            for value in sorted(set(found.classes.codes) - set(self._legend)):
                self.set_class(value)
            values = sorted(self._listed.union(found.classes.codes))
            legend = {value - self.shift: entry for value, entry in self._legend.items()}
            classes = ClassTable.from_codes(
                [value - self.shift for value in values],
                {code: name for code, (name, _) in legend.items()},
                {code: colour for code, (_, colour) in legend.items()},
                self._numbered_here,
            )
            places = np.array([*map(values.index, found.classes.codes), -1], np.int16)
            index = places[found.index]
            if classes != self._latest.classes or not np.array_equal(index, self._latest.index):
                self._latest = Labels(index, classes)
            return self._latest

    def save(self) -> Labels:
        """Write the labels if they have changed, and return them. The file is always whole."""
        with self._saving:
            labels = self.labels()
            if labels is not self._saved:
                write_map(self.path, labels, self.scene, overwrite=self._overwrite)
                self._saved, self._overwrite = labels, False
            return labels


def _read_earlier(path: Path, scene: Scene, overwrite: bool) -> Labels | None:
    """The labels at ``path``, with any classes that have no pixel yet, if they are this scene's."""
    if (kind := kind_of(path)) is None:
        return None
    if kind == Kind.LABELS:
        labels, grid = read_map(path)
        if _same_grid(grid, scene, path):
            legend = open_raster(path, Wanted("labels")).legend
            named = (code for code, name in legend.names.items() if name not in _ENVI_FILLERS)
            classes = ClassTable.from_codes(
                [*named, *labels.classes.codes], legend.names, legend.colours, legend.numbered_here
            )
            return labels.with_classes(classes)
    if overwrite:
        return None
    what = "the labels of another scene" if kind == Kind.LABELS else f"a {kind}, not labels"
    raise InputError(
        f"{path} holds {what}. Choose another name, or replace it with --overwrite "
        "(in Python, overwrite=True)."
    )


def _same_grid(grid: Scene, scene: Scene, path: Path) -> bool:
    if grid.shape[:2] != scene.shape[:2]:
        return False
    if grid.georeference is None or scene.georeference is None:
        return grid.georeference == scene.georeference or path.suffix.lower() == ".npy"
    theirs, ours = (np.array(one.transform[:6]) for one in (grid.georeference, scene.georeference))
    pixel = np.abs(ours[[0, 1, 3, 4]]).max()
    return bool(np.abs(theirs - ours).max() < pixel / 100)
