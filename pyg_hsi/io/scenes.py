"""Make a scene of an opened raster and the user's options."""

import logging
import math
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.io.cubes import FileCube
from pyg_hsi.io.formats.registry import open_raster
from pyg_hsi.io.labels.align import align
from pyg_hsi.io.raster import Raster, Wanted, check_pixels
from pyg_hsi.io.wavelengths import parse_bands

logger = logging.getLogger(__name__)

MaskLike: TypeAlias = str | Path | ArrayLike


def make_scene(
    raster: Raster,
    name: str,
    mask: MaskLike | None,
    drop_bands: str | Iterable[int] | None,
    nodata: float | None,
    scale: float | None,
) -> Scene:
    """The options are those of :func:`pyg_hsi.read_scene`."""
    check_pixels(raster.path, raster.cube.shape)
    if scale is not None and not 0 < scale < math.inf:
        raise InputError(f"scale must be a positive number, such as 0.0001; got {scale}.")
    bands = raster.cube.shape[2]
    dropped = [] if drop_bands is None else parse_bands(drop_bands, bands, raster.wavelengths)
    if not (np.isfinite(raster.scale).all() and np.isfinite(raster.offset).all()) and scale is None:
        raise InputError(
            f"{raster.path} declares a scale or offset that is not finite. Correct it."
        )
    scene = Scene(
        raster.cube if isinstance(raster.cube, np.ndarray) else FileCube(raster.cube, raster.files),
        wavelengths=raster.wavelengths,
        nodata=raster.nodata if nodata is None else nodata,
        mask=raster.mask,
        bad_bands=[*raster.bad_bands, *dropped],
        scale=raster.scale if scale is None else scale,
        offset=raster.offset if scale is None else 0.0,
        georeference=raster.georeference,
        name=name,
        files=raster.files,
        zeros_are_data=nodata is None,
    )
    return scene if mask is None else _masked(scene, mask)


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
