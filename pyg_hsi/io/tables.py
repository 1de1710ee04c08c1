"""Write tables for spreadsheets, in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable

# A spreadsheet that is set to semicolons or tabs starts a cell after each of those too.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20])')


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
