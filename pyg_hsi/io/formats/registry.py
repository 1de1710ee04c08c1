"""Open a file with the reader for its format, importing only that reader's library."""

import pkgutil
from collections.abc import Callable
from pathlib import Path

from pyg_hsi.errors import InputError
from pyg_hsi.io.file_cube import file_versions, unchanged
from pyg_hsi.io.formats.envi import (
    DATA_ENDINGS,
    find_header,
    header_candidates,
    open_envi,
    with_header,
)
from pyg_hsi.io.formats.envi_header import read_header
from pyg_hsi.io.raster import Raster, Wanted, reading
from pyg_hsi.io.sensors.enmap import enmap_image, with_enmap_metadata
from pyg_hsi.io.sidecar import with_sidecar

PICTURE_ENDINGS = (".png", ".bmp", ".gif", ".jpg", ".jpeg")
VECTOR_ENDINGS = (".gpkg", ".shp", ".geojson", ".json", ".fgb", ".kml", ".gml", ".zip")
ROI_ENDINGS = (".txt", ".roi")
ZARR_METADATA = ("zarr.json", ".zgroup", ".zarray", ".zattrs", ".zmetadata")

_HDF5 = b"\x89HDF\r\n\x1a\n"
# A signature, where it stands, and the reader. MATLAB 7.3 puts its own text before HDF5's.
_SIGNATURES = (
    (b"\x93NUMPY", 0, "npy:open_npy"),
    (_HDF5, 0, "hdf5:open_hdf5"),
    (_HDF5, 512, "hdf5:open_hdf5"),
    (b"CDF\x01", 0, "netcdf3:open_netcdf3"),
    (b"CDF\x02", 0, "netcdf3:open_netcdf3"),
    (b"CDF\x05", 0, "netcdf3:refuse_cdf5"),
    *((mark, 0, "tiff:open_tiff") for mark in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
)
_ENDINGS = {
    ".npy": "npy:open_npy",
    ".npz": "npy:open_npz",
    ".mat": "matlab:open_matlab",
    **dict.fromkeys((".h5", ".hdf5", ".he5", ".nc", ".nc4", ".nxs"), "hdf5:open_hdf5"),
}
_GDAL_ENDINGS = (".tif", ".tiff", ".jp2", ".pix", ".vrt")
RASTER_ENDINGS = (".hdr", *_ENDINGS, *_GDAL_ENDINGS, *DATA_ENDINGS)


def check_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder, but one file is needed here.")
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the name and the folder.")


def is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ZARR_METADATA)


def open_raster(path: Path, wanted: Wanted) -> Raster:
    """Open a cube, a label raster or a mask, reading as little of it as the format allows."""
    if is_zarr(path):
        return _reader("zarr:open_zarr")(path, wanted)
    check_file(path)
    path = enmap_image(path) or path
    with unchanged(file_versions([path])):
        return with_enmap_metadata(with_sidecar(_open(path, wanted)))


def _reader(name: str) -> Callable[[Path, Wanted], Raster]:
    return pkgutil.resolve_name(f"pyg_hsi.io.formats.{name}")


def _open(path: Path, wanted: Wanted) -> Raster:
    ending = path.suffix.lower()
    if ending == ".hdr":
        return open_envi(path)
    # A header may share its name with a quick look or a copy in another format.
    if ending not in (*_ENDINGS, *_GDAL_ENDINGS, *PICTURE_ENDINGS) and (found := find_header(path)):
        return open_envi(found, path)
    with reading(path, "an image"), path.open("rb") as file:
        start = file.read(1024)
    if not start:
        raise InputError(f"{path} is empty. Copy it again.")
    readers = (reader for mark, at, reader in _SIGNATURES if start.startswith(mark, at))
    reader = next(readers, _ENDINGS.get(ending))
    raster = _reader(reader)(path, wanted) if reader else _open_other(path, wanted)
    # ENVI keeps the wavelengths of a TIFF in a header beside it.
    if reader == "tiff:open_tiff" and (found := find_header(path)):
        header = read_header(found)
        if "tiff" in header.get("file type", "").lower():
            return with_header(raster, header)
    return raster


def _open_other(path: Path, wanted: Wanted) -> Raster:
    from pyg_hsi.io.formats.gdal import open_gdal

    ending = path.suffix.lower()
    if ending in (*VECTOR_ENDINGS, ".csv"):
        kind = "a list of scenes" if ending == ".csv" else "a vector file or an archive"
        raise InputError(f"{path} is {kind}, but the {wanted.role} must be one raster here.")
    try:
        return open_gdal(path, wanted.key)
    except InputError as error:
        if ending in (*_GDAL_ENDINGS, *PICTURE_ENDINGS) or error.__cause__ is None:
            raise
        tried = ", ".join(str(one) for one in header_candidates(path) if one.suffix == ".hdr")
        raise InputError(
            f"{path} is in no format that pyg_hsi or GDAL knows. If it is ENVI data, put its "
            f"header beside it; tried {tried}."
        ) from error
