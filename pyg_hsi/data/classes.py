"""The codes, names and colours of a set of classes, and how two such tables are matched."""

import colorsys
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from pyg_hsi.errors import InputError

MAX_CLASSES = 1000
MAX_CODE = 2**31 - 2

type Colour = tuple[int, int, int]

_PALETTE = (
    "1f6fd0 f28c1b 2ca02c d81e2c 8e44ad f5e02a 19d3e0 f062c8 8a5220 a6e65a 123a73 ffc9a3 "
    "0b6e5f 7d0f3a c5b3f5 8c8c8c 7f8510 b5f5dc e8e8e8 ff8577 7fb8e6 4d3b2a c9a54b 5a1fe0"
)


@dataclass(frozen=True)
class ClassTable:
    """The legend of a map or of labels: each class's code, name and colour, in order of code.

    Args:
        codes: The values that stand for the classes in a map.
        names: A class without a name has its code as text.
        colours: Red, green and blue, from 0 to 255.
        numbered_here: The codes are not the source's own, and mean nothing outside this table.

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
    ) -> ClassTable:
        """Build the table of some codes.

        Args:
            codes: In any order, and with repeats.
            names: By code. A class that has none goes by its code.
            colours: By code. A class that has none gets one from a palette.
            numbered_here: As for the constructor.
        """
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
        """Turn ``index``, an array of positions in this table, into codes, and -1 into nodata."""
        return np.array([*self.codes, self.nodata], self.dtype)[index]

    def subset(self, codes: Iterable[int]) -> ClassTable:
        """The table of only those classes that have these ``codes``."""
        names = dict(zip(self.codes, self.names))
        return ClassTable.from_codes(codes, names, _chosen_colours(self), self.numbered_here)

    def find(self, other: ClassTable) -> list[int]:
        """Match another table's classes to these: by name, or by code where one has no name.

        Args:
            other: The table to look up. Letter case and spacing in its names do not count.

        Returns:
            The position here of each of ``other``'s classes, or -1.

        Raises:
            InputError: It cannot be told whether a code means the same class in both.
        """
        _check_codes([self, other])
        ours, theirs = _given_names(self), _given_names(other)
        by_code = {code: place for place, code in enumerate(self.codes)}
        by_name = {name: by_code[code] for code, name in reversed(ours.items())}
        places = []
        for code in other.codes:
            name = theirs.get(code)
            if name is None or ours.get(code) == name:
                places.append(by_code.get(code, -1))
            else:
                places.append(by_name.get(name, -1 if code in ours else by_code.get(code, -1)))
        return places


def merge_classes(tables: Sequence[ClassTable]) -> ClassTable:
    """One table with every class of ``tables``. Earlier tables keep their codes."""
    merged, *others = tables = list(dict.fromkeys(tables))
    _check_codes(tables)
    numbered_here = _is_renumbered(tables) or any(table.numbered_here for table in tables)
    used = {code for table in tables for code in table.codes}
    unused = (code for code in count(1) if code not in used)
    for table in others:
        merged = replace(merged, numbered_here=numbered_here)
        names, colours = dict(zip(merged.codes, merged.names)), _chosen_colours(merged)
        their_colours = _chosen_colours(table)
        for place, code, name in zip(merged.find(table), table.codes, table.names):
            if place < 0 or merged.names[place] == str(merged.codes[place]) == str(code):
                new = next(unused) if place < 0 and code in names else code
                names[new] = name
                if code in their_colours:
                    colours[new] = their_colours[code]
        merged = ClassTable.from_codes(names, names, colours, numbered_here)
    return merged


def name_key(name: str) -> str:
    """What is compared of a class name: not its letter case, its spacing or a final full stop."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s\0\u200b\ufeff]|(?<=\w)\.\s*$", "", plain)


def has_names(table: ClassTable) -> bool:
    """Whether any class is known by more than its code."""
    return bool(_given_names(table))


def _given_names(table: ClassTable) -> dict[int, str]:
    """The :func:`name_key` of each class that has a name, by code."""
    names = {code: name_key(name) for code, name in zip(table.codes, table.names)}
    given = {code: name for code, name in names.items() if name != str(code)}
    # Among texts that were numbered here, "1" is a name even if it was given the code 1.
    return names if given and table.numbered_here else given


def _is_renumbered(tables: Sequence[ClassTable]) -> bool:
    """Whether some name has different codes in two of the tables."""
    seen: dict[str, int] = {}
    for table in tables:
        names = _given_names(table)
        if any(names.get(seen[name]) != name for name in seen.keys() & names.values()):
            return True
        seen |= {name: code for code, name in names.items()}
    return False


def _check_codes(tables: Sequence[ClassTable]) -> None:
    """Refuse a code that may or may not stand for one class.

    Two names for a code are two classes if the tables are known to be numbered apart; otherwise
    they may be two spellings. A code without a name says nothing if they are numbered apart.
    """
    names: dict[int, dict[str, str]] = defaultdict(dict)
    unnamed: set[int] = set()
    for table in tables:
        unnamed |= set(table.codes) - set(_given_names(table))
        for code, name in zip(table.codes, table.names):
            names[code].setdefault(name_key(name), name)
    is_renumbered = _is_renumbered(tables)
    is_apart = is_renumbered or any(table.numbered_here for table in tables)
    for code, found in names.items():
        is_clear = (len(found) == 2 and not is_renumbered) if code in unnamed else is_apart
        if len(found) > 1 and not is_clear:
            shown = ["unnamed" if name == str(code) else repr(name) for name in found.values()]
            raise InputError(
                f"Code {code} is {shown[0]} in one set of classes but {shown[1]} in another, which "
                "may or may not be the same class. Give each class one name in all labels and "
                "maps, and different classes different codes."
            )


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
