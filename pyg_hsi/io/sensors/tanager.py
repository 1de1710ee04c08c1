"""Planet's Tanager products in HDF-EOS5: ortho scenes on a grid, and basic ones as a swath."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pyg_hsi.data.coordinates import Georeference
from pyg_hsi.io.arrays.open import open_variables
from pyg_hsi.io.arrays.variables import Variable
from pyg_hsi.io.crs import wkt
from pyg_hsi.io.raster import Raster, Wanted


def open_tanager(path: Path, variables: Sequence[Variable], wanted: Wanted) -> Raster | None:
    fields = {
        one.leaf: one for one in variables if re.match("HDFEOS/(GRIDS|SWATHS)/HYP/", one.name)
    }
    cube = fields.get("surface_reflectance") or fields.get("toa_radiance")
    if cube is None:
        return None
    if wanted.role == "cube":
        wanted = replace(wanted, key=wanted.key or cube.name, band_axis=0)
    raster = open_variables(path, variables, wanted)
    if wanted.role == "cube" and "nodata_pixels" in fields:
        raster = replace(raster, mask=fields["nodata_pixels"].values() == 0)
    if "/SWATHS/" in cube.name:
        return raster
    structure = {one.name: one for one in variables}["HDFEOS INFORMATION/StructMetadata.0"]
    return replace(raster, georeference=_georeference(cube, structure.text()))


def _georeference(cube: Variable, structure: str) -> Georeference:
    """The grid between the outer corners that HDF-EOS's description gives."""
    facts = dict(re.findall(r"(?m)^[ \t]*(\w+) *= *\(?([^)\r\n]*)", structure))
    left, top = map(float, facts["UpperLeftPointMtrs"].split(","))
    right, bottom = map(float, facts["LowerRightMtrs"].split(","))
    height, width = cube.shape[1:]
    if (code := cube.inherited.get("epsg_code")) is None:
        zone = int(facts["ZoneCode"])  # negative in the south
        code = (32600 if zone > 0 else 32700) + abs(zone)
    transform = ((right - left) / width, 0.0, left, 0.0, (bottom - top) / height, top)
    return Georeference(transform, wkt(f"EPSG:{int(code)}"))
