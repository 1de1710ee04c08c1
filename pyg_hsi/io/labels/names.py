"""Make classes of what users typed, and apply their choices about classes."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pyg_hsi.data.classes import MAX_CODE, ClassTable, Colour, name_key
from pyg_hsi.data.labels import Labels, without_classes
from pyg_hsi.errors import InputError
from pyg_hsi.io.labels.legend import NO_LEGEND, LegendTable

logger = logging.getLogger(__name__)

_CODE = re.compile(r"([-+]?\d{1,10})([.,]0{0,2}|\.0+)?")

type Ignore = int | str | Collection[int | str] | None
"""Codes or names that mean "unlabelled"."""


class NotFilledInError(InputError):
    """A file has features, but none of them has a class yet."""


@dataclass(frozen=True)
class LabelOptions:
    """How to read labels: the arguments of :func:`pyg_hsi.read_labels`."""

    field: str | None = None
    key: str | None = None
    zero_is_class: bool = False
    ignore: Ignore = None
    legend: LegendTable = NO_LEGEND
    is_one_of_several: bool = False
    """Whether ``field`` may be meant for another source of labels."""

    @property
    def ignored(self) -> set[str]:
        """The :func:`name_key` of each code and name in ``ignore``."""
        given = [] if self.ignore is None else self.ignore
        each = given if isinstance(given, Collection) and not isinstance(given, str) else [given]
        texts = [str(one) for one in each]
        return {name_key(part) for one in texts for part in _split_codes(one)}

    @property
    def keeps_every_code(self) -> bool:
        """Whether a code such as 255 is a class unless ``ignore`` has it."""
        return self.ignore is not None and (not self.ignored or "none" in self.ignored)

    @property
    def ignored_codes(self) -> list[int]:
        return [int(code[1]) for one in self.ignored if (code := _CODE.fullmatch(one))]


def classes_of(
    path: Path,
    values: Sequence[str | float | None],
    zero_is_class: bool,
    colours: Mapping[str, Colour | None] | None = None,
) -> tuple[np.ndarray, ClassTable]:
    """Each value's position in the table of the values' classes, or -1, and that table.

    Whole numbers are codes. Texts are numbered in the order of ``colours``, or else sorted.
    """
    counts = Counter(value for value in values if value is not None)
    colours = colours or {}
    numbers = {value: _number(value) for value in counts}
    if None not in numbers.values():
        for value, number in numbers.items():
            if not float(number or 0).is_integer() or (number or 0) > MAX_CODE:
                raise InputError(
                    f"A class in {path} is {value}, but codes are whole numbers up to "
                    f"{MAX_CODE:,}. Choose another --field."
                )
        lowest = 0 if zero_is_class else 1
        codes = {v: int(n) for v, n in numbers.items() if n is not None and n >= lowest}
        names = {}
        if not zero_is_class and 0 in numbers.values():
            logger.warning("0 is unlabelled in %s. If it is a class, give --zero-is-class.", path)
    else:
        spelling = _usual_spellings(path, Counter(str(value) for value in counts.elements()))
        order = [spelling[name] for name in colours if name in spelling]
        names = dict(enumerate(dict.fromkeys([*order, *sorted(spelling.values())]), 1))
        code_of = {name: code for code, name in names.items()}
        codes = {value: code_of[spelling[str(value)]] for value in counts}
    palette = {code: colour for one, code in codes.items() if (colour := colours.get(str(one)))}
    try:
        classes = ClassTable.from_codes(codes.values(), names, palette, bool(names))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    places = {value: classes.codes.index(code) for value, code in codes.items()} | {None: -1}
    return np.array([places.get(value, -1) for value in values], np.int16), classes


def apply_options(each: list[Labels], options: LabelOptions, source: str) -> list[Labels]:
    """Leave out ignored classes, apply the legend, and join spellings of a name, on one table."""
    table, ignored = each[0].classes, options.ignored
    is_ignored = [name_key(name) in ignored for name in table.names]
    for place, code in enumerate(table.codes):
        if str(code) in ignored and not table.numbered_here:
            is_ignored[place] = True
        elif str(code) in ignored and not is_ignored[place]:
            message = "%s has names and no codes. To ignore %s, give its name."
            logger.warning(message, source, table.names[place])
    for name in sorted(ignored - {"none", *map(name_key, table.names)}):
        if not _CODE.fullmatch(name):
            logger.warning("%s has no class %r to ignore.", source, name)
    each = options.legend.relabel(without_classes(each, is_ignored))
    table, first = each[0].classes, dict[str, tuple[int, str]]()
    codes = []
    for code, name in zip(table.codes, table.names):
        other, spelling = first.setdefault(name_key(name), (code, name))
        # A legend that repeats a name exactly, such as "Other", means to keep its codes apart.
        codes.append(code if name == spelling else other)
        if name != spelling:
            logger.info("In %s, %r and %r are one class.", source, spelling, name)
    if tuple(codes) == table.codes:
        return each
    return [one.recode(codes, table.subset(codes)) for one in each]


def _split_codes(text: str) -> list[str]:
    """The codes of a text such as "254,255". Any other text, which may be a name, stays whole."""
    parts = [part.strip() for part in text.split(",")]
    return parts if all(map(_CODE.fullmatch, parts)) else [text]


def _number(value: str | float) -> float | None:
    if isinstance(value, str):
        return int(code[1]) if (code := _CODE.fullmatch(value)) else None
    return value


def _usual_spellings(path: Path, counts: Counter[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case and spacing."""
    alike = defaultdict(list)
    for name in counts:
        alike[name_key(name)].append(name)
    usual: dict[str, str] = {}
    for names in alike.values():
        chosen = " ".join(max(names, key=lambda name: (counts[name], name.islower())).split())
        usual |= dict.fromkeys(names, chosen)
        if len(names) > 1:
            logger.info("In %s, %s are one class.", path, " and ".join(map(repr, names)))
    return usual
