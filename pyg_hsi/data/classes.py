"""The codes, names and colours of a set of classes."""

import colorsys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pyg_hsi.errors import InputError

MAX_CLASSES = 1000
MAX_CODE = 2**31 - 2

Colour = tuple[int, int, int]

_PALETTE = (
    "1f6fd0 f28c1b 2ca02c d81e2c 8e44ad f5e02a 19d3e0 f062c8 8a5220 a6e65a 123a73 ffc9a3 "
    "0b6e5f 7d0f3a c5b3f5 8c8c8c 7f8510 b5f5dc e8e8e8 ff8577 7fb8e6 4d3b2a c9a54b 5a1fe0"
)


@dataclass(frozen=True)
class ClassTable:
    """Each class's code in a map, name and colour, in order of code.

    ``numbered_here`` says that the source gave only names or colours, so that the codes mean
    nothing outside this table and its classes are matched to others by name.

    Example:
        >>> ClassTable.from_codes([10, 1], names={10: "Corn"}).names
        ('1', 'Corn')
    """

    codes: tuple[int, ...]
    names: tuple[str, ...]
    colours: tuple[Colour, ...]
    numbered_here: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    @classmethod
    def from_codes(
        cls,
        codes: Iterable[int],
        names: Mapping[int, str] | None = None,
        colours: Mapping[int, Colour] | None = None,
        numbered_here: bool = False,
    ) -> "ClassTable":
        """Build a table. Classes with no name go by their code, and get distinct colours."""
        ordered = sorted({int(code) for code in codes})
        if len(ordered) > MAX_CLASSES:
            raise InputError(
                f"Found {len(ordered):,} classes; the limit is {MAX_CLASSES:,}. "
                "Check that these are class labels, not measurements or object numbers."
            )
        names, colours = names or {}, colours or {}
        return cls(
            tuple(ordered),
            tuple(names.get(code) or str(code) for code in ordered),
            tuple(colours.get(code) or _colour(place) for place, code in enumerate(ordered)),
            numbered_here,
        )

    @property
    def nodata(self) -> int:
        """The map's value where there is no data: 0, or the type's largest if 0 is a class."""
        return int(np.iinfo(self.dtype).max) if 0 in self.codes else 0

    @property
    def dtype(self) -> np.dtype:
        """The smallest usual integer type that holds the codes and nodata."""
        largest = max(self.codes, default=0) + (0 in self.codes)
        return np.dtype(np.uint8 if largest < 2**8 else np.uint16 if largest < 2**16 else np.int32)

    def to_codes(self, index: np.ndarray) -> np.ndarray:
        """Turn positions in this table into codes, and -1 into nodata."""
        return np.array([*self.codes, self.nodata], self.dtype)[index]

    def find(self, other: "ClassTable") -> list[int]:
        """The position here of each of ``other``'s classes, or -1."""
        by_name = (self.numbered_here or other.numbered_here) and self._named and other._named
        ours, theirs = (self.names, other.names) if by_name else (self.codes, other.codes)
        place = {key: position for position, key in enumerate(ours)}
        return [place.get(key, -1) for key in theirs]

    @property
    def _named(self) -> bool:
        return self.names != tuple(map(str, self.codes))


def merge_classes(tables: Sequence[ClassTable]) -> ClassTable:
    """One table with every class of ``tables``. Earlier tables keep their codes."""
    merged = tables[0]
    for table in tables[1:]:
        names, colours = dict(zip(merged.codes, merged.names)), _chosen_colours(merged)
        their_colours = _chosen_colours(table)
        for place, code, name in zip(merged.find(table), table.codes, table.names):
            if place < 0:
                new = max(names) + 1 if code in names else code
                names[new] = name
                if code in their_colours:
                    colours[new] = their_colours[code]
        numbered_here = merged.numbered_here or table.numbered_here
        merged = ClassTable.from_codes(names, names, colours, numbered_here)
    return merged


def _chosen_colours(table: ClassTable) -> dict[int, Colour]:
    """The table's colours, unless they are the defaults, which would repeat across tables."""
    if table.colours == tuple(map(_colour, range(len(table)))):
        return {}
    return dict(zip(table.codes, table.colours))


def _colour(place: int) -> Colour:
    palette = _PALETTE.split()
    if place < len(palette):
        red, green, blue = bytes.fromhex(palette[place])
    else:
        hsv = place * 0.618034 % 1, 0.45 + 0.5 * (place * 0.414214 % 1), 1 - 0.2 * (place % 3)
        red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(*hsv))
    return red, green, blue
