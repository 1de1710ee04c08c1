"""Read scenes, labels and models, wherever they come from."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene, SceneLike, as_scene
from pyg_hsi.datasets.catalogue import DATASETS
from pyg_hsi.datasets.labelling import (
    Background,
    LabelSources,
    as_sources,
    label_scenes,
    masks_as_labels,
    read_label_sources,
    with_labels,
)
from pyg_hsi.datasets.public import find_public
from pyg_hsi.errors import InputError
from pyg_hsi.io.folders import is_cube_folder
from pyg_hsi.io.labels.legend import read_legend
from pyg_hsi.io.labels.names import Ignore, LabelOptions
from pyg_hsi.io.labels.read import label_grid
from pyg_hsi.io.raster import Raster, Wanted
from pyg_hsi.io.scene_lists import SceneEntry, list_folder, match_folder, read_list, scene_name
from pyg_hsi.io.scenes import MaskLike, SceneOptions, make_scene, open_cube
from pyg_hsi.progress import track

if TYPE_CHECKING:
    from pyg_hsi.estimators.base import SceneEstimator

logger = logging.getLogger(__name__)


def read_scene(
    source: str | Path,
    *,
    key: str | None = None,
    band_axis: int | None = None,
    mask: MaskLike | None = None,
    drop_bands: str | Iterable[int] | None = None,
    nodata: float | None = None,
    scale: float | None = None,
    white: str | Path | None = None,
    dark: str | Path | None = None,
    references: bool = True,
    bands: int | None = None,
) -> Scene:
    """Open a cube. Its values stay on disk until a window of them is needed.

    Args:
        source: A file, a folder that is one cube, or the name of a public scene.
        key: The array to take from a MATLAB, HDF5, NetCDF, Zarr or ``.npz`` file that has several.
        band_axis: Which axis of an array file holds the bands, where the file does not show it.
        mask: A raster file or a ``[height, width]`` array. Pixels where it is 0 are left out.
        drop_bands: Band numbers from 1, as in ``"1-3,104-108"``, or ranges of wavelength, as in
            ``"1350-1450nm"``.
        nodata: The stored value that marks missing data, in place of the file's own. A pixel that
            has it in any good band is invalid. Only a 0 that the file itself declares is gentler,
            since dark bands reach it: it marks the pixels that are 0 in every band.
        scale: The factor from stored values to physical ones, in place of the file's own.
        white: A lab camera's white reference. By default, ``WHITEREF_x`` beside a cube ``x``.
        dark: Likewise its dark reference, ``DARKREF_x``. The scene is then
            ``(cube - dark) / (white - dark)``, with each reference averaged over its lines.
        references: False leaves the cube in counts, whatever lies beside it.
        bands: How many bands to expect, which may show the axis that holds them.

    Returns:
        The scene. If its file is changed later, reading gives the old values or an error.

    Example:
        >>> scene = read_scene("indian_pines", drop_bands="1-3")
        >>> scene.shape, len(scene.good_bands)
        ((145, 145, 200), 197)
    """
    options = SceneOptions(drop_bands, nodata, scale, white, dark, references)
    raster, name = _open_cube(source, Wanted("cube", key, band_axis, _grid_of(mask), bands))
    return make_scene(raster, name, mask, options)


def read_labels(
    source: LabelSources,
    scene: SceneLike | None = None,
    *,
    field: str | None = None,
    key: str | None = None,
    zero_is_class: bool = False,
    ignore: Ignore = None,
    classes: str | Path | None = None,
) -> Labels:
    """Read labels, and put them on the valid pixels of a scene's grid.

    Args:
        source: A raster, a picture, a vector file, a table of points, a labelme file, ENVI's
            regions of interest, or the name of a public scene. A list of these is merged by class
            name, and a pixel on which they disagree is unlabelled.
        scene: The scene to align them to. Only polygons and points cannot do without it.
        field: The attribute or column that holds the classes, if it is not ``class``.
        key: The array, or the vector layer, to take from a file that has several.
        zero_is_class: Take 0, or black, for a class and not for "unlabelled".
        ignore: Codes or class names that mean "unlabelled". So does a code such as 255 far above
            a raster's others, unless ``ignore`` is ``()`` or holds ``"none"``.
        classes: A CSV table with the ``code``, ``name`` and ``colour`` that each class is to have.

    Returns:
        The class of each pixel, with the table of class codes, names and colours.

    Example:
        >>> read_labels("indian_pines", ignore="Alfalfa").classes.names[:2]
        ('Corn-notill', 'Corn-mintill')
    """
    scene = None if scene is None else as_scene(scene)
    sources = [[_path(one, "labels")] for one in as_sources(source)] or [[_path(source, "labels")]]
    options = LabelOptions(field, key, zero_is_class, ignore, read_legend(classes))
    return read_label_sources(sources, [scene], options)[0]


def list_scenes(
    source: str | Path,
    labels: str | Path | None = None,
    mask: str | Path | None = None,
    *,
    field: str | None = None,
    zero_is_class: bool = False,
) -> list[SceneEntry]:
    """The scenes that a file, a public name, a folder or a CSV list stands for, all unopened.

    ``labels`` and ``mask`` are each one file for all scenes, or a folder with a file of each
    scene's name. They take the place of those that the source brings. ``labels`` may also be a
    list of the scenes' classes. ``field`` and ``zero_is_class`` are as for :func:`read_labels`.
    """
    path = Path(_path(source, "scene")).expanduser()
    if public := find_public(source):
        entries = [SceneEntry(public.name, source, source)]
    elif path.is_dir() and not is_cube_folder(path):
        entries = list_folder(path)
    else:
        _check_exists(path)
        is_list = path.suffix.lower() in (".csv", ".tsv")
        entries = read_list(path, field) if is_list else [SceneEntry(scene_name(path), path)]
    if labels is not None:
        entries = with_labels(entries, _path(labels, "labels"), field)
    else:
        entries = masks_as_labels(entries, zero_is_class)
    if mask is not None:
        path = Path(_path(mask, "mask")).expanduser()
        files = match_folder(entries, path, "mask") if path.is_dir() else [path] * len(entries)
        entries = [entry._replace(mask=file) for entry, file in zip(entries, files)]
    return entries


def read_labelled(
    source: str | Path,
    labels: LabelSources | None = None,
    *,
    key: str | None = None,
    band_axis: int | None = None,
    mask: MaskLike | None = None,
    drop_bands: str | Iterable[int] | None = None,
    nodata: float | None = None,
    scale: float | None = None,
    white: str | Path | None = None,
    dark: str | Path | None = None,
    references: bool = True,
    field: str | None = None,
    zero_is_class: bool = False,
    ignore: Ignore = None,
    classes: str | Path | None = None,
    background: Background = "auto",
) -> tuple[list[Scene], list[Labels] | None]:
    """Open and check every scene of :func:`list_scenes`, with labels on one class table.

    The options are those of :func:`read_scene` and :func:`read_labels`. Here ``key`` picks the
    cube, and ``field`` also picks the labels' array in a file that has several. ``background``
    is ``"drop"`` to mask a plain tray or belt, ``"keep"`` not to, or ``"auto"`` to mask it in the
    images that a list's ``class`` column labels whole.
    """
    options = LabelOptions(field, None, zero_is_class, ignore, read_legend(classes))
    sources = as_sources(labels)
    first, others = sources[0] if sources else None, sources[1:]
    mask_file = mask if isinstance(mask, str | Path) else None
    entries = list_scenes(source, first, mask_file, field=field, zero_is_class=zero_is_class)
    unlabelled = [entry.name for entry in entries if entry.labels is None]
    if 0 < len(unlabelled) < len(entries):
        raise InputError(
            f"{source} gives no labels for {unlabelled[0]}. Add them, or remove its row."
        )
    public = find_public(entries[0].labels) if entries[0].labels else None
    scene_options = SceneOptions(drop_bands, nodata, scale, white, dark, references)
    scenes: list[Scene] = []
    for entry in track(entries, "Opening scenes"):
        grid = label_grid(entry.labels, field) if entry.labels and not public else None
        its_mask = entry.mask if mask is None or mask_file else mask
        bands = scenes[-1].bands if scenes else None
        wanted = Wanted("cube", key, band_axis, grid or _grid_of(its_mask), bands)
        raster, name = _open_cube(entry.scene, wanted)
        scenes.append(scene := make_scene(raster, name, its_mask, scene_options))
        if not scene.valid.any():  # which reads every value, and so finds any damage now
            logger.warning("%s has no valid pixels. Check its nodata and mask.", scene.name)
    return label_scenes(scenes, entries, others, options, background)


def load_model(path: str | Path, **settings: object) -> "SceneEstimator":
    """Read a model that ``save`` or ``--save`` wrote. No code in the file is run.

    Args:
        path: The model file.
        **settings: Arguments of the estimator, such as ``device``, in place of the stored ones.

    Returns:
        The fitted classifier or clusterer.

    Example:
        >>> import tempfile, pyg_hsi
        >>> cube = np.random.default_rng(0).random((8, 8, 5))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     pyg_hsi.KMeansClusterer(3).fit(cube).save(f"{folder}/clusters.model")
        ...     load_model(f"{folder}/clusters.model").predict(cube).shape
        (8, 8)
    """
    from pyg_hsi.estimators.storage import load_model as load

    return load(path, **settings)


def _open_cube(source: str | Path, wanted: Wanted) -> tuple[Raster, str]:
    """A file or a public scene, and the name to call it by."""
    if wanted.band_axis not in (None, *range(-3, 3)):
        raise InputError(f"band_axis must be 0, 1 or 2; got {wanted.band_axis!r}.")
    if public := find_public(_path(source, "scene")):
        return public.open(replace(wanted, band_axis=2)), public.name
    path = Path(source).expanduser()
    _check_exists(path)
    return open_cube(path, wanted), str(source)


def _grid_of(mask: MaskLike | None) -> tuple[int, ...] | None:
    if mask is None:
        return None
    return label_grid(Path(mask), None) if isinstance(mask, str | Path) else np.shape(mask)


def _path(source: object, role: str) -> str | Path:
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
