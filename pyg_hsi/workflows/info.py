"""What was understood of a scene and its labels."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, cast

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.files import plain
from pyg_hsi.workflows.outputs import Outputs
from pyg_hsi.workflows.source import Source

logger = logging.getLogger(__name__)


class ClassCount(TypedDict):
    code: int
    name: str
    pixels: int


class SceneFacts(TypedDict):
    """What ``pyg-hsi info --json`` prints. Bands count from 1."""

    name: str
    height: int
    width: int
    bands: int
    dtype: str
    good_bands: int
    dropped_bands: dict[str, list[int]]
    valid_pixels: int
    nodata: float | None
    scale: list[float]
    wavelengths_nm: list[float] | None
    spectral_unit: str | None
    band_centres: list[float] | None
    crs: str | None
    transform: list[float] | None
    classes: list[ClassCount] | None


def describe(
    source: Source, plot: str | Path | None = None, *, overwrite: bool = False
) -> list[SceneFacts]:
    """Say what was understood of each scene and its labels.

    Args:
        source: The scenes.
        plot: Gets a picture of the first scene, its labels and their mean spectra.
        overwrite: Replace a file that is not an earlier picture. Never an input.

    Returns:
        For each scene, a dictionary of what ``pyg-hsi info --json`` prints.

    Example:
        >>> describe(Source("indian_pines"))[0]["classes"][0]
        {'code': 1, 'name': 'Alfalfa', 'pixels': 46}
    """
    with Outputs(plot=plot, overwrite=overwrite).checked(source):
        scenes, labels = source.read()
    each: Sequence[Labels | None] = labels or [None] * len(scenes)
    if plot:
        from pyg_hsi.plot.spectra import plot_scene

        plot_scene(scenes[0], each[0]).save(plot, overwrite=overwrite)
    return [scene_facts(scene, one) for scene, one in zip(scenes, each)]


def scene_facts(scene: Scene, labels: Labels | None = None) -> SceneFacts:
    """Size, type, bands, valid pixels, place and classes, as plain values."""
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
        "spectral_unit": scene.spectral_unit,
        "band_centres": scene.band_centres,
        "crs": place and place.crs and _crs_name(place.crs),
        "transform": place and place.transform[:6],
        "classes": classes,
    }
    return cast(SceneFacts, plain(facts))


def log_left_out(*scenes: Scene | SceneFacts) -> None:
    """Say which bands and how many pixels are left out, if any."""
    each = [scene_facts(one) if isinstance(one, Scene) else one for one in scenes]
    for bands in dict.fromkeys(bands_in_words(one["dropped_bands"]) for one in each):
        if bands:
            logger.info("Left out bands %s.", bands)
    pixels = sum(one["height"] * one["width"] for one in each)
    if invalid := pixels - sum(one["valid_pixels"] for one in each):
        share = f"{invalid:,} of the {pixels:,}"
        name = each[0]["name"] if len(each) == 1 else f"{len(each):,} scenes"
        logger.info("Left out %s pixels of %s as invalid or masked.", share, name)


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
