"""Class maps and confidence maps: written by window, and visible only once they are whole."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Georeference, Scene, as_scene, blank_scene
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.io.atomic import replacing
from pyg_hsi.io.formats.envi import DATA_ENDINGS
from pyg_hsi.io.formats.registry import open_raster
from pyg_hsi.io.labels.rasters import layer_labels, read_layer
from pyg_hsi.io.maps.canvas import Canvas, writing
from pyg_hsi.io.maps.encoders import envi_header, envi_name, write_geotiff, write_png
from pyg_hsi.io.raster import Wanted
from pyg_hsi.io.sidecar import MAX_LISTED_CODE, format_sidecar, sidecar_of

MAP_ENDINGS = (".tif", ".tiff", ".hdr", ".npy", ".png")


def map_files(path: str | Path) -> list[Path]:
    """Every file that an output at ``path`` may create or replace, ``path`` first.

    Example:
        >>> [file.name for file in map_files("map.hdr")]
        ['map.hdr', 'map.img', 'map.img.aux.xml']
    """
    path = Path(path)
    if path.suffix.lower() not in MAP_ENDINGS:
        raise InputError(f"Cannot tell the format of {path}. End it in .tif, .hdr, .npy or .png.")
    if path.suffix.lower() != ".hdr":
        return [path, sidecar_of(path)]
    data = path.with_suffix("")
    if data.suffix.lower() not in DATA_ENDINGS:
        data = path.with_suffix(".img")
    return [path, data, sidecar_of(data)]


def open_map(path: str | Path, scene: Scene, classes: ClassTable) -> AbstractContextManager[Canvas]:
    """Write a map by window: ``with open_map(...) as out: out.write(window, codes)``."""
    return _open(Path(path), scene.shape[:2], scene.georeference, classes)


def open_confidence(path: str | Path, scene: Scene) -> AbstractContextManager[Canvas]:
    """Write values from 0 to 1 by window, as :func:`open_map` writes codes. 0 is nodata."""
    return _open(Path(path), scene.shape[:2], scene.georeference, None)


def write_map(
    path: str | Path, class_map: Any, scene: Any = None, classes: ClassTable | None = None
) -> None:
    """Write a whole map as GeoTIFF, ENVI classification, NumPy or PNG, by the ending of ``path``.

    Args:
        path: Ends in ``.tif``, ``.hdr``, ``.npy`` or ``.png``.
        class_map: ``[height, width]`` class codes, or ``Labels``.
        scene: Gives the map its place.
        classes: Gives the names and colours. Without it, 0 is nodata and classes go by their codes.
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
    shape, georeference = labels.shape, None
    if scene is not None:
        scene = as_scene(scene)
        shape, georeference = scene.shape[:2], scene.georeference
        for file in filter(Path.exists, map_files(path)):
            if any(source.exists() and file.samefile(source) for source in scene.files):
                raise InputError(f"{file} is a file of the scene itself. Choose another name.")
    with _open(Path(path), shape, georeference, classes) as canvas:
        canvas.write(Window.whole(shape), np.asarray(labels.with_classes(classes)))


def read_map(path: str | Path) -> tuple[Labels, Scene]:
    """A map's classes, and its grid as a one-band scene to which labels can be aligned.

    Every pixel of that scene is valid, so labels where the map has no data are kept.
    """
    raster = open_raster(Path(path), Wanted("labels"))
    legend = raster.legend
    # Our maps give up 0 as nodata only when it is a class.
    zero_is_class = raster.nodata not in (None, 0) and (0 in legend.names or not legend.names)
    [labels] = layer_labels([read_layer(raster, None)], zero_is_class)
    if legend.numbered_here and set(labels.classes.codes) <= set(legend.names):
        whole = ClassTable.from_codes(legend.names, legend.names, legend.colours)
        labels = replace(labels.with_classes(whole), classes=replace(whole, numbered_here=True))
    return labels, blank_scene(
        labels.shape, georeference=raster.georeference, name=str(path), files=raster.files
    )


@contextmanager
def _open(
    path: Path,
    shape: tuple[int, ...],
    georeference: Georeference | None,
    classes: ClassTable | None,
) -> Iterator[Canvas]:
    *_, data, sidecar = map_files(path)
    ending = path.suffix.lower()
    dtype, nodata = (
        (np.dtype(np.float32), 0) if classes is None else (classes.dtype, classes.nodata)
    )
    if ending == ".png" and classes and dtype.itemsize > 2:
        raise InputError(f"A PNG cannot hold the class code {max(classes.codes):,}. Write a .tif.")
    with ExitStack() as stack:
        # The stack unwinds backwards, so the file that the user named appears last.
        main = stack.enter_context(replacing(path))
        raw = stack.enter_context(replacing(data)) if data != path else main
        with writing(path):
            is_final = ending in (".npy", ".hdr")
            file = raw.open("w+b") if is_final else TemporaryFile(dir=path.parent)  # noqa: SIM115
            stack.callback(_discard, file)
            if ending == ".npy":
                header = {
                    "descr": dtype.newbyteorder("<").str,
                    "fortran_order": False,
                    "shape": shape,
                }
                npy_format.write_array_header_1_0(file, header)
            canvas = Canvas(file, path, shape, dtype, nodata)
            if ending == ".hdr":
                main.write_text(envi_header(canvas, georeference, classes), "utf-8", "replace")
            if _needs_sidecar(ending, georeference, classes):
                text = format_sidecar(classes, georeference if ending == ".png" else None)
                stack.enter_context(replacing(sidecar)).write_bytes(text)
        yield canvas
        with writing(path):
            if ending == ".png":
                write_png(main, canvas, classes)
            elif not is_final:
                write_geotiff(main, canvas, georeference, classes)
            file.close()
            for stale in _stale_files(path, data):
                stale.unlink(missing_ok=True)
            stack.close()


def _discard(file: IO[bytes]) -> None:
    """Close a file whose last bytes may not fit, without hiding the error that came first."""
    with suppress(OSError):
        file.close()


def _needs_sidecar(
    ending: str, georeference: Georeference | None, classes: ClassTable | None
) -> bool:
    """Whether a GIS, or a later reading of the map, would miss something that the file lacks."""
    if ending == ".png":
        return classes is not None or georeference is not None
    if classes is None:
        return False
    if ending == ".npy":
        return classes.numbered_here or classes.nodata != 0
    if ending == ".hdr":
        renamed = any(envi_name(name) != name for name in classes.names)
        return classes.numbered_here or renamed or max(classes.codes, default=0) > MAX_LISTED_CODE
    return True


def _stale_files(path: Path, data: Path) -> list[Path]:
    """What a GIS may have left beside an earlier output, and would apply to the new one."""
    stale = [data.with_name(data.name + more) for more in (".aux.xml", ".ovr", ".msk")]
    if data != path:
        return [path, data.with_name(data.name + ".hdr"), *stale]
    world_file = {".tif": ".tfw", ".png": ".pgw"}.get(path.suffix.lower())
    return [*stale, path.with_suffix(world_file)] if world_file and path.exists() else stale
