"""Checks on a plot's arguments, made without importing Matplotlib."""

from pathlib import Path

from pyg_hsi.data.labels import Labels, LabelsLike, as_labels
from pyg_hsi.data.scene import Scene, check_grid
from pyg_hsi.errors import InputError

FORMATS = "png", "jpg", "jpeg", "pdf", "svg"


def picture_format(path: str | Path) -> str:
    """The format that ``path`` asks for."""
    ending = Path(path).suffix.lower().lstrip(".")
    if ending not in FORMATS:
        raise InputError(f"Cannot draw into {path}. End the name in .png, .jpg, .pdf or .svg.")
    return ending


def labels_on(scene: Scene, labels: LabelsLike) -> Labels:
    """``Labels`` or codes as ``Labels``, if they are on the scene's grid."""
    labels = as_labels(labels)
    check_grid("labels", labels.shape, scene)
    return labels
