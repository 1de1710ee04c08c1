"""Read tables as people type them and as spreadsheets save them, and write ones that are safe."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np

from pyg_hsi.errors import InputError
from pyg_hsi.io.raster import reading
from pyg_hsi.io.text import check_size, read_text

TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
"""A spreadsheet's own formats are known only to be refused with the way out."""
MAX_TABLE_BYTES = 2**26
MAX_TABLE_ROWS = 1_000_000
_OF_WHAT = "(gps|decimal|map|utm|point|plot|site|coord|cent(er|re|roid))?"
_IN_WHAT = r"(dd|deg|wgs84|m|map|utm\d*[ns]?|coord|coordinate)?"
COORDINATES = {
    "longitude": f"{_OF_WHAT}(lon|long|lng|longitude){_IN_WHAT}",
    "latitude": f"{_OF_WHAT}(lat|latitude){_IN_WHAT}",
    "x": f"{_OF_WHAT}(x|east|easting){_IN_WHAT}|utme",
    "y": f"{_OF_WHAT}(y|north|northing){_IN_WHAT}|utmn",
    "row": "(pixel|image)?row(s|index|idx)?|line|(pixel|image|file)y|y(px|pixel)",
    "column": "(pixel|image)?col(umn)?(s|index|idx)?|(pixel|image|file)x|x(px|pixel)",
}
"""The roles of the columns that place a point."""
POINT_HEADINGS = "longitude,latitude,class or x,y,class or row,column,class"

