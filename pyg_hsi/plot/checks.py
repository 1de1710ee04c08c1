"""Checks on a plot's arguments, made without importing Matplotlib."""

from pathlib import Path
from typing import Any

from pyg_hsi.data.labels import Labels, as_labels
from pyg_hsi.data.scene import Scene, check_grid
from pyg_hsi.errors import InputError


def picture_format(path: str | Path) -> str:
    """The format that ``path`` asks for."""
    ending = Path(path).suffix.lower().lstrip(".")
    if ending not in ("png", "jpg", "jpeg", "pdf", "svg"):
        raise InputError(f"Cannot draw into {path}. End the name in .png, .jpg, .pdf or .svg.")
    return ending


def labels_on(scene: Scene, labels: Any) -> Labels:
    """``Labels`` or codes as ``Labels``, if they are on the scene's grid."""
    labels = as_labels(labels)
    check_grid("labels", labels.shape, scene)
    return labels
