"""Tell the files that this package wrote from all others, by a mark inside each."""

import re
import sqlite3
from contextlib import closing, suppress
from enum import StrEnum
from pathlib import Path

# A TIFF's tags may follow a 16-bit palette of 384 KiB, and a PDF's precede its index.
_HEAD_BYTES, _TAIL_BYTES = 2**19, 2**16


class Kind(StrEnum):
    """What an output holds."""

    PREDICTION = "predicted map"
    """Classes or clusters that a command mapped."""
    MAP = "map"
    """Codes that a program gave to ``write_map`` or ``open_map``."""
    LABELS = "label raster"
    """``Labels`` that a program gave to ``write_map``."""
    CONFIDENCE = "confidence map"
    POINTS = "set of points"
    NOVELTY = "novelty map"
    TABLE = "table of objects"
    SIDECAR = "sidecar"
    MODEL = "model"
    PICTURE = "picture"
    REPORT = "report"
    BENCHMARK = "benchmark result"


# Files that carry no mark, including those of version 0.1.0, but that only we begin in this way.
_VERSIONS = rb'\n  "versions": \{\s+"python": [^}]*\},\s+"models?": '
_SIGNATURES = (
    (Kind.MODEL, rb'.{8}\{"__metadata__":\{.*"(pyg_hsi":"\d|content":"\{\\"estimator)'),
    (Kind.REPORT, rb'\{\r?\n  "settings": .*' + _VERSIONS),
    (Kind.BENCHMARK, rb'\{\r?\n  "scene": .*' + _VERSIONS),
    (Kind.BENCHMARK, rb"(\xef\xbb\xbf)?Model,Split,Seeds,Test within \d+ of training %,"),
    (
        Kind.TABLE,
        rb"(\xef\xbb\xbf)?scene,object,pixels,class,confidence"
        rb'(,share_[^,\r\n]*+|,"share_([^"]|"")*+")++\r?\n',
    ),
    (Kind.SIDECAR, rb'<PAMDataset>.*<MDI key="PYG_HSI_CLASSES"'),
    (Kind.MAP, rb'(II|MM).*<Item name="PYG_HSI_CLASSES"'),
    (
        Kind.MAP,
        rb"ENVI\s+samples = \d+\s+lines = \d+\s+bands = 1\s+header offset = 0\s+"
        rb"file type = ENVI Classification\s+data type = \d+\s+interleave = bsq\s+byte order = 0\s+"
        rb"data ignore value = \d+\s+classes = \d+\s+class lookup = \{\r?\n \d+, \d+, \d+,\r?\n",
    ),
)


def mark(kind: Kind) -> str:
    """The text that a writer puts, uncompressed, in a tag or comment at either end of its file.

    Example:
        >>> mark(Kind.PICTURE)
        'Written by pyg_hsi as a picture.'
    """
    return f"Written by pyg_hsi as a {kind}."


def kind_of(path: Path) -> Kind | None:
    """What this package wrote at ``path``; None for any other file. For ENVI, give the header."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
            file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
            ends = head + file.read()
    except OSError:
        return None
    if head.startswith(b"SQLite format 3") and _has_more_layers(path):
        return None
    if found := re.search(rb"Written by pyg_hsi as a ([a-z ]+)\.", ends):
        return next((kind for kind in Kind if kind.encode() == found[1]), None)
    return next((kind for kind, start in _SIGNATURES if re.match(start, head, re.DOTALL)), None)


def _has_more_layers(path: Path) -> bool:
    """A GIS lets users save layers of their own into any GeoPackage."""
    uri = f"{path.absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as file:
        query = "SELECT count(*) FROM gpkg_contents WHERE table_name != 'layer_styles'"
        return file.execute(query).fetchone()[0] > 1
    return False
