"""Scenes and maps as napari's layers, and the plugin's reader."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import pyg_hsi
from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.scene import Scene
from pyg_hsi.io.marks import Kind, kind_of

type LayerData = tuple[np.ndarray | list[np.ndarray], dict[str, object], str]
"""As napari's readers give it: the values, the layer's arguments and its type."""

_COARSEST_SIDE = 1024


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari's way to ask for a reader. Stacks of files are left to other plugins."""
    return _read if isinstance(path, str) else None


def _read(path: str) -> list[LayerData]:
    if kind_of(Path(path)) not in (Kind.LABELS, Kind.MAP, Kind.PREDICTION):
        return [scene_layer(pyg_hsi.read_scene(path))]
    class_map, _ = pyg_hsi.io.read_map(path)
    shift = int(0 in class_map.classes.codes)
    values = np.where(class_map.labelled, np.asarray(class_map).astype(np.int32) + shift, 0)
    return [(values, {"name": Path(path).stem, **legend(class_map.classes, shift)}, "labels")]


def scene_layer(scene: Scene) -> LayerData:
    """The false-colour composite, which carries its scene for the widget."""
    composite = pyg_hsi.plot.false_colour(scene, full_size=True)
    options = {"name": Path(scene.name).stem, "rgb": True, "metadata": {"scene": scene}}
    return pyramid(composite), options, "image"


def pyramid(image: np.ndarray) -> np.ndarray | list[np.ndarray]:
    """A small image itself; of a large one, ever coarser views, so that napari draws only a few."""
    levels = [image]
    while max(levels[-1].shape[:2]) > _COARSEST_SIDE:
        levels.append(levels[-1][::2, ::2])
    return levels if len(levels) > 1 else image


def legend(classes: ClassTable, shift: int) -> dict[str, object]:
    """The properties of a labels layer that colour and name its values, each a code + ``shift``."""
    values = [code + shift for code in classes.codes]
    colours = [f"#{bytes(rgb).hex()}" for rgb in classes.colours]
    return {
        "colormap": dict(zip([None, 0, *values], ["white", "transparent", *colours])),
        "features": {"index": [0, *values], "class": ["none", *classes.names]},
    }
