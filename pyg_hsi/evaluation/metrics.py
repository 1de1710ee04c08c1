"""Scores of a class map or a cluster map against labels."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from pyg_hsi.data.classes import MAX_CLASSES, ClassTable, merge_classes
from pyg_hsi.data.labels import Labels, share_classes
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.tables import Table, percent

logger = logging.getLogger(__name__)

_CHUNK_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Scores:
    """What the scores of classes and of clusters share. All are fractions, printed as percent."""

    HEADLINE: ClassVar[dict[str, str]]
    """The overall scores' attributes, and their printed names."""

    classes: ClassTable
    columns: ClassTable
    """The map's classes or clusters."""
    confusion: np.ndarray
    """Pixel counts, with a row for each of ``classes`` and a column for each of ``columns``."""
    unmapped: int
    """Labelled pixels at which the map has no data. They are not scored."""

    @property
    def pixels(self) -> int:
        return int(self.confusion.sum())

    @property
    def matches(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns of the cells of ``confusion`` that count as right."""
        raise NotImplementedError

    @property
    def producer_accuracy(self) -> np.ndarray:
        """Per class, the share of its labels that the map has right (recall); NaN with none."""
        return _ratio(self._by_class(self.confusion[self.matches]), self.confusion.sum(1))

    @property
    def user_accuracy(self) -> np.ndarray:
        """Per class, the share of pixels mapped as it that are right (precision); NaN with none."""
        mapped = self.confusion.sum(0)[self.matches[1]]
        return _ratio(self._by_class(self.confusion[self.matches]), self._by_class(mapped))

    def _by_class(self, matched: np.ndarray) -> np.ndarray:
        return np.bincount(self.matches[0], matched, len(self.classes))

    @property
    def _accuracy(self) -> float:
        return float(self.confusion[self.matches].sum() / self.pixels)

    def overall(self) -> dict[str, float]:
        """The overall scores by attribute name."""
        return {key: getattr(self, key) for key in self.HEADLINE}

    def per_class(self) -> list[dict[str, Any]]:
        """One record for each class."""
        keys = "code", "name", "pixels", "producer_accuracy", "user_accuracy"
        values = self.confusion.sum(1), self.producer_accuracy, self.user_accuracy
        rows = zip(self.classes.codes, self.classes.names, *(array.tolist() for array in values))
        return [dict(zip(keys, row)) for row in rows]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain Python values."""
        return self.overall() | {
            "pixels": self.pixels,
            "unmapped_pixels": self.unmapped,
            "per_class": self.per_class(),
            "confusion": self.confusion.tolist(),
            "confusion_columns": list(self.columns.codes),
        }

    @staticmethod
    def from_dict(content: dict[str, Any]) -> "Scores":
        """Take back :meth:`to_dict`, less the colours."""
        names = {row["code"]: row["name"] for row in content["per_class"]}
        classes = ClassTable.from_codes(names, names)
        counts = np.array(content["confusion"]), content["unmapped_pixels"]
        if "oa" in content:
            return ClassScores(classes, classes, *counts)
        return ClusterScores(classes, ClassTable.from_codes(content["confusion_columns"]), *counts)

    def printed(self) -> list[str]:
        """Each overall score as text, such as ``OA 75.00``."""
        return [f"{name} {percent(getattr(self, key))}" for key, name in self.HEADLINE.items()]

    def headline(self) -> str:
        """The overall scores on one line."""
        skipped = f" ({self.unmapped:,} more have no data in the map)" if self.unmapped else ""
        return f"{'  '.join(self.printed())}  on {self.pixels:,} pixels{skipped}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.headline()})"

    def table(self) -> Table:
        """The scores of each class."""
        rows = [
            [
                row["name"],
                f"{row['pixels']:,}",
                percent(row["producer_accuracy"]),
                percent(row["user_accuracy"]),
            ]
            for row in self.per_class()
        ]
        return Table(["Class", "Tested", "Producer's %", "User's %"], rows)

    def __str__(self) -> str:
        return f"{self.table()}\n\n{self.headline()}"


class ClassScores(Scores):
    """Accuracy of a class map. Rows and columns of ``confusion`` are the same classes."""

    HEADLINE: ClassVar[dict[str, str]] = {"oa": "OA", "aa": "AA", "kappa": "kappa"}

    @property
    def matches(self) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(self.classes)), np.arange(len(self.classes))

    @property
    def oa(self) -> float:
        """Overall accuracy."""
        return self._accuracy

    @property
    def aa(self) -> float:
        """Average accuracy over the classes that have labels."""
        return float(np.nanmean(self.producer_accuracy))

    @property
    def kappa(self) -> float:
        """Cohen's kappa; NaN if labels and map hold one and the same class."""
        shares = self.confusion / self.pixels
        chance = float(shares.sum(0) @ shares.sum(1))
        return (self.oa - chance) / (1 - chance) if chance < 1 else float("nan")


