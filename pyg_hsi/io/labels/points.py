"""Points with all their fields, such as a sample that was checked in the field."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyg_hsi.data.scene import Scene
from pyg_hsi.io.formats.registry import check_file
from pyg_hsi.io.labels.features import Value
from pyg_hsi.io.labels.locate import Locator
from pyg_hsi.io.labels.names import LabelOptions
from pyg_hsi.io.labels.vectors import read_features


class Points(NamedTuple):
    """The pixel of each feature of a file, in its order: -1 if it is empty or outside the scene."""

    rows: np.ndarray
    columns: np.ndarray
    fields: dict[str, list[Value]]


def read_points(path: Path, scene: Scene) -> Points:
    """Place the points of a table or a vector file on a scene's grid."""
    check_file(path)
    features = read_features(path, LabelOptions())
    placed = Locator(features, is_one_scene=True).on(scene)
    inside, rows, columns = placed.pixels(np.arange(len(placed.parts)))
    pixels = np.full((2, len(features.is_empty)), -1)
    pixels[:, placed.owners[inside]] = rows, columns
    return Points(pixels[0], pixels[1], {name: features.values(name) for name in features.fields})
