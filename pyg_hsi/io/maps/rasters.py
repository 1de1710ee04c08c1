"""Class maps and confidence maps, which become visible only once they are whole."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Georeference, Scene, as_scene, blank_scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.atomic import all_or_none, hidden_name, writing
from pyg_hsi.io.formats.envi import DATA_ENDINGS
from pyg_hsi.io.formats.registry import open_raster
from pyg_hsi.io.labels.objects import Objects
from pyg_hsi.io.labels.rasters import layer_labels, read_layer
from pyg_hsi.io.maps.encoders import ENCODERS, Band, envi_header, envi_name
from pyg_hsi.io.marks import Kind, kind_of, mark
from pyg_hsi.io.outputs import Output, check_outputs
from pyg_hsi.io.raster import Wanted, describe_shape
from pyg_hsi.io.sidecar import MAX_LISTED_CODE, format_sidecar, sidecar_of

MAP_ENDINGS = tuple(ENCODERS)
_FLOATS = ".tif", ".tiff", ".hdr", ".npy"
_SHARES = *_FLOATS, ".png"


class Canvas:
    """A map being filled in. Pixels that no window covers stay nodata."""

    def __init__(self, scene: Scene, classes: ClassTable | None) -> None:
        nodata = np.float32(0) if classes is None else classes.dtype.type(classes.nodata)
        self.values = np.full(scene.shape[:2], nodata)

    def write(self, window: tuple[slice, slice], values: ArrayLike) -> None:
        """Store the ``[rows, columns]`` ``values`` at ``window``, a row and a column slice."""
        if np.shape(values) != (shape := self.values[window].shape):
            raise InputError(
                f"Got {describe_shape(np.shape(values))} values for {describe_shape(shape)} "
                "pixels. Give a map on the scene's grid."
            )
        self.values[window] = values


def map_files(path: str | Path) -> list[Path]:
    """Every file that an output at ``path`` may create or replace, ``path`` first.

    Args:
        path: Ends in ``.tif``, ``.hdr``, ``.npy``, ``.png`` or ``.gpkg``.

    Example:
        >>> [file.name for file in map_files("map.hdr")]
        ['map.hdr', 'map.img', 'map.img.aux.xml']
    """
    path = Path(path)
    if path.suffix.lower() not in MAP_ENDINGS:
        raise InputError(
            f"Cannot tell the format of {path}. End it in .tif, .hdr, .npy, .png or .gpkg."
        )
    if path.suffix.lower() == ".gpkg":  # SQLite would replay an old journal into the new file
        return [path, *(path.with_name(path.name + more) for more in ("-wal", "-shm", "-journal"))]
    if path.suffix.lower() != ".hdr":
        return [path, sidecar_of(path)]
    data = path.with_suffix("")
    if data.suffix.lower() not in DATA_ENDINGS:
        data = path.with_suffix(".img")
    return [path, data, sidecar_of(data)]


def open_map(
    path: str | Path, scene: Scene, classes: ClassTable, *, overwrite: bool = False
) -> AbstractContextManager[Canvas]:
    """Write a map window by window. The file appears when the ``with`` block succeeds.

    Args:
        path: Ends in ``.tif``, ``.hdr``, ``.npy``, ``.png`` or ``.gpkg``.
        scene: Gives the map its size and place.
        classes: Gives the codes, names and colours.
        overwrite: Replace a file that is not an earlier map. Never one of the scene's.

    Returns:
        A context manager for an object with ``write(window, codes)``.

    Example:
        >>> with open_map("top.npy", Scene(np.ones((2, 3, 4))), ClassTable.from_codes([7])) as out:
        ...     out.write(np.s_[:1, :], [[7, 7, 7]])
        >>> np.load("top.npy").tolist()
        [[7, 7, 7], [0, 0, 0]]
    """
    return _open_band(map_output(Path(path), Kind.MAP), scene, classes, overwrite)


def open_confidence(
    path: str | Path, scene: Scene, *, overwrite: bool = False
) -> AbstractContextManager[Canvas]:
    """Write values from 0 to 1 window by window, with 0 for no data.

    Args:
        path, scene, overwrite: As for :func:`open_map`, whose result this has too.

    Example:
        >>> with open_confidence("sure.npy", Scene(np.ones((1, 2, 4)))) as out:
        ...     out.write(np.s_[:, :], [[0.5, 1.0]])
        >>> np.load("sure.npy").tolist()
        [[0.5, 1.0]]
    """
    return _open_band(map_output(Path(path), Kind.CONFIDENCE), scene, None, overwrite)


def write_map(
    path: str | Path,
    class_map: ArrayLike | Labels,
    scene: Scene | np.ndarray | None = None,
    classes: ClassTable | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write a whole map as GeoTIFF, ENVI classification, NumPy, PNG or GeoPackage polygons.

    Args:
        path: Ends in ``.tif``, ``.hdr``, ``.npy``, ``.png`` or ``.gpkg``.
        class_map: ``[height, width]`` class codes, or ``Labels``.
        scene: Gives the map its place.
        classes: Gives the names and colours, as a model's ``class_table_`` does. Without it, 0 is
            nodata and classes go by their codes.
        overwrite: Replace a file that is not an earlier map. Never one of the scene's.

    Example:
        >>> write_map("crops.tif", [[1, 2]], classes=ClassTable.from_codes([1, 2], {2: "Rye"}))
        >>> read_map("crops.tif")[0].classes.names
        ('1', 'Rye')
    """
    if isinstance(class_map, Labels):
        labels = class_map
    else:
        nodata = classes.nodata if classes else 0
        labels = Labels.from_codes(class_map, zero_is_class=nodata != 0, nodata=nodata)
    classes = classes or labels.classes
    is_unknown = np.less(classes.find(labels.classes), 0)
    if is_unknown.any() and len(used := np.flatnonzero(is_unknown & (labels.counts() > 0))):
        code = labels.classes.codes[used[0]]
        raise InputError(f"The map holds code {code}, which is not among the given classes.")
    grid = blank_scene(labels.shape) if scene is None else as_scene(scene)
    kind = Kind.LABELS if isinstance(class_map, Labels) else Kind.MAP
    with _open_band(map_output(Path(path), kind), grid, classes, overwrite) as canvas:
        canvas.write(np.s_[:, :], np.asarray(labels.with_classes(classes)))


