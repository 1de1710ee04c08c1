"""The endings that a picture's file may have, known without importing Matplotlib."""

from pathlib import Path

from pyg_hsi.errors import InputError


def picture_format(path: str | Path) -> str:
    """The format that ``path`` asks for."""
    ending = Path(path).suffix.lower().lstrip(".")
    if ending not in ("png", "jpg", "jpeg", "pdf", "svg"):
        raise InputError(f"Cannot draw into {path}. End the name in .png, .jpg, .pdf or .svg.")
    return ending
