"""Folders that are one cube: Zarr stores, products, captures, and a file for each band."""

import re
from pathlib import Path

from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.band_files import band_files, open_band_files
from pyg_hsi.io.formats.registry import PICTURE_ENDINGS, RASTER_ENDINGS, is_zarr, open_raster
from pyg_hsi.io.marks import kind_of
from pyg_hsi.io.raster import Raster, Wanted, reading
from pyg_hsi.io.sensors.enmap import is_enmap_image

_COMPANIONS = re.compile(
    r"(white|dark|whitedark)_?ref(erence)?(_|\.|$)"  # lab cameras
    r"|ENMAP.*-QL_"
    r"|EMIT_L\d._(RFLUNCERT|MASK|OBS)_",
    re.IGNORECASE,
)


def is_companion(path: Path) -> bool:
    """Whether a file's name shows it to be a reference or a product's quality layer."""
    return bool(_COMPANIONS.match(path.name))


def is_cube_folder(folder: Path) -> bool:
    """Whether a folder is one scene, and not a set of scenes."""
    return is_zarr(folder) or bool(_cube_files(folder))


def open_folder(folder: Path, wanted: Wanted) -> Raster:
    files = [folder] if is_zarr(folder) else _cube_files(folder)
    if not files:
        raise InputError(
            f"{folder} is a folder, but not one cube: neither a Zarr store, a product nor a file "
            "for each band. Give one of its files, or open them all with read_labelled."
        )
    return open_raster(files[0], wanted) if len(files) == 1 else open_band_files(files)


def _cube_files(folder: Path) -> list[Path]:
    """The one cube among its companions, or the files of the bands, or none."""
    if (folder / "capture").is_dir() and (captured := _cube_files(folder / "capture")):
        return captured  # Specim's layout
    rasters = _rasters(folder, RASTER_ENDINGS)
    others = [path for path in rasters if not is_companion(path)]
    if len(products := [path for path in others if is_enmap_image(path)]) == 1:
        return products
    if len(others) < len(rasters):
        cubes = [path for path in others if kind_of(path) is None]
        if len(cubes) == 1:
            return cubes
    # A map that was written among pictures does not hide them.
    pictures = _rasters(folder, PICTURE_ENDINGS) if all(map(kind_of, others)) else []
    return band_files(pictures or others)


def _rasters(folder: Path, endings: tuple[str, ...]) -> list[Path]:
    """The visible files with those endings. An ENVI pair stands as its header."""
    with reading(folder, "a folder"):
        paths = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in endings]
    headers = {path.stem for path in paths if path.suffix.lower() == ".hdr"}
    return [
        path
        for path in paths
        if not path.name.startswith(".")
        and path.is_file()
        and (path.suffix.lower() == ".hdr" or not headers & {path.name, path.stem})
    ]
