"""The text of an ENVI header.

GDAL drops a line of over 10,000 characters with every key after it, so we parse headers ourselves.
"""

import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import numpy as np

from pyg_hsi.errors import InputError
from pyg_hsi.io.raster import reading
from pyg_hsi.io.text import check_size, read_text

MAX_HEADER_BYTES = 2**22
_START = re.compile(r"\s*ENVI", re.IGNORECASE)


class Header(dict[str, str]):
    """Values without their braces, by lower-case key. An empty value counts as absent."""

    def __init__(self, path: Path, values: Mapping[str, str]) -> None:
        super().__init__(values)
        self.path = path

    def words(self, key: str) -> list[str]:
        return [" ".join(word.split()) for word in self[key].split(",")] if key in self else []

    def numbers(self, key: str, count: int | None = None) -> np.ndarray | None:
        """A list of numbers, which must have ``count`` entries if that is given."""
        if key not in self:
            return None
        try:
            values = np.array(self[key].replace(",", " ").split(), float)
        except ValueError as error:
            raise self.error(key, "numbers") from error
        if count not in (None, len(values)):
            raise self.error(key, f"{count} number{'s' * (count != 1)}, not {len(values)}")
        return values

    def number(self, key: str) -> float | None:
        values = self.numbers(key, 1)
        return None if values is None else float(values[0])

    def integer(self, key: str, least: int, default: int | None = None) -> int:
        """A whole number, which must be present unless it has a default."""
        value = self.number(key) if key in self else default
        if value is None:
            raise InputError(f"{self.path} does not give '{key}', which an ENVI header must.")
        if not float(value).is_integer() or value < least:
            raise self.error(key, f"a whole number of at least {least}")
        return int(value)

    def error(self, key: str, expected: str) -> InputError:
        shown = " ".join(self[key][:60].split()) + "..." * (len(self[key]) > 60)
        return InputError(f"{self.path} has '{key} = {shown}'; expected {expected}. Correct it.")


def is_envi_header(path: Path) -> bool:
    return bool(_START.match(_text(path)))


def is_esri_header(path: Path) -> bool:
    """Whether a ``.hdr`` is ESRI's, which has no equals signs and is left to GDAL."""
    return bool(re.search(r"(?im)^[ \t]*nrows[ \t]+\d", _text(path))) and not is_envi_header(path)


def read_header(path: Path) -> Header:
    """Parse a header file, saying what the file is if it is not one."""
    text = _text(path)
    if text.startswith(("#?RADIANCE", "#?RGBE")):
        raise InputError(f"{path} is a Radiance HDR picture, not the header of an ENVI cube.")
    if not _START.match(text):
        raise InputError(
            f"{path} is not an ENVI header, which is plain text that starts with "
            "the word ENVI. If it belongs to another format, give the data file instead."
        )
    check_size(path, MAX_HEADER_BYTES, "a header")
    return parse_header(text, path)


def parse_header(text: str, path: Path) -> Header:
    """Split a header's text into keys and values."""
    values = {}
    rows = (row.strip() for row in re.split(r"\r\n?|\n", text))
    joined = "\n".join(row for row in rows if row and not row.startswith(";"))
    lines = iter(joined.replace("=\n{", "={").split("\n"))
    for line in lines:
        key, _, value = line.partition("=")
        key, value = " ".join(key.lower().replace("_", " ").split()), value.strip()
        if value.startswith("{"):
            parts, depth = [], 0
            for part in chain([value], lines):
                parts.append(part)
                if (depth := depth + part.count("{") - part.count("}")) <= 0:
                    break
            else:
                raise InputError(f"In {path}, '{key}' has no closing brace. Add it.")
            value = "\n".join(parts)[1:].rpartition("}")[0]
        else:
            value = value.partition(";")[0]
        if value.strip():
            values[key] = value.strip()
    return Header(path, values)


def _text(path: Path) -> str:
    with reading(path, "an ENVI header"):
        return read_text(path, MAX_HEADER_BYTES)