def read_map(path: str | Path) -> tuple[Labels, Scene]:
    """Read a map back, with its class names and colours.

    Args:
        path: Any one-band raster of class codes.

    Returns:
        Its classes, and its grid as a one-band scene to which labels can be aligned. Every pixel
        of that scene is valid, so labels where the map has no data are kept.

    Example:
        >>> write_map("small.hdr", [[1, 0, 5]])
        >>> class_map, grid = read_map("small.hdr")
        >>> class_map.classes.codes, grid.shape
        ((1, 5), (1, 3, 1))
    """
    if Path(path).suffix.lower() == ".gpkg" and kind_of(Path(path)):
        raise InputError(f"{path} holds polygons, but a raster is needed. Write the map as a .tif.")
    raster = open_raster(Path(path), Wanted("labels"))
    legend = raster.legend
    # Our maps give up 0 as nodata only when it is a class.
    zero_is_class = raster.nodata not in (None, 0) and kind_of(raster.path) is not None
    [labels] = layer_labels([read_layer(raster, None)], zero_is_class)
    if legend.numbered_here and set(labels.classes.codes) <= set(legend.names):
        whole = ClassTable.from_codes(legend.names, legend.names, legend.colours)
        labels = replace(labels.with_classes(whole), classes=replace(whole, numbered_here=True))
    return labels, blank_scene(
        labels.shape, georeference=raster.georeference, name=str(path), files=raster.files
    )


def can_hold(ending: str, kind: Kind) -> bool:
    """Whether a format suits the values: every one holds classes, but not all hold fractions."""
    return ending in {Kind.CONFIDENCE: _SHARES, Kind.NOVELTY: _FLOATS}.get(kind, [ending])


def map_output(path: Path, kind: Kind) -> Output:
    """A map with its own files, and those that a GIS may add and would apply to the next map."""
    ending = path.suffix.lower()
    if not can_hold(ending, kind):
        raise InputError(f"{path} cannot hold a {kind}. End it in .tif, .hdr or .npy.")
    if ending == ".gpkg":
        if not find_spec("pyogrio"):
            raise InputError(f"Writing {path} needs pyogrio: pip install 'pyg-hsi[vector]'.")
        return Output(path, kind, tuple(map_files(path)[1:]))
    *_, data, sidecar = map_files(path)
    sidecars = [sidecar, *(data.with_name(data.name + more) for more in (".ovr", ".msk"))]
    world_file = {".tif": ".tfw", ".png": ".pgw"}.get(ending)
    if world_file and path.exists() and not path.with_suffix(".tiff").exists():
        sidecars.append(path.with_suffix(world_file))
    if data == path:
        return Output(path, kind, tuple(sidecars))
    # Readers of x.img try x.img.hdr before x.hdr.
    other_header = () if path.stem == data.name else (data.with_name(data.name + ".hdr"),)
    return Output(path, kind, (data, *sidecars), other_header)


@contextmanager
def _open_band(
    output: Output, scene: Scene, classes: ClassTable | None, overwrite: bool
) -> Iterator[Canvas]:
    check_outputs([output], scene.files, overwrite)
    yield (canvas := Canvas(scene, classes))
    write_band(output, canvas.values, classes, scene.georeference)


def write_band(
    output: Output,
    values: np.ndarray,
    classes: ClassTable | None,
    place: Georeference | None,
    objects: Objects | None = None,
) -> None:
    """Write codes, or without ``classes`` float32 values, where ``check_outputs`` has allowed."""
    path, ending = output.path, output.path.suffix.lower()
    data = map_files(path)[1] if ending == ".hdr" else path
    band, sidecar = Band(values, classes, place, output.kind, objects), sidecar_of(data)
    if ending == ".png" and classes and values.itemsize > 2:
        raise InputError(f"A PNG cannot hold the class code {max(classes.codes):,}. Write a .tif.")
    with all_or_none() as changes, writing(path):
        # What is not written anew is deleted, and the file that the user named appears last.
        changes.update(dict.fromkeys(reversed(output.files)))
        if ending == ".hdr":
            changes[path] = partial = hidden_name(path)
            partial.write_text(envi_header(band), "utf-8")
        if _needs_sidecar(ending, band):
            text = format_sidecar(classes, place if ending == ".png" else None)
            changes[sidecar] = partial = hidden_name(sidecar)
            partial.write_bytes(text + f"\n<!-- {mark(Kind.SIDECAR)} -->\n".encode())
        changes[data] = partial = hidden_name(data)
        ENCODERS[ending](partial, band)


def _needs_sidecar(ending: str, band: Band) -> bool:
    """Whether a GIS, or a later reading of the map, would miss something that the file lacks."""
    if (classes := band.classes) is None:
        return ending == ".png" and band.georeference is not None
    if ending == ".npy":
        is_named = classes.names != tuple(map(str, classes.codes))
        return classes.numbered_here or is_named or classes.nodata != 0
    if ending == ".hdr":
        renamed = any(envi_name(name) != name for name in classes.names)
        return classes.numbered_here or renamed or max(classes.codes, default=0) > MAX_LISTED_CODE
    return ending != ".gpkg"