_TITLE_ROWS = 50
# A line with more than spaces, separators and empty quotes. Spreadsheets save millions without.
_FILLED_LINE = re.compile(r'^(?:[^\S\n]|[,;|]|"")*+.+', re.MULTILINE)
_COMMENT = re.compile(r"```|#(?!([0-9a-fA-F]{3}){1,2}$)")  # but not a colour
# A spreadsheet that is set to semicolons or tabs starts a cell after each of those too.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20])')
# What keeps a spreadsheet from taking text for a formula or a number: '=text and ="007".
_PROTECTED = re.compile(r"'([\s\"]*[-=+@\uff0b\uff0d\uff1d\uff20].*)|=\"(.*)\"", re.DOTALL)
_MISSING = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"}
_NUMBER = re.compile(r"[-+]?(?=\.?\d)(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_PLAIN_DIGITS = str.maketrans("\u2212", "-", " '\u2019°")


@dataclass(frozen=True, eq=False)
class Table:
    """The rows under a table's headings, as :func:`read_table` gives them."""

    path: Path
    separator: str
    headings: list[str]
    roles: dict[str, list[int]]
    """The columns whose headings fit each role, for the roles that the table has."""
    lines: list[int]
    """Each row's line in the file, from 1."""
    rows: list[list[str]]

    def texts(self, column: str | int) -> list[str]:
        """The cells of a column, given by role, heading or position. Missing ones are empty."""
        if isinstance(column, str):
            places = self.roles.get(column) or [self.headings.index(column)]
            if len(places) > 1:
                both = " and ".join(repr(self.headings[place]) for place in places[:2])
                raise InputError(
                    f"{self.path} has two columns for the {column}, {both}. Remove or rename one."
                )
            column = places[0]
        return [_text(row[column]) if column < len(row) else "" for row in self.rows]

    def numbers(self, *columns: str) -> np.ndarray:
        """``[columns, rows]`` floats, NaN where missing. The columns share one decimal mark."""
        texts = (text for name in columns for text in self.texts(name))
        cells = [normalize("NFKC", text).translate(_PLAIN_DIGITS) for text in texts]
        readings = {mark: np.array([_number(cell, mark) for cell in cells]) for mark in ".,"}
        failures = {mark: np.flatnonzero(np.isinf(values)) for mark, values in readings.items()}
        mark = min(".,", key=lambda mark: len(failures[mark]))
        odd, problem = failures[mark], "is not a number. Write it like 1234.5"
        if not any(map(len, failures.values())):
            # 1.234 or 1,234. Semicolons come with decimal commas, and other separators with points.
            mark, other = ",." if self.separator == ";" else ".,"
            odd = np.flatnonzero([other in cell for cell in cells])
            problem = "may have decimals or thousands. Add a 0 after decimals, or remove the mark"
        if len(odd):
            column, row = divmod(odd[0], len(self.rows))
            raise InputError(
                f"In line {self.lines[row]} of {self.path}, the {columns[column]} "
                f"{self.texts(columns[column])[row]!r} {problem}."
            )
        return readings[mark].reshape(len(columns), len(self.rows))


def read_table(
    path: Path,
    roles: Mapping[str, str],
    example: str,
    max_bytes: int = MAX_TABLE_BYTES,
    max_rows: int = MAX_TABLE_ROWS,
) -> Table:
    """Read a table in any usual encoding and with any usual separator.

    Its headings are in the row that fits the most roles. Titles above them, blank rows, repeated
    headings and comments that start with ``#`` are skipped.

    Args:
        path: The file.
        roles: For each column that the caller knows, a regular expression for its
            :func:`heading_key`.
        example: A row of headings to show if the file has none.
        max_bytes: A larger file is refused.
        max_rows: A file with more rows that are not blank is refused.
    """
    with reading(path, "a table"):
        check_size(path, max_bytes, "a table")
        text = read_text(path)
        if text.startswith(("PK\3\4", "ÐÏ")):
            raise InputError(f"{path} is a spreadsheet's own format. Save it as CSV.")
        lines = dict(islice(_filled_lines(text), max_rows + 1))
        if len(lines) > max_rows:
            raise InputError(f"{path} is over the limit of {max_rows:,} rows. Split it.")
        separator, start, headings = _find_headings(lines, roles)
        table = Table(path, separator, headings, _roles(headings, roles), [], [])
        if not table.roles:
            raise InputError(
                f"{path} has no column headed {example.split(',')[0]!r}. Start it with a row "
                f"such as: {example}"
            )
        for line, cells in _rows(path, {n: lines[n] for n in lines if n > start}, separator):
            if any(cells[len(headings) :]):
                raise InputError(
                    f"Line {line} of {path} has more cells than there are headings. Put quotes "
                    f"around a cell that holds {separator!r}."
                )
            if any(cells) and cells != headings and not _COMMENT.match(cells[0]):
                table.lines.append(line)
                table.rows.append(cells)
    return table


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as CSV, with an apostrophe before any text that would be taken for a formula.

    Numbers stay numbers, and None is an empty cell. Write the result as UTF-8. If it is not plain
    ASCII it starts with a byte order mark, without which Excel would garble it.

    Example:
        >>> print(csv_text([["=1+1", -2.5, None, "a,b"]]), end="")
        '=1+1,-2.5,,"a,b"
    """
    out = io.StringIO(newline=None)
    csv.writer(out).writerows(
        [_FORMULA_START.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )
    text = out.getvalue()
    return text if text.isascii() else "\ufeff" + text


def heading_key(heading: str) -> str:
    """What is compared of a heading: its letters and digits, without a unit in brackets.

    Example:
        >>> heading_key("Centre_X (m)")
        'centrex'
    """
    return re.sub(r"[(\[].*|[\W_]", "", heading.casefold())


def _filled_lines(text: str) -> Iterator[tuple[int, str]]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    number, start = 1, 0
    for match in _FILLED_LINE.finditer(text):
        number += text.count("\n", start, start := match.start())
        yield number, match[0] + "\n"


def _find_headings(lines: dict[int, str], roles: Mapping[str, str]) -> tuple[str, int, list[str]]:
    """The separator, line number and cells of the first row that fits the most roles."""
    candidates = [
        (separator, number, [cell.strip() for cell in row])
        for number, line in islice(lines.items(), _TITLE_ROWS)
        for separator in ",;\t|"
        for row in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    return max(
        candidates,
        key=lambda one: (len(_roles(one[2], roles)), sum(map(bool, one[2]))),
        default=(",", 0, []),
    )


def _roles(headings: list[str], roles: Mapping[str, str]) -> dict[str, list[int]]:
    keys = list(map(heading_key, headings))
    places = {
        role: [place for place, key in enumerate(keys) if key and re.fullmatch(pattern, key)]
        for role, pattern in roles.items()
    }
    return {role: found for role, found in places.items() if found}


def _rows(path: Path, lines: dict[int, str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and cells."""
    numbers, place = list(lines), 0
    # A quote that is never closed takes in every later line, and so the empty one added here.
    reader = csv.reader([*lines.values(), "\n"], delimiter=separator, skipinitialspace=True)
    for row in reader:
        if row and reader.line_num > len(numbers):
            raise InputError(f"Line {numbers[place]} of {path} opens a quote that is never closed.")
        if row:
            yield numbers[place], [cell.strip() for cell in row]
        place = reader.line_num


def _text(cell: str) -> str:
    if protected := _PROTECTED.fullmatch(cell):
        return protected[1] or protected[2]
    return "" if cell in _MISSING else cell


def _number(text: str, mark: str) -> float:
    """The value of a text with this decimal mark: NaN if it is empty, infinite if it has none."""
    if not text:
        return np.nan
    text = text if mark == "." else text.translate(_SWAP_MARKS)
    return float(text.replace(",", "")) if _NUMBER.fullmatch(text) else np.inf
