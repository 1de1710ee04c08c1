"""Areas and accuracies, corrected for a map's errors by a sample of checked points."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyg_hsi.data.classes import ClassTable, name_key
from pyg_hsi.data.labels import LabelsLike, as_labels
from pyg_hsi.data.scene import Georeference
from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.areas import Areas
from pyg_hsi.evaluation.files import Json
from pyg_hsi.evaluation.tables import Table, percent

logger = logging.getLogger(__name__)

_Z_95 = 1.96


class Estimate(NamedTuple):
    """A value, or one for each class, with half the width of its 95% interval."""

    value: np.ndarray
    margin: np.ndarray

    def times(self, factor: float) -> Estimate:
        return Estimate(self.value * factor, self.margin * factor)

    def interval(self, most: float = 1) -> np.ndarray:
        """The lower and upper limits along the last axis, kept from 0 to ``most``."""
        return np.stack([self.value - self.margin, self.value + self.margin], -1).clip(0, most)


@dataclass(frozen=True, eq=False, repr=False)
class AreaEstimates:
    """The stratified estimates of Olofsson et al. (2014), from :func:`estimate_areas`.

    Each has a ``value`` and a ``margin``, which is 1.96 standard errors. Print it for a table.

    Example:
        >>> estimates = estimate_areas([[1] * 8 + [2] * 4], [[1, 1, 1, 2, 0, 0, 0, 0, 2, 2, 0, 0]])
        >>> estimates.shares.value.tolist(), estimates.shares.margin.round(2).tolist()
        ([0.5, 0.5], [0.33, 0.33])
    """

    mapped: Areas
    """The ``pixels`` and ``square_metres`` that the map gives to each of its ``classes``."""
    counts: np.ndarray
    """Points, with a row for each class on the map and a column for each class found there."""

    @property
    def shares(self) -> Estimate:
        """Each class's share of the mapped ground."""
        cells, variances = self._cells()
        return _estimate(cells.sum(0), variances.sum(0))

    @property
    def square_metres(self) -> Estimate:
        """Each class's area; NaN for a map without a CRS."""
        return self.shares.times(self.mapped.square_metres.sum())

    @property
    def largest_shares(self) -> np.ndarray:
        """Upper limits of ``shares`` that allow for ground of a class which no point fell on.

        A large map class adds nothing to a rare class's standard error if its points all miss it.
        These limits add up each map class's Wilson limit instead, as standard errors add.
        """
        weights, points, rates = self._strata()
        prior = _Z_95**2 / np.maximum(points, 1)
        spread = np.sqrt(prior * (rates * (1 - rates) + prior / 4))
        upper = (rates + prior / 2 + spread) / (1 + prior)
        return (self.shares.value + np.linalg.norm(weights * (upper - rates), axis=0)).clip(0, 1)

    @property
    def oa(self) -> Estimate:
        """The share of the ground that the map has right."""
        cells, variances = self._cells()
        return _estimate(cells.trace(), variances.trace())

    @property
    def user_accuracy(self) -> Estimate:
        """Of the ground mapped as each class, the share that is of it; NaN with none."""
        cells, variances = self._cells()
        mapped = np.where(cells.any(1), cells.sum(1), np.nan)
        return _estimate(cells.diagonal() / mapped, variances.diagonal() / mapped**2)

    @property
    def producer_accuracy(self) -> Estimate:
        """Of each class's ground, the share that is mapped as it; NaN with none."""
        cells, variances = self._cells()
        found = np.where(cells.any(0), cells.sum(0), np.nan)
        accuracy, own = cells.diagonal() / found, variances.diagonal()
        variance = (1 - accuracy) ** 2 * own + accuracy**2 * (variances.sum(0) - own)
        return _estimate(accuracy, variance / found**2)

    def _strata(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A row for each map class: its share of the ground, its points, and what they were."""
        weights = self.mapped.sizes / self.mapped.sizes.sum()
        points = self.counts.sum(1, keepdims=True)
        return weights[:, None], points, self.counts / np.maximum(points, 1)

    def _cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The error matrix in shares of the ground, and each cell's variance."""
        weights, points, rates = self._strata()
        return weights * rates, weights**2 * rates * (1 - rates) / np.maximum(points - 1, 1)

    def to_dict(self) -> Json:
        """Everything, with each estimate's 95% interval beside it."""
        per_class = self.mapped.per_class()
        columns = {
            "share": (self.shares, 1),
            "area_m2": (self.square_metres, np.inf),
            "user_accuracy": (self.user_accuracy, 1),
            "producer_accuracy": (self.producer_accuracy, 1),
        }
        for row, points, most in zip(per_class, self.counts.sum(1).tolist(), self.largest_shares):
            row.update(map_pixels=row.pop("pixels"), map_area_m2=row.pop("area_m2"), points=points)
            row.update(largest_share=most, largest_area_m2=most * self.mapped.square_metres.sum())
        for key, (estimate, most) in columns.items():
            for row, value, limits in zip(per_class, estimate.value, estimate.interval(most)):
                row.update({key: float(value), f"{key}_interval": limits.tolist()})
        return {
            "oa": float(self.oa.value),
            "oa_interval": self.oa.interval().tolist(),
            "points": int(self.counts.sum()),
            "per_class": per_class,
            "counts": self.counts.tolist(),
        }

    def table(self) -> Table:
        """Each class's area on the map and on the ground, and its accuracies."""
        unit, size = self.mapped.unit or ("pixels", 1)
        sizes = self.mapped.sizes / size
        digits = 0 if sizes.sum() >= 1e4 or unit == "pixels" else 2
        columns = {
            "Class": self.mapped.classes.names,
            "Points": [f"{count:,}" for count in self.counts.sum(1)],
            f"Mapped {unit}": [f"{one:,.{digits}f}" for one in sizes],
            f"Estimated {unit}": _with_margins(self.shares.times(sizes.sum()), digits),
            "At most": [f"{one:,.{digits}f}" for one in self.largest_shares * sizes.sum()],
            "Producer's %": _with_margins(self.producer_accuracy.times(100), 1),
            "User's %": _with_margins(self.user_accuracy.times(100), 1),
        }
        return Table(list(columns), list(zip(*columns.values())))

    def summary(self) -> list[str]:
        """The lines that are printed under the table."""
        oa = " ± ".join(percent(float(one)) for one in self.oa)
        return [
            "± gives a 95% interval. 'At most' allows for a rare class that the points missed.",
            f"OA {oa}  from {self.counts.sum():,} points",
        ]

    def __str__(self) -> str:
        return "\n".join([str(self.table()), "", *self.summary()])

    def __repr__(self) -> str:
        return f"AreaEstimates({self.summary()[-1]})"


def estimate_areas(
    class_map: LabelsLike, checked: LabelsLike, georeference: Georeference | None = None
) -> AreaEstimates:
    """Estimate each class's true area, and the map's accuracy, from checked points.

    Args:
        class_map: ``Labels`` from :func:`~pyg_hsi.io.read_map`, or codes with 0 for no data.
        checked: The true classes, as ``Labels`` or codes on the map's grid, of pixels that were
            drawn at random: from the whole map, or by :func:`stratified_sample` from its classes.
        georeference: The map's. Without one, areas are known only as shares and in pixels.

    Returns:
        The estimates, for the map's classes and then for any that only the points have.

    Example:
        >>> class_map = np.repeat([[1] * 75 + [2] * 25], 10, axis=0)
        >>> checked = np.zeros_like(class_map)
        >>> checked[:, 0], checked[:, -1] = [1] * 8 + [2] * 2, 2
        >>> estimates = estimate_areas(class_map, checked)
        >>> estimates, estimates.shares.value.round(2).tolist()
        (AreaEstimates(OA 85.00 ± 19.60  from 20 points), [0.6, 0.4])
    """
    class_map, checked = as_labels(class_map), as_labels(checked)
    if class_map.shape != checked.shape:
        raise InputError(
            f"The map has shape {class_map.shape} but the checked points have {checked.shape}. "
            "Give points on the map's grid."
        )
    on_map = checked.labelled & class_map.labelled
    if off_map := np.count_nonzero(checked.labelled & ~on_map):
        logger.warning("%d checked points are left out: the map has no data there.", off_map)
    classes, places = _match(class_map.classes, checked.classes)
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (class_map.index[on_map], places[checked.index[on_map]]), 1)
    mapped = Areas(classes)
    own = Areas.of(np.asarray(class_map), class_map.classes, georeference)
    mapped.pixels[: len(own.pixels)] = own.pixels
    mapped.square_metres[: len(own.pixels)] = own.square_metres
    if few := ", ".join(np.array(classes.names)[counts.sum(1) < np.minimum(mapped.pixels, 2)]):
        raise InputError(
            f"Fewer than two checked points lie where the map has class {few}, so its errors "
            "are unknown. Check the rest of the sample, or draw one that covers every class."
        )
    return AreaEstimates(mapped, counts)


