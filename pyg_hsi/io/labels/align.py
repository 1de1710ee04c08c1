"""Put a raster of labels or a mask on a scene's grid, never blending its values."""

import logging
from itertools import product

import numpy as np

from pyg_hsi.data.scene import Georeference, Scene
from pyg_hsi.data.windows import Window, cut
from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import convert, matrix, same_crs
from pyg_hsi.io.cubes import gather
from pyg_hsi.io.raster import Raster, check_pixels, describe_shape

logger = logging.getLogger(__name__)

_TILE = 512
_BOX_SIDE = 4096
# On a grid twice as fine, centres fall on corners, where rounding error must not decide.
_NUDGE = 1e-6
# A change of CRS is computed at every so many pixels, and is as good as linear between them.
_KNOT_SPACING = 16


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
    ours, theirs = scene.georeference, raster.georeference
    steps = np.linalg.solve(matrix(theirs), matrix(ours))
    if same_crs(ours.crs, theirs.crs) and steps[0, 1] == steps[1, 0] == 0:
        _take_lines(raster, steps, values, covered)
    else:
        _take_pixels(raster, ours, theirs, values, covered)
    logger.info("Aligned %s to %s by georeference.", raster.path, scene.name)
    return values, covered


def _take_lines(raster: Raster, steps: np.ndarray, values: np.ndarray, covered: np.ndarray) -> None:
    """Fill a grid that is parallel to the raster's, so that whole rows and columns correspond."""
    pieces = []
    for axis, (step, origin) in enumerate([steps[1, 1:], steps[0, ::2]]):
        lines = np.floor((np.arange(covered.shape[axis]) + 0.5) * step + origin + _NUDGE)
        inside = np.flatnonzero((lines >= 0) & (lines < raster.cube.shape[axis]))
        if not len(inside):
            return
        parts = cut(slice(inside[0], inside[-1] + 1), max(1, int(_BOX_SIDE / max(abs(step), 1))))
        pieces.append([(part, lines[part].astype(int)) for part in parts])
    for (down, rows), (across, columns) in product(*pieces):
        top, left = rows.min(), columns.min()
        box = raster.cube[top : rows.max() + 1, left : columns.max() + 1]
        values[down, across] = box[rows - top].take(columns - left, axis=1)
        covered[down, across] = True if raster.mask is None else raster.mask[np.ix_(rows, columns)]


def _take_pixels(
    raster: Raster,
    ours: Georeference,
    theirs: Georeference,
    values: np.ndarray,
    covered: np.ndarray,
) -> None:
    """Fill a grid that is turned or in another CRS, pixel by pixel."""
    height, width = raster.cube.shape[:2]
    for tile in Window.whole(covered.shape).tiles(_TILE, _TILE):
        rows, columns = _source_places(tile, ours, theirs)
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        if inside.any():
            at = rows[inside].astype(int), columns[inside].astype(int)
            for band, found in enumerate(gather(raster.cube, *at).T):
                values[tile][..., band][inside] = found
            covered[tile][inside] = True if raster.mask is None else raster.mask[at]


def _same_grid(raster: Raster, scene: Scene) -> bool:
    ours, theirs = scene.georeference, raster.georeference
    if raster.cube.shape[:2] != scene.shape[:2]:
        return False
    if ours is None or theirs is None:
        return True
    corners = np.array([[0, scene.width, 0], [0, 0, scene.height], [1, 1, 1]])
    moved = np.linalg.solve(matrix(theirs), matrix(ours) @ corners)
    return np.allclose(moved, corners, 0, 0.01) and same_crs(ours.crs, theirs.crs)


def _source_places(tile: Window, ours: Georeference, theirs: Georeference) -> np.ndarray:
    """``[2, rows, columns]``: where our pixels' centres lie among their rows and columns."""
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
    return down.T @ (places + _NUDGE) @ across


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
