"""One table of text, in the forms that terminals, papers and spreadsheets take."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from pyg_hsi.io.tables import csv_text
from pyg_hsi.strings import one_line

_LATEX = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},  # after \\ these would be read as its options
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


class Table(NamedTuple):
    r"""A header and rows. Whatever the cells hold stays text in every form.

    Example:
        >>> print(Table(["Class", "Pixels"], [["Corn", "1,428"], ["Oats", "20"]]))
        Class  Pixels
        Corn    1,428
        Oats       20
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def with_column(self, heading: str, cells: Sequence[object]) -> Table:
        return Table([*self.header, heading], [[*row, cell] for row, cell in zip(self.rows, cells)])

    def _lines(self) -> list[list[str]]:
        return [[one_line(cell) for cell in row] for row in (self.header, *self.rows)]

    def __str__(self) -> str:
        lines = self._lines()
        first, *others = (max(map(len, column)) for column in zip(*lines))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip()
            for name, *cells in lines
        )

    def markdown(self) -> str:
        lines = [[escape_markdown(cell) for cell in line] for line in self._lines()]
        lines.insert(1, [":--", *["--:"] * (len(self.header) - 1)])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def latex(self) -> str:
        """A ``tabular`` that needs no package."""
        header, *rows = (" & ".join(map(escape_latex, line)) + r" \\" for line in self._lines())
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}"
        return "\n".join(
            [begin, r"\hline", header, r"\hline", *rows, r"\hline", "\\end{tabular}\n"]
        )

    def csv(self) -> str:
        """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
        return csv_text(
            [one_line(cell) if isinstance(cell, str) else cell for cell in row]
            for row in (self.header, *self.rows)
        )


def percent(fraction: float | None) -> str:
    """A fraction as a percentage with two decimals, or a dash where it is undefined."""
    return "-" if fraction is None or math.isnan(fraction) else f"{100 * fraction:.2f}"


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", one_line(text))


def escape_latex(text: str) -> str:
    return one_line(text).translate(str.maketrans(_LATEX))
