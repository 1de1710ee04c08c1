"""NEON's flight lines and tiles, which are placed by a line of an ENVI header."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pyg_hsi.io.formats.envi_georeference import read_georeference
from pyg_hsi.io.formats.envi_header import Header
from pyg_hsi.io.formats.variables import Attributes, Variable, open_variables
from pyg_hsi.io.raster import Raster, Wanted


def open_neon(
    path: Path, variables: Sequence[Variable], attributes: Attributes, wanted: Wanted
) -> Raster | None:
    map_info = next((one for one in variables if one.name.endswith("/Map_Info")), None)
    if map_info is None:
        return None
    header = Header(path, {"map info": map_info.values().item(0).decode()})
    return replace(open_variables(path, variables, wanted), georeference=read_georeference(header))
