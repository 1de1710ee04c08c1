"""Make a scene of a file or a folder and the user's options."""

import logging
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.file_cube import hold
from pyg_hsi.io.folders import open_folder
from pyg_hsi.io.formats.registry import is_zarr, open_raster
from pyg_hsi.io.labels.align import align
from pyg_hsi.io.raster import Raster, Wanted, check_pixels
from pyg_hsi.io.sensors.references import find_reference, with_references
from pyg_hsi.io.sidecar import sidecar_of
from pyg_hsi.io.wavelengths import parse_bands

logger = logging.getLogger(__name__)

type MaskLike = str | Path | ArrayLike


@dataclass(frozen=True)
class SceneOptions:
    """The arguments of :func:`pyg_hsi.read_scene` that apply once a file is open."""

    drop_bands: str | Iterable[int] | None
    nodata: float | None
    scale: float | None
    white: str | Path | None
    dark: str | Path | None
    references: bool

    def __post_init__(self) -> None:
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise InputError(f"scale must be a positive number, such as 0.0001; got {self.scale}.")
        if (self.white or self.dark) and not self.references:
            raise InputError("--no-references contradicts --white and --dark. Leave one out.")


def open_cube(path: Path, wanted: Wanted) -> Raster:
    return open_folder(path, wanted) if path.is_dir() else open_raster(path, wanted)


def input_files(path: Path, key: str | None = None) -> list[Path]:
    """Every file that reading a raster, or a folder that is one cube, may open."""
    if is_zarr(path):
        return [file for file in path.rglob("*") if file.is_file()]
    files = [path] if path.is_file() else []
    # These formats are loaded whole, and name no other file.
    if path.suffix.lower() not in (".mat", ".npz"):
        with suppress(InputError):  # reading it will say what is wrong
            files = list(dict.fromkeys([*open_cube(path, Wanted("cube", key, 2)).files, *files]))
    if not files:
        return []
    references = filter(None, (find_reference(kind, files[0]) for kind in ("white", "dark")))
    return [*files, *map(sidecar_of, files), *(f for one in references for f in input_files(one))]


def make_scene(raster: Raster, name: str, mask: MaskLike | None, options: SceneOptions) -> Scene:
    check_pixels(raster.path, raster.cube.shape)
    if options.scale is None and not np.isfinite(raster.scale + raster.offset).all():
        raise InputError(
            f"{raster.path} declares a scale or offset that is not finite. Correct it."
        )
    bands, axis = raster.cube.shape[2], raster.spectral_axis
    dropped = [] if options.drop_bands is None else parse_bands(options.drop_bands, bands, axis)
    nodata = options.nodata
    raster = replace(raster, cube=hold(raster.cube, raster.files))
    white, dark = (_open_reference(kind, raster, options) for kind in ("white", "dark"))
    if white or dark:
        # A 0 that the file declares marks only the pixels that are 0 in every band.
        counts = replace(raster, nodata=(raster.nodata or None) if nodata is None else nodata)
        raster, nodata = with_references(counts, white, dark), None
    scene = Scene(
        raster.cube,
        wavelengths=axis.centres if axis else None,
        spectral_unit=axis.unit if axis else "nm",
        nodata=raster.nodata if nodata is None else nodata,
        mask=raster.mask,
        bad_bands=[*raster.bad_bands, *dropped],
        scale=raster.scale if options.scale is None else options.scale,
        offset=raster.offset if options.scale is None else 0.0,
        georeference=raster.georeference,
        name=name,
        files=raster.files,
        zeros_are_data=nodata is None,
    )
    return scene if mask is None else _masked(scene, mask)


def _open_reference(kind: str, raster: Raster, options: SceneOptions) -> Raster | None:
    if not options.references:
        return None
    path = getattr(options, kind) or find_reference(kind, raster.path)
    wanted = Wanted(bands=raster.cube.shape[2])
    return open_cube(Path(path).expanduser(), wanted) if path else None


def _masked(scene: Scene, mask: MaskLike) -> Scene:
    files: tuple[Path, ...] = ()
    if isinstance(mask, str | Path):
        raster = open_raster(Path(mask), Wanted("mask", grid=scene.shape[:2]))
        keep, files = _read_mask(raster, scene), raster.files
    else:
        keep = np.nan_to_num(np.asarray(mask)) != 0
    scene = scene.without(pixels=~keep)
    if not keep.any():
        raise InputError(
            f"The mask keeps no pixel of {scene.name}. Make it 0 only at pixels to leave out."
        )
    scene.files += files
    logger.info("The mask leaves out %d of %d pixels of %s.", (~keep).sum(), keep.size, scene.name)
    return scene


def _read_mask(raster: Raster, scene: Scene) -> np.ndarray:
    bands = raster.cube.shape[2]
    if bands > 1 and not (bands <= 4 and raster.cube.dtype == np.uint8):
        raise InputError(
            f"{raster.path} has {bands} bands, but a mask has one. Save that one alone."
        )
    values, covered = align(raster, scene)
    values = values[..., : 1 if bands < 3 else 3]
    return covered & ((np.nan_to_num(values) != 0) & (values != raster.nodata)).any(-1)
