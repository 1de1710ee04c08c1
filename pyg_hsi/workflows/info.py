"""What was understood of a scene and its labels."""

import itertools
import logging
from typing import Any

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.files import plain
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
        "dropped_bands": _dropped(scene),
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
        logger.info("Left out bands %s.", bands_in_words(_dropped(scene)))
    if invalid := scene.valid.size - scene.valid.sum():
        share = f"{invalid:,} of the {scene.valid.size:,}"
        logger.info("Left out %s pixels of %s as invalid or masked.", share, scene.name)


def bands_in_words(dropped: dict[str, list[int]]) -> str:
    """Band numbers by reason, as in ``1-3 (flagged); 7 (zero)``."""
    return "; ".join(f"{_ranges(bands)} ({reason})" for reason, bands in dropped.items())


def _dropped(scene: Scene) -> dict[str, list[int]]:
    return {reason: (bands + 1).tolist() for reason, bands in scene.dropped_bands.items()}


def _crs_name(wkt: str) -> str:
    from rasterio.crs import CRS

    return CRS.from_user_input(wkt).to_string()


def _ranges(numbers: list[int]) -> str:
    """Sorted numbers in the form that ``--drop-bands`` takes.

    Example:
        >>> _ranges([1, 2, 3, 7, 9, 10])
        '1-3,7,9-10'
    """
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
