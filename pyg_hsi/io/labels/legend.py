"""The table of ``--classes``: the codes, names and colours that a user wants a map to have."""

import logging
import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pyg_hsi.data.classes import MAX_CLASSES, MAX_CODE, ClassTable, Colour, name_key
from pyg_hsi.data.labels import Labels
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import check_file
from pyg_hsi.io.tables import Table, read_table

logger = logging.getLogger(__name__)

MAX_LEGEND_BYTES = 2**24

_COLUMNS = {
    "code": "(class|pixel|grid)?(code|value)|classid",
    "id": "id|number",
    "name": "(class)?name",
    "class": "class|label|category",
    "colour": "(hex)?colou?r(code|hex)?|hex|rgb",
    "red": "r|red",
    "green": "g|green",
    "blue": "b|blue",
}


class LegendRow(NamedTuple):
    """What a row gives of a class."""

    code: int | None = None
    name: str = ""
    colour: Colour | None = None


@dataclass(frozen=True)
class LegendTable:
    """A user's table of classes. Without rows, it changes nothing."""

    rows: tuple[LegendRow, ...] = ()
    path: Path | None = None

    def restyle(self, classes: ClassTable) -> ClassTable:
        """The classes under their own codes, with this table's names and colours."""
        return _styled(classes, self._match(classes))

    def relabel(self, each: list[Labels]) -> list[Labels]:
        """Labels that share their classes, with this table's codes, names and colours."""
        if not self.rows:
            return each
        rows = self._match(each[0].classes)
        styled = _styled(each[0].classes, rows)
        taken = {row.code for row in self.rows}
        unused = (code for code in count(1) if code not in taken and code not in styled.codes)
        codes = [
            row.code if row.code is not None else next(unused) if code in taken else code
            for code, row in zip(styled.codes, rows)
        ]
        names = {new: n for new, old, n in zip(codes, styled.codes, styled.names) if n != str(old)}
        numbered_here = styled.numbered_here and any(row.code is None for row in rows)
        classes = ClassTable.from_codes(
            codes, names, dict(zip(codes, styled.colours)), numbered_here
        )
        return [one.recode(codes, classes) for one in each]

    def _match(self, classes: ClassTable) -> list[LegendRow]:
        """Each class's row: by name, by the colour that it was painted in, or else by code."""
        by_name = {f"#{bytes(row.colour).hex()}": row for row in self.rows if row.colour}
        by_name |= {name_key(row.name): row for row in reversed(self.rows) if row.name}
        by_code = {row.code: row for row in self.rows if row.code is not None}
        named = [
            None if name == str(code) else by_name.get(name_key(name))
            for code, name in zip(classes.codes, classes.names)
        ]
        # A named class is renamed by its code only if the table numbers the classes as we do.
        differs = any(row and row.code not in (None, c) for c, row in zip(classes.codes, named))
        is_foreign = classes.numbered_here and not by_code.keys() <= {0, *classes.codes}
        rows = [
            row or (by_code.get(code) if name == str(code) or not (differs or is_foreign) else None)
            for code, name, row in zip(classes.codes, classes.names, named)
        ]
        if self.rows and (missing := [name for name, row in zip(classes.names, rows) if not row]):
            logger.warning("%s has no row for the class %s.", self.path, ", ".join(missing[:20]))
        return [row or LegendRow() for row in rows]


NO_LEGEND = LegendTable()


def read_legend(source: str | Path | None) -> LegendTable:
    """Read a table with any of the columns ``code``, ``name`` and ``colour``."""
    if source is None:
        return NO_LEGEND
    check_file(path := Path(source).expanduser())
    table = read_table(path, _COLUMNS, "code,name,colour", MAX_LEGEND_BYTES, 2 * MAX_CLASSES)
    blank, roles = [""] * len(table.rows), dict(table.roles)
    # A column headed "class" may hold either.
    if "class" in roles:
        is_code = all(text.isdecimal() for text in table.texts("class") if text)
        roles.setdefault("code" if is_code else "name", roles["class"])
    if "id" in roles:
        roles.setdefault("code", roles["id"])
    table = replace(table, roles=roles)
    codes = table.numbers("code")[0].tolist() if "code" in roles else [math.nan] * len(blank)
    names = table.texts("name") if "name" in roles else blank
    rows = []
    for line, code, name, text in zip(table.lines, codes, names, _colour_texts(table) or blank):
        code, colour = None if math.isnan(code) else code, parse_colour(text)
        if text and colour is None:
            raise InputError(
                f"In line {line} of {path}, {text!r} is no colour. Write it like #1f6fd0, "
                "31 111 208 or steelblue."
            )
        if (code is None and not name) or (code and (code % 1 or not 0 < code <= MAX_CODE)):
            raise InputError(
                f"Line {line} of {path} needs a name, or a code that is a whole number from 0."
            )
        rows.append(LegendRow(None if code is None else int(code), " ".join(name.split()), colour))
    if not rows:
        raise InputError(f"{path} lists no classes. Add a row for each.")
    for code, uses in Counter(row.code for row in set(rows) if row.code is not None).items():
        if uses > 1:
            raise InputError(f"{path} has {uses} different rows for the code {code}. Keep one.")
    return LegendTable(tuple(rows), path)


def parse_colour(text: str) -> Colour | None:
    """A colour from its CSS name, its hexadecimal code or three levels; None if it is none."""
    from PIL import ImageColor

    if levels := re.fullmatch(r"\W*(\d+)[ ,;]+(\d+)[ ,;]+(\d+)([ ,;]+\d+)?\W*", text):
        text = "rgb({},{},{})".format(*levels.groups())
    text = re.sub(r"(?i)^(0x)?(?=[\da-f]{6}$)", "#", text.replace(" ", ""))
    try:
        red, green, blue = ImageColor.getrgb(text)[:3]
    except ValueError:
        return None
    return (red, green, blue) if max(red, green, blue) < 256 else None


def _colour_texts(table: Table) -> list[str] | None:
    if "colour" in table.roles:
        return table.texts("colour")
    if {"red", "green", "blue"} <= table.roles.keys():
        return [" ".join(one).strip() for one in zip(*map(table.texts, ("red", "green", "blue")))]
    return None


def _styled(classes: ClassTable, rows: list[LegendRow]) -> ClassTable:
    names = tuple(row.name or name for row, name in zip(rows, classes.names))
    colours = tuple(row.colour or colour for row, colour in zip(rows, classes.colours))
    return replace(classes, names=names, colours=colours)
