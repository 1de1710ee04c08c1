"""Count a map against labels, a window at a time, to score it."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from pyg_hsi.data.classes import MAX_CLASSES, ClassTable, merge_classes
from pyg_hsi.data.labels import Labels, LabelsLike, share_classes
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.scores import ClassScores, ClusterScores, Scores

logger = logging.getLogger(__name__)

_WINDOW_SIDE = 1024


class Tally:
    """Counts pairs of label and map code, a window at a time, for labels on one class table."""

    def __init__(self, classes: ClassTable) -> None:
        self.classes = classes
        self._columns: dict[float, np.ndarray] = defaultdict(lambda: np.zeros(len(classes), int))

    def add(self, index: np.ndarray, codes: np.ndarray) -> None:
        """Count one window of ``Labels.index`` against the same window of a map."""
        labelled = index >= 0
        found, column = np.unique(codes[labelled], return_inverse=True)
        if len(found) > MAX_CLASSES + 1:
            raise InputError(f"The map holds over {MAX_CLASSES:,} values; expected class codes.")
        rows = len(self.classes)
        counts = np.bincount(column * rows + index[labelled], minlength=len(found) * rows)
        for code, count in zip(found.tolist(), counts.reshape(len(found), rows)):
            self._columns[code if code >= 0 else -1] += count

    def scores(self, classes: ClassTable | None = None, clusters: bool = False) -> Scores:
        """Score what was counted. ``classes`` is the map's own table, if it has one."""
        nodata = classes.nodata if classes else 0 if clusters else self.classes.nodata
        columns = {code: n for code, n in self._columns.items() if code not in (nodata, -1)}
        unmapped = int(np.sum(list(self._columns.values())) - np.sum(list(columns.values())))
        if not columns:
            raise InputError("There is nothing to score: no label lies on a mapped pixel.")
        if any(code % 1 for code in columns):
            raise InputError("The map holds fractions; expected whole class codes.")
        if unmapped:
            logger.warning("%d labelled pixels are not scored: the map has no data.", unmapped)
        table = ClassTable.from_codes(map(int, columns))
        table = merge_classes([classes, table]) if classes else table
        empty = np.zeros(len(self.classes), int)
        counts = np.stack([columns.get(code, empty) for code in table.codes], axis=1)
        if clusters:
            return ClusterScores(self.classes, table, counts, unmapped)
        named, other = sorted([self.classes, table], key=_goes_by_codes)
        if classes and named.numbered_here and _goes_by_codes(other):
            logger.warning(
                "Classes known only by name are compared with bare codes, as numbered here: %s.",
                ", ".join(f"{code} {name}" for code, name in zip(named.codes, named.names)),
            )
        merged = merge_classes([named, other])
        confusion = np.zeros((len(merged), len(merged)), int)
        np.add.at(confusion, np.ix_(merged.find(self.classes), merged.find(table)), counts)
        return ClassScores(merged, merged, confusion, unmapped)


def evaluate(
    class_map: LabelsLike | Sequence[LabelsLike],
    labels: LabelsLike | Sequence[LabelsLike],
    *,
    clusters: bool | None = None,
    classes: ClassTable | None = None,
) -> Any:
    """Score a map on the labelled pixels at which it has data.

    Args:
        class_map: ``[height, width]`` codes with 0 for no data, ``Labels``, or a list of either.
        labels: The test labels, as ``Labels`` or codes, or a list of them.
        clusters: The map's codes are clusters, numbered from 1, to be matched to the classes. By
            default the map's class table says so, as a clusterer's does; a bare array has none.
        classes: The map's class table, where its codes may differ from those of ``labels``.

    Returns:
        :class:`ClassScores`, or with ``clusters`` :class:`ClusterScores`.

    Example:
        >>> evaluate(np.array([[1, 1, 2, 2, 2]]), np.array([[1, 1, 1, 2, 0]]))
        ClassScores(OA 75.00  AA 83.33  kappa 50.00  on 4 pixels)
    """
    maps, each = per_scene(class_map), share_classes(per_scene(labels))
    if len(maps) != len(each):
        raise InputError(f"Got {len(maps)} maps but labels for {len(each)}.")
    if all(isinstance(one, Labels) for one in maps):
        maps = share_classes(maps)
        classes = maps[0].classes
    if clusters is None:
        clusters = classes is not None and are_clusters(classes)
    tally = Tally(each[0].classes)
    for one, truth in zip(maps, each):
        codes = np.asarray(one)
        if codes.shape != truth.shape:
            raise InputError(
                f"The map has shape {codes.shape} but the labels have {truth.shape}. "
                "Give labels on the map's grid."
            )
        for window in map_windows(codes.shape):
            tally.add(truth.index[window], codes[window])
    return tally.scores(classes, clusters)


def are_clusters(classes: ClassTable) -> bool:
    """Whether a map's class table is a clusterer's."""
    return bool(classes) and all(re.fullmatch(r"Cluster \d+", name) for name in classes.names)


def map_windows(shape: tuple[int, ...]) -> list[Window]:
    """Cover a map with windows that bound the memory of counting it."""
    return Window.whole(shape).tiles(_WINDOW_SIDE, _WINDOW_SIDE)


def per_scene(value: Any) -> list[Any]:
    """A list of rasters, from that or from one raster, which may itself be a list of rows."""
    several = isinstance(value, list | tuple) and len(value) and len(np.shape(value[0])) == 2
    return list(value) if several else [value]


def _goes_by_codes(classes: ClassTable) -> bool:
    return classes.names == tuple(map(str, classes.codes))