class ClusterScores(Scores):
    """Agreement of clusters with classes. Scores per class are those of the matched cluster."""

    HEADLINE: ClassVar[dict[str, str]] = {"acc": "ACC", "nmi": "NMI", "ari": "ARI"}

    @cached_property
    def matches(self) -> tuple[np.ndarray, np.ndarray]:
        from scipy.optimize import linear_sum_assignment

        return linear_sum_assignment(self.confusion, maximize=True)

    @property
    def acc(self) -> float:
        """Accuracy under the best one-to-one matching of clusters to classes (Hungarian)."""
        return self._accuracy

    @property
    def nmi(self) -> float:
        """Mutual information over the arithmetic mean of the two entropies."""
        apart = _entropy(self.confusion.sum(0)) + _entropy(self.confusion.sum(1))
        return max(0.0, 2 * (apart - _entropy(self.confusion)) / apart) if apart else 1.0

    @property
    def ari(self) -> float:
        """Adjusted Rand index."""
        counts = self.confusion, self.confusion.sum(0), self.confusion.sum(1), self.confusion.sum()
        both, in_map, in_labels, pairs = (int((n * (n - 1) // 2).sum()) for n in counts)
        best = (in_map + in_labels) * pairs - 2 * in_map * in_labels
        return 2 * (both * pairs - in_map * in_labels) / best if best else 1.0

    def table(self) -> Table:
        matched = [row["cluster"] or "-" for row in self.per_class()]
        return super().table().with_column("Cluster", matched)

    def per_class(self) -> list[dict[str, Any]]:
        cluster = {row: self.columns.codes[column] for row, column in zip(*self.matches)}
        return [one | {"cluster": cluster.get(row)} for row, one in enumerate(super().per_class())]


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
    class_map: Any, labels: Any, *, clusters: bool = False, classes: ClassTable | None = None
) -> Any:
    """Score a map on the labelled pixels at which it has data.

    Args:
        class_map: ``[height, width]`` codes with 0 for no data, ``Labels``, or a list of either.
        labels: The test labels, as ``Labels`` or codes, or a list of them.
        clusters: The map's codes are clusters, numbered from 1, to be matched to the classes.
        classes: The map's class table, where its codes may differ from those of ``labels``.

    Returns:
        :class:`ClassScores`, or with ``clusters`` :class:`ClusterScores`.

    Example:
        >>> evaluate(np.array([[1, 1, 2, 2, 2]]), np.array([[1, 1, 1, 2, 0]]))
        ClassScores(OA 75.00  AA 83.33  kappa 50.00  on 4 pixels)
    """
    maps, each = _scenes(class_map), share_classes(_scenes(labels))
    if len(maps) != len(each):
        raise InputError(f"Got {len(maps)} maps but labels for {len(each)}.")
    if all(isinstance(one, Labels) for one in maps):
        maps = share_classes(maps)
        classes = maps[0].classes
    tally = Tally(each[0].classes)
    for one, truth in zip(maps, each):
        codes = np.asarray(one)
        if codes.shape != truth.shape:
            raise InputError(
                f"The map has shape {codes.shape} but the labels have {truth.shape}. "
                "Give labels on the map's grid."
            )
        for window in Window.whole(codes.shape).tiles(_CHUNK_SIDE, _CHUNK_SIDE):
            tally.add(truth.index[window], codes[window])
    return tally.scores(classes, clusters)


def _scenes(value: Any) -> list[Any]:
    """A list of rasters, from that or from one raster, which may itself be a list of rows."""
    several = isinstance(value, list | tuple) and len(value) and len(np.shape(value[0])) == 2
    return list(value) if several else [value]


def _goes_by_codes(classes: ClassTable) -> bool:
    return classes.names == tuple(map(str, classes.codes))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))
