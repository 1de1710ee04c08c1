"""Put a raster of labels or a mask on a scene's grid, never blending its values."""

import logging

import numpy as np

from pyg_hsi.data.scene import Georeference, Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.io.raster import Raster, check_pixels, describe_shape, gather

logger = logging.getLogger(__name__)

_TILE = 512
# A change of CRS is computed at every so many pixels, and is as good as linear between them.
_KNOT_SPACING = 16
_MAX_FAILURES = 1000


def align(raster: Raster, scene: Scene | None) -> tuple[np.ndarray, np.ndarray]:
    """The raster's ``[height, width, bands]`` values on the scene's grid, and where it has any."""
    if scene is None or _same_grid(raster, scene):
        check_pixels(raster.path, raster.cube.shape)
        values = np.array(raster.cube[Window.whole(raster.cube.shape)])
        return values, np.ones(values.shape[:2], bool) if raster.mask is None else raster.mask
    if raster.georeference is None or scene.georeference is None:
        raise _mismatch(raster, scene)
    values = np.zeros((*scene.shape[:2], raster.cube.shape[2]), raster.cube.dtype)
    covered = np.zeros(scene.shape[:2], bool)
    for tile in Window.whole(scene.shape).tiles(_TILE, _TILE):
        rows, columns = _source_pixels(tile, scene.georeference, raster.georeference)
        height, width = raster.cube.shape[:2]
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        if inside.any():
            at = rows[inside].astype(int), columns[inside].astype(int)
            values[tile][inside] = gather(raster.cube, *at)
            covered[tile][inside] = True if raster.mask is None else raster.mask[at]
    logger.info("Aligned %s to %s by georeference.", raster.path, scene.name)
    return values, covered


def matrix(georeference: Georeference) -> np.ndarray:
    """The 3 x 3 matrix from column, row and 1 to x, y and 1."""
    return np.array([*georeference.transform[:6], 0, 0, 1], float).reshape(3, 3)


def same_crs(first: str | None, second: str | None) -> bool:
    """Whether coordinates need no conversion. A missing CRS is taken to be the other one."""
    if first is None or second is None or first == second:
        return True
    from rasterio.crs import CRS

    return CRS.from_user_input(first) == CRS.from_user_input(second)


def convert(points: np.ndarray, source: str | None, target: str | None) -> np.ndarray:
    """``[2, points]`` x and y in another CRS, not finite where it does not reach."""
    if same_crs(source, target):
        return points
    from rasterio.warp import transform

    converted = np.full(points.shape, np.nan)
    # One point beyond the projection's reach fails its whole batch, so such batches are halved.
    batches, failures = [np.arange(points.shape[1])], 0
    while batches:
        batch = batches.pop()
        try:
            converted[:, batch] = transform(source, target, *points[:, batch])
        except Exception as error:  # rasterio keeps the types of GDAL's errors private
            if (failures := failures + 1) > _MAX_FAILURES:
                raise InputError(
                    f"Cannot convert coordinates between the labels' CRS and the scene's: {error}. "
                    "Check that each file declares the CRS that it is really in."
                ) from error
            batches += np.array_split(batch, 2) if len(batch) > 1 else []
    return converted


def _same_grid(raster: Raster, scene: Scene) -> bool:
    ours, theirs = scene.georeference, raster.georeference
    if raster.cube.shape[:2] != scene.shape[:2]:
        return False
    if ours is None or theirs is None:
        return True
    corners = np.array([[0, scene.width, 0], [0, 0, scene.height], [1, 1, 1]])
    moved = np.linalg.solve(matrix(theirs), matrix(ours) @ corners)
    return np.allclose(moved, corners, 0, 0.01) and same_crs(ours.crs, theirs.crs)


def _source_pixels(tile: Window, ours: Georeference, theirs: Georeference) -> np.ndarray:
    """``[2, rows, columns]``: the row and column of theirs under each of our pixels' centres."""
    centres = [np.arange(side.start, side.stop) + 0.5 for side in tile]
    knots = [np.union1d(side[::_KNOT_SPACING], side[-1]) for side in centres]
    rows, columns = np.meshgrid(*knots, indexing="ij")
    ones = np.ones(rows.size)
    points = (matrix(ours) @ [columns.ravel(), rows.ravel(), ones])[:2]
    points = np.nan_to_num(
        convert(points, ours.crs, theirs.crs), nan=1e30, posinf=1e30, neginf=1e30
    )
    places = np.linalg.solve(matrix(theirs), [*points, ones])[[1, 0]].reshape(2, *rows.shape)
    down, across = (
        np.array([np.interp(side, at, hat) for hat in np.eye(len(at))])
        for side, at in zip(centres, knots)
    )
    # On a grid twice as fine, centres fall on corners, where rounding error must not decide.
    return np.floor(down.T @ places @ across + 1e-6)


def _mismatch(raster: Raster, scene: Scene) -> InputError:
    shape = raster.cube.shape[:2]
    lacking = "neither has a"
    if raster.georeference or scene.georeference:
        lacking = f"{scene.name if raster.georeference else raster.path} has no"
    remedy = "Resample it to the scene's grid."
    if shape == scene.shape[1:]:
        remedy = "If the cube has its bands first, say so with --band-axis 0 (band_axis=0)."
    elif shape == scene.shape[1::-1]:
        remedy = "One of them seems to be transposed."
    return InputError(
        f"{raster.path} is {describe_shape(shape)} but {scene.name} is "
        f"{describe_shape(scene.shape[:2])}, and {lacking} georeference to align them by. {remedy}"
    )
