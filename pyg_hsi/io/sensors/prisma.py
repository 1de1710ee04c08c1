"""PRISMA's products: a cube for each of two detectors, described by the file's attributes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyg_hsi.data.coordinates import Attributes, Georeference
from pyg_hsi.data.spectral_axis import spectral_axis
from pyg_hsi.errors import InputError
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.crs import wkt
from pyg_hsi.io.cubes import Oriented, Stacked
from pyg_hsi.io.raster import Raster, Wanted, describe_shape

_PIXEL_METRES = 30.0


def open_prisma(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Raster | None:
    """Both detectors' bands in order of wavelength. A key picks one detector."""
    cubes = [
        one
        for one in variables
        if one.name.endswith(("_HCO/Data Fields/VNIR_Cube", "_HCO/Data Fields/SWIR_Cube"))
        and (wanted.key or one.name).strip("/") in (one.name, one.leaf)
    ]
    if not cubes or wanted.role != "cube":
        return None
    facts = cubes[0].inherited
    centres, scale, offset = np.hstack([_bands(path, cube, facts) for cube in cubes])
    if len({cube.shape[::2] for cube in cubes}) > 1:
        sizes = " and ".join(describe_shape(cube.shape) for cube in cubes)
        raise InputError(f"The cubes of {path} differ in size: {sizes}. Choose one with --key.")
    order = [band for band in np.argsort(centres, kind="stable") if centres[band] > 0]
    return Raster(
        Stacked([Oriented(cube.open(), (0, 2, 1)) for cube in cubes], order),
        (path,),
        spectral_axis=spectral_axis(centres[order].astype(np.float32), "nm"),
        scale=scale[order],
        offset=offset[order],
        georeference=_georeference(facts) if "_L2D_" in cubes[0].name else None,
    )


def _bands(path: Path, cube: Variable, facts: Attributes) -> np.ndarray:
    """Each band's centre, which is 0 if the band is unused, its scale and its offset."""
    detector = cube.leaf[:4].lower()
    centres = np.ravel(facts[f"list_cw_{detector}"]) * facts.get(f"list_cw_{detector}_flags", 1)
    if len(centres) != cube.shape[1]:
        raise InputError(
            f"{path} lists {len(centres)} wavelengths for {cube.leaf}, which is "
            f"{describe_shape(cube.shape)} with its bands in the middle. Download it again."
        )
    if "_L1_" in cube.name:
        scale, offset = 1 / facts[f"scalefactor_{detector}"], -facts[f"offset_{detector}"]
    else:
        offset = facts[f"l2scale{detector}min"]
        scale = (facts[f"l2scale{detector}max"] - offset) / 65535
    return np.array(np.broadcast_arrays(centres, scale, offset))


def _georeference(facts: Attributes) -> Georeference:
    """The corner's coordinates are those of its pixel's centre."""
    x, y = (float(facts[f"product_ulcorner_{axis}"]) for axis in ("easting", "northing"))
    size = _PIXEL_METRES
    transform = (size, 0.0, x - size / 2, 0.0, -size, y + size / 2)
    return Georeference(transform, wkt(f"EPSG:{int(facts['epsg_code'])}"))
