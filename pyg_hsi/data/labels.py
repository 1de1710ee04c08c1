"""Class labels on a scene's grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pyg_hsi.data.classes import MAX_CODE, ClassTable, Colour, merge_classes
from pyg_hsi.errors import InputError


@dataclass(frozen=True, eq=False)
class Labels:
    """Each pixel's class, with the table that names the classes.

    ``np.asarray(labels)`` gives the codes, with ``classes.nodata`` where there is no label.

    Args:
        index: int16 ``[height, width]``: positions in ``classes``, and -1 where unlabelled.
        classes: The class table, which may have classes that no pixel has.
        polygons: For labels drawn as polygons, the number of each labelled pixel's polygon.
        without_background: They label whole images, whose plain background was left out. A
            model that is fitted to them leaves it out of its maps too.

    Example:
        >>> labels = Labels.from_codes([[0, 10], [10, 300]])
        >>> labels.index.tolist(), labels.classes.codes, labels.counts().tolist()
        ([[-1, 0], [0, 1]], (10, 300), [2, 1])
    """

    index: np.ndarray
    classes: ClassTable
    polygons: np.ndarray | None = None
    without_background: bool = False

    @classmethod
    def from_codes(
        cls,
        codes: ArrayLike,
        *,
        zero_is_class: bool = False,
        nodata: float | None = None,
        names: Mapping[int, str] | None = None,
        colours: Mapping[int, Colour] | None = None,
    ) -> Labels:
        """Make labels of an array of class codes.

        Args:
            codes: ``[height, width]`` whole numbers. Negative, NaN and masked ones are unlabelled.
            zero_is_class: Take 0 for a class, and not for "unlabelled".
            nodata: One more value that means "unlabelled".
            names: Class names by code.
            colours: Class colours by code.
        """
        values = np.asarray(codes)
        if values.ndim != 2 or values.dtype.kind not in "biuf":
            raise InputError(
                f"Labels must be a [height, width] array of class codes; got {values.dtype} "
                f"values of shape {values.shape}."
            )
        if np.ma.is_masked(codes):
            values = np.where(np.ma.getmask(codes), np.int8(-1), values)
        if values.dtype.kind == "f":
            values = np.fmax(values, -1)  # each NaN would be a run of its own
        # Labels come in runs of equal pixels, so only the first of each run is looked up.
        shape, flat = values.shape, values.ravel()
        starts = np.flatnonzero(np.r_[flat.size > 0, flat[1:] != flat[:-1]])
        values = flat[starts]
        labelled = values >= 0 if zero_is_class else values > 0
        if nodata is not None:
            labelled &= values != nodata
        found = np.unique(values[labelled])
        odd = found[(found > MAX_CODE) | (found != np.floor(found.astype(float)))]
        if len(odd):
            raise InputError(
                f"Class codes must be whole numbers up to {MAX_CODE:,}, but the labels hold "
                f"{odd[0]}. If they were resampled, do it again by nearest neighbour."
            )
        classes = ClassTable.from_codes(found, names, colours)
        index = np.full(values.shape, -1, np.int16)
        index[labelled] = np.searchsorted(found, values[labelled])
        return cls(index.repeat(np.diff(starts, append=flat.size)).reshape(shape), classes)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.classes.to_codes(self.index), dtype)

    def __repr__(self) -> str:
        return f"Labels({self.counts().sum():,} pixels of {len(self.classes)} classes)"

    @property
    def shape(self) -> tuple[int, ...]:
        """The height and width."""
        return self.index.shape

    @property
    def labelled(self) -> np.ndarray:
        """``[height, width]``, true where a pixel has a label."""
        return self.index >= 0

    def counts(self) -> np.ndarray:
        """Pixels per class, in the table's order."""
        return np.bincount(self.index[self.labelled], minlength=len(self.classes))

    def where(self, keep: np.ndarray) -> Labels:
        """Only the labels where ``keep``, ``[height, width]``, is true, with every class kept."""
        return replace(self, index=np.where(keep, self.index, np.int16(-1)))

    def with_classes(self, classes: ClassTable) -> Labels:
        """The same labels in terms of another table.

        Args:
            classes: Matched by :meth:`ClassTable.find`. Classes that it lacks become unlabelled.
        """
        if classes == self.classes:
            return self
        places = np.array([*classes.find(self.classes), -1], np.int16)
        return replace(self, index=places[self.index], classes=classes)

    def recode(self, codes: Sequence[int], classes: ClassTable) -> Labels:
        """The same labels under other codes.

        Args:
            codes: The new code of each class, in the table's order.
            classes: The new table. Codes that it lacks become unlabelled.
        """
        places = {code: place for place, code in enumerate(classes.codes)}
        lookup = np.array([*(places.get(code, -1) for code in codes), -1], np.int16)
        return replace(self, index=lookup[self.index], classes=classes)

    def regions(self) -> np.ndarray:
        """For each labelled pixel in reading order, its polygon or else its connected region."""
        if self.polygons is not None:
            return self.polygons[self.labelled]
        from skimage.measure import label

        return label(self.index, background=-1, connectivity=2)[self.labelled]


type LabelsLike = Labels | ArrayLike
"""One scene's labels: :class:`Labels`, or a ``[height, width]`` array of codes (0 for none)."""


def as_labels(labels: LabelsLike) -> Labels:
    """Accept a plain ``[height, width]`` array of codes wherever labels are expected."""
    return labels if isinstance(labels, Labels) else Labels.from_codes(labels)


def share_classes(labels: Sequence[LabelsLike]) -> list[Labels]:
    """Put several scenes' labels on one class table."""
    each = [as_labels(one) for one in labels]
    classes = merge_classes([one.classes for one in each])
    return [one.with_classes(classes) for one in each]


def without_classes(each: list[Labels], is_dropped: Sequence[bool]) -> list[Labels]:
    """Labels that share a table, without some of its classes."""
    if not any(is_dropped):
        return each
    table = each[0].classes
    kept = table.subset(code for code, drop in zip(table.codes, is_dropped) if not drop)
    return [one.recode(table.codes, kept) for one in each]


def overlay(layers: Sequence[Labels]) -> tuple[Labels, int]:
    """One scene's labels from several that share a table, and how many pixels they disagree on.

    Those pixels are unlabelled.
    """
    index = np.maximum.reduce([one.index for one in layers])
    disputed = np.logical_or.reduce([one.labelled & (one.index != index) for one in layers])
    index[disputed] = -1
    polygons = None
    if any(one.polygons is not None for one in layers):
        polygons = np.full(index.shape, -1, np.int32)
        for one in reversed(layers):
            polygons[one.labelled] = one.regions() + polygons.max() + 1
    return replace(layers[0], index=index, polygons=polygons), int(disputed.sum())