def _match(classes: ClassTable, checked: ClassTable) -> tuple[ClassTable, np.ndarray]:
    """The map's classes followed by any others, and the position there of each checked class.

    Whoever checks a point may type the class's name or its code.
    """
    known = {str(code): place for place, code in enumerate(classes.codes)}
    known |= {name_key(name): place for place, name in enumerate(classes.names)}
    names, places = dict(zip(classes.codes, classes.names)), []
    for code, name in zip(checked.codes, checked.names):
        is_own_code = not checked.numbered_here and names.get(code) == str(code)
        if is_own_code and name_key(name) not in known:
            name = str(code)  # a raster names a code that the map leaves bare
        if name_key(name) not in known:
            known[name_key(name)] = len(names)
            names[max(names, default=0) + 1] = name
        places.append(known[name_key(name)])
    others = ", ".join(list(names.values())[len(classes) :])
    if places and min(places) >= len(classes):
        raise InputError(
            f"The points have the classes {others}, but the map has {', '.join(classes.names)}. "
            "Fill in the map's names or codes."
        )
    if others:
        logger.warning(
            "The map has no class %s, so those points count as its errors. Check the spelling.",
            others,
        )
    colours = dict(zip(classes.codes, classes.colours))
    return ClassTable.from_codes(names, names, colours), np.array(places, int)


def _estimate(value: np.ndarray, variance: np.ndarray) -> Estimate:
    return Estimate(value, _Z_95 * np.sqrt(np.maximum(variance, 0)))


def _with_margins(estimate: Estimate, digits: int) -> list[str]:
    return [
        "-" if np.isnan(value) else f"{value:,.{digits}f} ± {margin:,.{digits}f}"
        for value, margin in zip(*estimate)
    ]
