"""One named array of a file, as every container describes it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from pyg_hsi.data.coordinates import Attributes
from pyg_hsi.data.cube import Cube


@dataclass(frozen=True, eq=False)
class Variable:
    """One array of a file, not yet read."""

    name: str
    shape: tuple[int, ...]
    """As the program that wrote it shows it."""
    open: Callable[[], Cube]
    """Gives the stored array, or a reader that is sliced like it."""
    is_reversed: bool = False
    """Whether the stored array has its axes in the opposite order, as MATLAB's and Fortran's do."""
    dimensions: Sequence[str] = ()
    attributes: Attributes = field(default_factory=dict)
    """By lower-case name."""
    inherited: Attributes = field(default_factory=dict)
    """The attributes of the groups that it lies in, and of the file."""
    is_numeric: bool = True
    files: Sequence[Path] = ()
    """Other files that hold its values."""
    usual_band_axis: int | None = None
    """Where the format's custom puts the bands, if nothing shows otherwise."""

    @property
    def leaf(self) -> str:
        return re.split("[/.]", self.name)[-1]

    def axes(self, count: int) -> list[int]:
        """Its axes, less those of length 1 while there are more than ``count``."""
        axes = list(range(len(self.shape)))
        for axis in [axis for axis in axes if self.shape[axis] == 1]:
            if len(axes) > count:
                axes.remove(axis)
        return axes

    def names(self, axes: Sequence[int]) -> list[str]:
        """The dimension names of some axes, which are empty where the file gives none."""
        is_named = len(self.dimensions) == len(self.shape)
        return [self.dimensions[axis] if is_named else "" for axis in axes]

    def stored_axes(self, axes: Sequence[int]) -> list[int]:
        return [len(self.shape) - 1 - axis if self.is_reversed else axis for axis in axes]

    def values(self) -> np.ndarray:
        stored = self.open()
        values = np.asarray(stored[(slice(None),) * len(stored.shape)])
        return values.T if self.is_reversed else values

    def text(self) -> str:
        return str(_plain(self.values()))


def plain_attributes(attributes: Attributes) -> Attributes:
    """Attributes by lower-case name, with text as ``str`` and lone values out of their arrays."""
    return {key.lower(): _plain(value) for key, value in attributes.items()}


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.ravel()[0]
    elif isinstance(value, np.ndarray) and value.dtype.kind in "OSU":
        return list(map(_plain, value.ravel()))
    return value.decode(errors="replace") if isinstance(value, bytes) else value
