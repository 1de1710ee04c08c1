"""Open napari on a scene, and wait until its window is closed."""

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pyg_hsi.data.classes import name_key
from pyg_hsi.data.labels import Labels
from pyg_hsi.datasets.labelling import as_sources
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.registry import DEFAULT_MODEL
from pyg_hsi.evaluation.experiments.recipes import Recipe
from pyg_hsi.io.labels.legend import LegendTable
from pyg_hsi.io.maps.rasters import map_output
from pyg_hsi.io.marks import Kind, kind_of
from pyg_hsi.io.outputs import check_outputs
from pyg_hsi.viewer.painting import Painting
from pyg_hsi.workflows.source import Source

if TYPE_CHECKING:
    from pyg_hsi.estimators.base import Classifier


def label(
    source: Source,
    output: str | Path,
    model: "str | type | Classifier" = DEFAULT_MODEL,
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
) -> Labels:
    """Do what ``pyg-hsi label`` does: open a scene's file in napari, to paint its labels.

    Args:
        source: One scene, with any labels to start from.
        output: The labels' file. If it holds earlier labels of this scene, the work continues.
        model, settings, seed, device: The classifier that draws the map, as for
            :func:`pyg_hsi.workflows.classify`.
        overwrite: Replace a file that is not earlier labels of this scene. Never an input.

    Returns:
        The labels as they are when the window is closed.

    Example:
        >>> labels = label(Source("indian_pines"), "labels.tif")  # doctest: +SKIP
    """
    from pyg_hsi.estimators.base import Classifier

    _check_napari()
    recipe = Recipe.of(model).changed(settings or {})
    if recipe.clusters or not isinstance(built := recipe.build(seed, device), Classifier):
        raise InputError(f"{recipe.name} is no classifier of scenes. Choose another --model.")
    return paint(open_painting(source, Path(output).expanduser(), overwrite), built)


def paint(painting: Painting, model: "Classifier | None" = None) -> Labels:
    """Open napari on a painting, and wait until the window is closed. A notebook does not wait.

    Args:
        painting: The scene, its labels and their file.
        model: The classifier that draws the map. By default, the default one.

    Returns:
        The labels as they are then.

    Example:
        >>> cube = np.random.default_rng(0).random((40, 60, 20))  # doctest: +SKIP
        >>> labels = paint(Painting(cube, "labels.tif"))  # doctest: +SKIP
    """
    _check_napari()
    import napari

    from pyg_hsi.viewer.qt.widget import open_window

    widget = open_window(painting, model)
    try:
        napari.run()
    except BaseException:
        widget.stop()
        raise
    return painting.save()


def open_painting(source: Source, output: Path, overwrite: bool) -> Painting:
    """Check the output, and only then read the scene and the labels to start from."""
    if source.several:
        raise InputError(f"{source.scene} is several scenes. Label one at a time.")
    if kind_of(output) == Kind.LABELS:  # it is continued, even if it is named as an input
        others = [
            one for one in as_sources(source.labels) if Path(one).resolve() != output.resolve()
        ]
        source = replace(source, labels=others or None)
    inputs = source.files()
    check_outputs([map_output(output, Kind.LABELS)], inputs, overwrite)
    scene = source.open(source.entries[0])
    if not scene.valid.any():
        raise InputError(f"{scene.name} has no valid pixels. Check its nodata and mask.")
    # A public scene's ground truth is used only if it is asked for.
    start = source.read_labels([scene])[0] if source.labels else None
    painting = Painting(scene, output, start, inputs=inputs, overwrite=overwrite)
    _add_classes(painting, source.legend)
    return painting


def _add_classes(painting: Painting, legend: LegendTable) -> None:
    """List the table's classes that the labels lack, to be painted."""
    present = painting.labels().classes
    names = set(map(name_key, present.names))
    for code, name, colour in sorted(legend.rows, key=lambda row: row.code is None):
        if code in (0, *present.codes) or name_key(name) in names:
            continue
        names |= {name_key(name)} - {""}
        if code is None:
            painting.set_class(painting.add_class(name), colour=colour)
        else:
            if code >= np.iinfo(painting.values.dtype).max:
                painting.values = painting.values.astype(np.int32)
            painting.set_class(code + painting.shift, name, colour)


def _check_napari() -> None:
    if find_spec("napari") is None:
        raise InputError("Painting needs napari: pip install 'pyg-hsi[viewer]'")
    # Qt would abort the process.
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        raise InputError(
            "There is no display to open a window on. Use a desktop or ssh -X, or label the points "
            "of pyg-hsi suggest in a GIS."
        )
