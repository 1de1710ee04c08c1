"""What was understood of a scene and its labels."""

import itertools
import logging
import math
from typing import Any

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.files import plain
from pyg_hsi.evaluation.tables import Table, one_line
from pyg_hsi.workflows.outputs import Outputs
from pyg_hsi.workflows.source import Source

logger = logging.getLogger(__name__)


def describe(source: Source, plot: str | None = None) -> list[dict[str, Any]]:
    """Each scene's :func:`scene_facts`. ``plot`` gets a picture of the first scene."""
    with Outputs(plot=plot).checked(source):
        scenes, labels = source.read()
    each: list[Any] = labels or [None] * len(scenes)
    if plot:
        from pyg_hsi.plot.spectra import plot_scene

        plot_scene(scenes[0], each[0]).save(plot)
    return [scene_facts(scene, one) for scene, one in zip(scenes, each)]


def scene_facts(scene: Scene, labels: Labels | None = None) -> dict[str, Any]:
    """Size, type, bands, valid pixels, place and classes, as plain values. Bands count from 1."""
    place, classes = scene.georeference, None
    if labels is not None:
        rows = zip(labels.classes.codes, labels.classes.names, labels.counts())
        classes = [dict(zip(("code", "name", "pixels"), row)) for row in rows]
    facts = {
        "name": scene.name,
        "height": scene.height,
        "width": scene.width,
        "bands": scene.bands,
        "dtype": scene.cube.dtype.name,
        "good_bands": len(scene.good_bands),
        "dropped_bands": {reason: bands + 1 for reason, bands in scene.dropped_bands.items()},
        "valid_pixels": scene.valid.sum(),
        "nodata": scene.nodata,
        "scale": [float(str(scale)) for scale in np.unique(scene.scale)],
        "wavelengths_nm": scene.wavelengths,
        "crs": place and place.crs and _crs_name(place.crs),
        "transform": place and place.transform[:6],
        "classes": classes,
    }
    return plain(facts)


def note_losses(scene: Scene) -> None:
    """Say which bands and how many pixels are left out, if any."""
    if scene.dropped_bands:
        logger.info("Left out bands %s.", _dropped(scene_facts(scene)))
    if invalid := scene.valid.size - scene.valid.sum():
        share = f"{invalid:,} of the {scene.valid.size:,}"
        logger.info("Left out %s pixels of %s as invalid or masked.", share, scene.name)


def format_facts(facts: dict[str, Any]) -> str:
    """:func:`scene_facts` for a terminal."""
    pixels, wavelengths = facts["height"] * facts["width"], facts["wavelengths_nm"]
    lines = {
        "Scene": facts["name"],
        "Size": f"{facts['height']} rows x {facts['width']} columns x {facts['bands']} bands",
        "Type": facts["dtype"],
        "Scale": facts["scale"] != [1] and _extent(facts["scale"]),
        "Nodata": facts["nodata"] is not None and f"{facts['nodata']:g}",
        "Wavelengths": f"{_extent(wavelengths)} nm" if wavelengths else "not given",
        "Good bands": str(facts["good_bands"]),
        "Dropped bands": _dropped(facts) or "none",
        "Valid pixels": f"{facts['valid_pixels']:,} of {pixels:,}",
        "CRS": facts["crs"] or "none",
        "Pixel size": facts["transform"] and _pixel_size(*facts["transform"]),
    }
    text = "\n".join(f"{key:<15}{one_line(value)}" for key, value in lines.items() if value)
    if facts["classes"] is None:
        return text
    rows = [[one["name"], one["code"], f"{one['pixels']:,}"] for one in facts["classes"]]
    rows.append(["All", "", f"{sum(one['pixels'] for one in facts['classes']):,}"])
    return f"{text}\n\n{Table(['Class', 'Code', 'Pixels'], rows)}"


def _crs_name(wkt: str) -> str:
    from rasterio.crs import CRS

    return CRS.from_user_input(wkt).to_string()


def _extent(values: list[float]) -> str:
    return " to ".join(dict.fromkeys(f"{end(values):g}" for end in (min, max)))


def _pixel_size(a: float, b: float, _: float, d: float, e: float, __: float) -> str:
    return f"{math.hypot(a, d):g} x {math.hypot(b, e):g}{', rotated' if b or d else ''}"


def _dropped(facts: dict[str, Any]) -> str:
    return "; ".join(f"{_ranges(bands)} ({why})" for why, bands in facts["dropped_bands"].items())


def _ranges(numbers: list[int]) -> str:
    """Sorted numbers in the form that ``--drop-bands`` takes.

    Example:
        >>> _ranges([1, 2, 3, 7, 9, 10])
        '1-3,7,9-10'
    """
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
