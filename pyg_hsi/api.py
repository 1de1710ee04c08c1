"""Read scenes, labels and models, wherever they come from."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene, as_scene
from pyg_hsi.datasets.catalogue import DATASETS
from pyg_hsi.datasets.public import find_public, read_label_sources
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.registry import open_raster
from pyg_hsi.io.labels.read import label_grid
from pyg_hsi.io.raster import Wanted
from pyg_hsi.io.scene_lists import SceneEntry, list_folder, match_folder, read_list, scene_name
from pyg_hsi.io.scenes import make_scene
from pyg_hsi.progress import track

logger = logging.getLogger(__name__)


def read_scene(
    source: str | Path,
    *,
    key: str | None = None,
    band_axis: int | None = None,
    mask: Any = None,
    drop_bands: str | Iterable[int] | None = None,
    nodata: float | None = None,
    scale: float | None = None,
) -> Scene:
    """Open a cube. Its values stay on disk until a window of them is needed.

    Args:
        source: A file, or the name of a public scene.
        key: The array to take from a MATLAB, HDF5, NetCDF or ``.npz`` file that has several.
        band_axis: Which axis of an array file holds the bands, where the file does not show it.
        mask: A raster file or a ``[height, width]`` array. Pixels where it is 0 are left out.
        drop_bands: Band numbers from 1, as in ``"1-3,104-108"``, or ranges of wavelength, as in
            ``"1350-1450nm"``.
        nodata: The stored value that marks missing data, in place of the file's own.
        scale: The factor from stored values to physical ones, in place of the file's own.

    Example:
        >>> scene = read_scene("indian_pines", drop_bands="1-3")
        >>> scene.shape, len(scene.good_bands)
        ((145, 145, 200), 197)
    """
    options = {"mask": mask, "drop_bands": drop_bands, "nodata": nodata, "scale": scale}
    return _open_scene(source, key, band_axis, None, options)


def read_labels(
    source: str | Path,
    scene: Any = None,
    *,
    field: str | None = None,
    key: str | None = None,
    zero_is_class: bool = False,
) -> Labels:
    """Read labels, and put them on the valid pixels of a scene's grid.

    Args:
        source: A raster, a picture, a vector file, ENVI's ROI text, or the name of a public scene.
        scene: The scene to align them to. Only polygons and points cannot do without it.
        field: The attribute that holds the classes of polygons or points.
        key: The array, or the vector layer, to take from a file that has several.
        zero_is_class: Take 0, or black, for a class and not for "unlabelled".

    Example:
        >>> read_labels("indian_pines").classes.names[:2]
        ('Alfalfa', 'Corn-notill')
    """
    scene = None if scene is None else as_scene(scene)
    return read_label_sources([_path(source, "labels")], [scene], field, key, zero_is_class)[0]


def list_scenes(
    source: str | Path, labels: str | Path | None = None, mask: str | Path | None = None
) -> list[SceneEntry]:
    """The scenes that a file, a public name, a folder or a CSV list stands for, all unopened.

    ``labels`` and ``mask`` are each one file for all scenes, or a folder with a file of each
    scene's name. They take the place of those that the source brings.
    """
    path = Path(_path(source, "scene")).expanduser()
    if public := find_public(source):
        entries = [SceneEntry(public.name, source, source)]
    elif path.is_dir():
        entries = list_folder(path)
    else:
        _check_exists(path)
        is_list = path.suffix.lower() in (".csv", ".tsv")
        entries = read_list(path) if is_list else [SceneEntry(scene_name(path), path)]
    for role, given in (("labels", labels), ("mask", mask)):
        if given is not None:
            partners: list[Any] = [given] * len(entries)
            if not find_public(_path(given, role)):
                place = Path(given).expanduser()
                partners = (
                    match_folder(entries, place, role) if place.is_dir() else [place] * len(entries)
                )
            entries = [one._replace(**{role: partner}) for one, partner in zip(entries, partners)]
    return entries


def read_labelled(
    source: str | Path,
    labels: str | Path | None = None,
    *,
    key: str | None = None,
    band_axis: int | None = None,
    mask: Any = None,
    drop_bands: str | Iterable[int] | None = None,
    nodata: float | None = None,
    scale: float | None = None,
    field: str | None = None,
    zero_is_class: bool = False,
) -> tuple[list[Scene], list[Labels] | None]:
    """Open and check every scene of :func:`list_scenes`, with labels on one class table.

    The options are those of :func:`read_scene` and :func:`read_labels`. Here ``key`` picks the
    cube, and ``field`` also picks the labels' array in a file that has several.
    """
    mask_file = mask if isinstance(mask, str | Path) else None
    entries = list_scenes(source, labels, mask_file)
    unlabelled = [entry.name for entry in entries if entry.labels is None]
    if 0 < len(unlabelled) < len(entries):
        raise InputError(
            f"{source} gives no labels for {unlabelled[0]}. Add them, or remove its row."
        )
    public = find_public(entries[0].labels) if entries[0].labels else None
    options: dict[str, Any] = {"drop_bands": drop_bands, "nodata": nodata, "scale": scale}
    scenes = []
    for entry in track(entries, "Opening scenes"):
        grid = label_grid(Path(entry.labels), field) if entry.labels and not public else None
        options["mask"] = entry.mask if mask is None or mask_file else mask
        scenes.append(scene := _open_scene(entry.scene, key, band_axis, grid, options))
        if not scene.valid.any():  # which reads every value, and so finds any damage now
            logger.warning("%s has no valid pixels. Check its nodata and mask.", scene.name)
    if unlabelled:
        return scenes, None
    sources = [entry.labels for entry in entries]
    return scenes, read_label_sources(sources, scenes, field, None, zero_is_class)


def load_model(path: str | Path, **settings: Any) -> Any:
    """Read a model file, with ``settings`` such as ``device`` in place of the stored ones."""
    from pyg_hsi.estimators.storage import load_model as load

    return load(path, **settings)


def _open_scene(
    source: str | Path,
    key: str | None,
    band_axis: int | None,
    grid: tuple[int, ...] | None,
    options: dict[str, Any],
) -> Scene:
    if band_axis not in (None, *range(-3, 3)):
        raise InputError(f"band_axis must be 0, 1 or 2; got {band_axis!r}.")
    mask = options["mask"]
    if grid is None and mask is not None:
        grid = label_grid(Path(mask), None) if isinstance(mask, str | Path) else np.shape(mask)
    wanted = Wanted("cube", key, band_axis, grid)
    if public := find_public(_path(source, "scene")):
        return make_scene(public.open(wanted), public.name, **options)
    path = Path(source).expanduser()
    _check_exists(path)
    return make_scene(open_raster(path, wanted), str(source), **options)


def _path(source: Any, role: str) -> str | Path:
    if not isinstance(source, str | Path):
        raise InputError(
            f"Expected a path or a name for the {role}, not {type(source).__name__}. "
            "For arrays, use pyg_hsi.Scene(cube) and pyg_hsi.Labels.from_codes(codes)."
        )
    return source


def _check_exists(path: Path) -> None:
    if path.exists():
        return
    if not path.suffix and len(path.parts) == 1:
        raise InputError(
            f"There is no file or public scene {path}. The public scenes are {', '.join(DATASETS)}."
        )
    raise InputError(f"There is no file {path}. Check the name and the folder.")
