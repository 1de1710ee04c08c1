"""Write a map as polygons in a GeoPackage."""

import errno
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pyg_hsi.postprocess.polygons import to_polygons
from pyg_hsi.strings import one_line

if TYPE_CHECKING:
    from pyg_hsi.io.maps.encoders import Band


def write_geopackage(path: Path, band: "Band") -> None:
    """A polygon for each region, with its class's code, name and colour and its size."""
    import shapely
    from pyogrio import errors, raw

    assert band.classes is not None
    names = np.array([one_line(name) for name in band.classes.names], object)
    colours = np.array([f"#{bytes(colour).hex()}" for colour in band.classes.colours], object)
    numbers = ids = None
    if band.objects:
        numbers = band.objects.index + 1
        ids = np.array([None, *map(one_line, band.objects.ids)], object)
    batches = to_polygons(band.values, band.georeference, band.classes.nodata, numbers)
    for number, polygons in enumerate(batches):
        index = np.searchsorted(band.classes.codes, polygons.codes)
        fields = {
            "class": polygons.codes.astype(np.int32),
            "name": names[index],
            "area_m2": polygons.square_metres,
            "pixels": polygons.pixels,
            "colour": colours[index],
        }
        if ids is not None:
            fields["object"] = ids[polygons.objects]
        try:
            # It would warn of the hidden file's ending, and of a scene that has no CRS.
            with warnings.catch_warnings(action="ignore"):
                raw.write(
                    str(path),
                    shapely.to_wkb(polygons.geometries),
                    list(fields.values()),
                    list(fields),
                    layer="map",
                    driver="GPKG",
                    geometry_type="Polygon",
                    crs=band.georeference and band.georeference.crs,
                    append=number > 0,
                    layer_options={"DESCRIPTION": band.mark},
                )
        except (errors.DataSourceError, errors.DataLayerError) as error:
            raise OSError(errno.EIO, "the disk did not take all of it") from error
