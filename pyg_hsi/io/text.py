"""Text files as editors and spreadsheets save them."""

from pathlib import Path


def read_text(path: Path, limit: int = -1) -> str:
    """Up to ``limit`` bytes as text: by their byte-order mark, or as UTF-8 or Windows-1252."""
    from bs4 import UnicodeDammit

    with path.open("rb") as file:
        encodings = ["utf-8", "windows-1252", "latin-1"]
        return UnicodeDammit(file.read(limit), user_encodings=encodings).unicode_markup or ""
