"""Scores of a class map or a cluster map against labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.evaluation.files import Json
from pyg_hsi.evaluation.tables import Table, percent


@dataclass(frozen=True, eq=False)
class Scores:
    """What the scores of classes and of clusters share. All are fractions, printed as percent."""

    HEADLINE: ClassVar[dict[str, str]]
    """The overall scores' attributes, and their printed names."""

    classes: ClassTable
    """The classes of the labels."""
    columns: ClassTable
    """The map's classes or clusters."""
    confusion: np.ndarray
    """Pixel counts, with a row for each of ``classes`` and a column for each of ``columns``."""
    unmapped: int
    """Labelled pixels at which the map has no data. They are not scored."""
    counted: str = "pixels"
    """What ``confusion`` counts: pixels or objects."""
    by_object: Scores | None = None
    """Where objects were given, the scores that count each one once."""

    @property
    def pixels(self) -> int:
        """How many pixels are scored."""
        return int(self.confusion.sum())

    @property
    def matches(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns of the cells of ``confusion`` that count as right."""
        raise NotImplementedError

    @property
    def producer_accuracy(self) -> np.ndarray:
        """Per class, the share of its labels that the map has right (recall); NaN with none."""
        return self._right_over(self.confusion.sum(1))

    @property
    def user_accuracy(self) -> np.ndarray:
        """Per class, the share of pixels mapped as it that are right (precision); NaN with none."""
        rows, columns = self.matches
        mapped = np.bincount(rows, self.confusion.sum(0)[columns], len(self.classes))
        return self._right_over(mapped)

    def _right_over(self, totals: np.ndarray) -> np.ndarray:
        right = np.bincount(self.matches[0], self.confusion[self.matches], len(self.classes))
        return right / np.where(totals > 0, totals, np.nan)

    @property
    def _accuracy(self) -> float:
        return float(self.confusion[self.matches].sum() / self.pixels)

    def overall(self) -> dict[str, float]:
        """The overall scores by attribute name."""
        return {key: getattr(self, key) for key in self.HEADLINE}

    def per_class(self) -> list[Json]:
        """One record for each class."""
        keys = "code", "name", self.counted, "producer_accuracy", "user_accuracy"
        values = self.confusion.sum(1), self.producer_accuracy, self.user_accuracy
        rows = zip(self.classes.codes, self.classes.names, *(array.tolist() for array in values))
        return [dict(zip(keys, row)) for row in rows]

    def to_dict(self) -> Json:
        """Everything, as plain Python values."""
        by_object = {"by_object": self.by_object.to_dict()} if self.by_object else {}
        return {
            **self.overall(),
            self.counted: self.pixels,
            "unmapped_pixels": self.unmapped,
            "per_class": self.per_class(),
            "confusion": self.confusion.tolist(),
            "confusion_columns": list(self.columns.codes),
            **by_object,
        }

    @staticmethod
    def from_dict(content: Json) -> Scores:
        """The scores that gave ``content`` from :meth:`to_dict`, less the classes' colours."""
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
        return f"{'  '.join(self.printed())}  on {self.pixels:,} {self.counted}{skipped}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.headline()})"

    def table(self) -> Table:
        """The scores of each class."""
        tested = [f"{count:,}" for count in self.confusion.sum(1)]
        accuracies = map(percent, self.producer_accuracy), map(percent, self.user_accuracy)
        rows = list(zip(self.classes.names, tested, *accuracies))
        return Table(["Class", "Tested", "Producer's %", "User's %"], rows)

    def summary(self) -> list[str]:
        """The lines that are printed under the table. The last is the headline."""
        return [*(self.by_object.summary() if self.by_object else []), self.headline()]

    def __str__(self) -> str:
        return "\n".join([str(self.table()), "", *self.summary()])


@dataclass(frozen=True, eq=False, repr=False)
class ClassScores(Scores):
    """Accuracy of a class map, from :func:`evaluate`. Scores are fractions, printed as percent.

    Rows and columns of ``confusion`` are the same classes.

    Example:
        >>> from pyg_hsi import evaluate
        >>> scores = evaluate([[1, 1, 2, 2]], [[1, 1, 1, 2]])
        >>> scores.oa, scores.user_accuracy.tolist()
        (0.75, [1.0, 0.5])
    """

    HEADLINE: ClassVar[dict[str, str]] = {"oa": "OA", "aa": "AA", "kappa": "kappa"}

    oa_interval: tuple[float, float] | None = None
    """From a command or :func:`cross_validate`, a 95% interval for ``oa``."""
    interval_units: tuple[int, str] | None = None
    """How many units the interval resampled, and whether scenes, objects or regions."""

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

    def to_dict(self) -> Json:
        if not (self.oa_interval and self.interval_units):
            return super().to_dict()
        units = dict(zip(("count", "kind"), self.interval_units))
        return super().to_dict() | {"oa_interval": list(self.oa_interval), "interval_units": units}

    def summary(self) -> list[str]:
        *lines, headline = super().summary()
        if self.oa_interval and self.interval_units:
            (low, high), (count, kind) = map(percent, self.oa_interval), self.interval_units
            lines.append(
                f"95% interval of the OA on {self.counted}: {low} to {high}, "
                f"from resampling {count:,} {kind}"
            )
        return [*lines, headline]


class ClusterScores(Scores):
    """Agreement of clusters with classes. Scores per class are those of the matched cluster.

    Example:
        >>> from pyg_hsi import evaluate
        >>> evaluate([[2, 2, 1, 1]], [[1, 1, 2, 2]], clusters=True)
        ClusterScores(ACC 100.00  NMI 100.00  ARI 100.00  on 4 pixels)
    """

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

    def per_class(self) -> list[Json]:
        cluster = {row: self.columns.codes[column] for row, column in zip(*self.matches)}
        return [one | {"cluster": cluster.get(row)} for row, one in enumerate(super().per_class())]


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))
