"""Put a raster of labels or a mask on a scene's grid, never blending its values."""

import logging

import numpy as np

from pyg_hsi.data.scene import Georeference, Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.io.crs import convert, matrix, same_crs
from pyg_hsi.io.raster import Raster, check_pixels, describe_shape

logger = logging.getLogger(__name__)

_TILE = 1024
_PLAIN = {"photometric": "minisblack", "interleave": "band"}  # or a fourth band would be alpha
_MARGIN = 16  # pixels, since a tile's edges curve in another CRS


def align(raster: Raster, scene: Scene | None) -> tuple[np.ndarray, np.ndarray]:
    """The raster's ``[height, width, bands]`` values on the scene's grid, and where it has any."""
    if scene is None or _same_grid(raster, scene):
        check_pixels(raster.path, raster.cube.shape)
        values = np.array(raster.cube[Window.whole(raster.cube.shape)])
        return values, np.ones(values.shape[:2], bool) if raster.mask is None else raster.mask
    if raster.georeference is None or scene.georeference is None:
        raise _mismatch(raster, scene)
    warped = np.zeros((*scene.shape[:2], raster.cube.shape[2] + 1), raster.cube.dtype)
    for tile in Window.whole(scene.shape).tiles(_TILE, _TILE):
        warped[tile] = _warp(raster, raster.georeference, scene.georeference, tile)
    logger.info("Aligned %s to %s by georeference.", raster.path, scene.name)
    return warped[..., :-1], warped[..., -1] != 0


def _warp(raster: Raster, source: Georeference, target: Georeference, tile: Window) -> np.ndarray:
    """The raster's bands under the centres of a tile's pixels, then one that is 0 off its data."""
    from rasterio import Affine, MemoryFile, dtypes
    from rasterio.vrt import WarpedVRT

    window = _window_under(tile, target, source, raster.cube.shape)
    if 0 in window.shape:
        return np.zeros(1)
    check_pixels(raster.path, window.shape)
    has_data = np.ones(window.shape, bool) if raster.mask is None else raster.mask[window]
    bands = np.stack([*np.moveaxis(raster.cube[window], 2, 0), has_data])
    bands = bands if dtypes.check_dtype(bands.dtype) else bands.astype(np.float32)
    # GDAL wants a CRS even where there is nothing to convert.
    crs = ["EPSG:3857"] * 2 if same_crs(source.crs, target.crs) else [source.crs, target.crs]
    # On a grid twice as fine, centres fall on corners, where rounding error must not decide.
    theirs = Affine(*_moved(source, window.top - 1e-6, window.left - 1e-6))
    ours = Affine(*_moved(target, tile.top, tile.left))
    grid = {"crs": crs[1], "transform": ours, "height": tile.shape[0], "width": tile.shape[1]}
    with MemoryFile() as memory:
        with memory.open(
            "GTiff", *bands.shape[::-1], crs[0], theirs, bands.dtype, **_PLAIN
        ) as file:
            file.write(bands)
        # The default tolerance, an eighth of a pixel, would move the edges of classes.
        with memory.open() as file, WarpedVRT(file, tolerance=1e-4, **grid) as warped:
            return np.moveaxis(warped.read(), 0, 2)


def _window_under(
    tile: Window, target: Georeference, source: Georeference, shape: tuple[int, ...]
) -> Window:
    """The part of the source's grid that a tile needs: labels may cover a whole country."""
    rows, columns = np.meshgrid(*(np.linspace(side.start, side.stop, 17) for side in tile))
    points = matrix(target)[:2] @ [columns.ravel(), rows.ravel(), np.ones(rows.size)]
    points = convert(points, target.crs, source.crs)
    x, y = points[:, np.isfinite(points).all(0)]
    places = np.linalg.solve(matrix(source), [x, y, np.ones_like(x)])[[1, 0]]
    starts = np.clip(places.min(1, initial=np.inf) - _MARGIN, 0, shape[:2]).astype(int)
    stops = np.clip(places.max(1, initial=-np.inf) + _MARGIN, starts, shape[:2]).astype(int)
    return Window(*map(slice, starts.tolist(), stops.tolist()))


def _moved(georeference: Georeference, top: float, left: float) -> list[float]:
    """The transform of the grid that starts at this row and column."""
    return (matrix(georeference)[:2] @ [[1, 0, left], [0, 1, top], [0, 0, 1]]).ravel().tolist()


def _same_grid(raster: Raster, scene: Scene) -> bool:
    ours, theirs = scene.georeference, raster.georeference
    if raster.cube.shape[:2] != scene.shape[:2]:
        return False
    if ours is None or theirs is None:
        return True
    corners = np.array([[0, scene.width, 0], [0, 0, scene.height], [1, 1, 1]])
    moved = np.linalg.solve(matrix(theirs), matrix(ours) @ corners)
    return np.allclose(moved, corners, 0, 0.01) and same_crs(ours.crs, theirs.crs)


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
