"""Text files as editors and spreadsheets save them."""

from pathlib import Path
from xml.etree import ElementTree

from pyg_hsi.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def read_text(path: Path, limit: int = -1) -> str:
    """Up to ``limit`` bytes as text: by their byte-order mark, or as UTF-8 or Windows-1252."""
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        data = file.read(limit)
    # With its statistics off, the library takes the first encoding that decodes without error.
    # With them on, it takes a short UTF-8 file with a degree sign for Windows-1252.
    matches = from_bytes(
        data, 1, chunk_size=1, threshold=1e9, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    return str(matches.best())


def check_size(path: Path, limit: int, kind: str) -> None:
    """Refuse a file of over ``limit`` bytes, before it is read whole."""
    if path.stat().st_size > limit:
        raise InputError(f"{path} is over the limit of {limit:,} bytes for {kind}. Split it.")


def refuse_entities(path: Path, xml: str) -> None:
    if "<!ENTITY" in xml:
        raise InputError(f"{path} defines XML entities, which are not read. Save it without them.")


def read_xml(path: Path, limit: int) -> ElementTree.Element:
    """The root of an XML file of up to ``limit`` bytes. Entities are refused, never expanded."""
    check_size(path, limit, "XML")
    # Given text, the parser ignores the declared encoding, so it sees just what is searched here.
    text = read_text(path).lstrip()
    refuse_entities(path, text)
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"Cannot read {path} as XML: {error}. Check that it is whole.") from error
