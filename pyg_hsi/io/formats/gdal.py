"""GeoTIFF, pictures and GDAL's other formats, through rasterio."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.io import DatasetReader

from pyg_hsi.data.scene import Georeference
from pyg_hsi.errors import InputError
from pyg_hsi.io.cubes import bounded_chunks
from pyg_hsi.io.raster import Legend, Raster, check_pixels, reading
from pyg_hsi.io.sidecar import TABLE_TAG, parse_table
from pyg_hsi.io.wavelengths import to_nanometres, wavelengths_in_names

_CACHE_BYTES = 2**26
_FIRST_PROCESS = os.getpid()
_PICTURES = ("PNG", "BMP", "GIF", "JPEG", "WEBP")


@contextmanager
def open_dataset(
    path: str | Path, *arguments: object, **options: object
) -> Iterator[DatasetReader]:
    """``rasterio.open`` with a small block cache; GDAL's default is 5% of the machine's memory."""
    settings = {
        "GDAL_CACHEMAX": _CACHE_BYTES,
        # Listing the folder on every opening would make a folder of scenes take quadratic time.
        "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",
    }
    with rasterio.Env(**settings):
        # Scenes without a place on the map are ordinary here.
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            dataset = rasterio.open(path, *arguments, **options)
        with dataset:
            yield dataset


class GdalCube:
    """A dataset that is opened for each read, which frees its handle and its cached blocks."""

    def __init__(self, path: Path, dataset: DatasetReader) -> None:
        self.path, self.name, self.driver = path, dataset.name, dataset.driver
        self.shape = (dataset.height, dataset.width, dataset.count)
        self.dtype = np.result_type(*set(dataset.dtypes))
        rows, columns = dataset.block_shapes[0]
        self.chunks = bounded_chunks(rows, columns, dataset.count)
        # GDAL copies whole spectra, and not band by band, when it reads plain tiles directly or
        # decodes in threads.
        self._by_pixel = self.driver == "GTiff" and dataset.interleaving == Interleaving.pixel
        is_tiled = columns != dataset.width or rows >= dataset.height
        self._is_direct = self._by_pixel and is_tiled and dataset.compression is None

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        rows, columns = (range(size)[side] for side, size in zip(window, self.shape))
        area = (rows.start, rows.stop), (columns.start, columns.stop)
        values = np.empty((self.shape[2], *(stop - start for start, stop in area)), self.dtype)
        options: dict[str, object] = {"driver": self.driver}
        if self._by_pixel:
            values = values.reshape(*values.shape[1:], self.shape[2]).transpose(2, 0, 1)
            # A forked process inherits GDAL's pool without its threads, and would wait for ever.
            options["num_threads"] = 2 if os.getpid() == _FIRST_PROCESS else 1
        with (
            reading(self.path, self.driver),
            rasterio.Env(GTIFF_DIRECT_IO=self._is_direct),
            open_dataset(self.name, **options) as file,
        ):
            if len(set(file.dtypes)) == 1:
                file.read(window=area, out=values)
            else:
                for band, out in zip(file.indexes, values):
                    file.read(band, window=area, out=out)
        return values.transpose(1, 2, 0)[:: rows.step, :: columns.step]


def open_gdal(path: Path, key: str | None = None) -> Raster:
    with reading(path, "an image"):
        with open_dataset(path.absolute()) as dataset:
            if dataset.count:
                return _describe(path, dataset)
            name = _subdataset(path, dataset.subdatasets, key)
        with open_dataset(name) as dataset:
            return _describe(path, dataset)


def georeference_of(dataset: DatasetReader) -> Georeference | None:
    if dataset.transform.is_degenerate or dataset.transform.is_identity:
        return None
    crs = dataset.crs.to_wkt() if dataset.crs else ""
    is_on_earth = crs and not crs.startswith(("LOCAL_CS", "ENGCRS"))
    return Georeference(tuple(dataset.transform)[:6], crs if is_on_earth else None)


def placement(georeference: Georeference | None) -> dict[str, object]:
    """The arguments that make rasterio write a georeference."""
    if georeference is None:
        return {}
    return {"transform": rasterio.Affine(*georeference.transform[:6]), "crs": georeference.crs}


def _subdataset(path: Path, names: list[str], key: str | None) -> str:
    by_key = {name.rpartition(":")[2].strip('"/'): name for name in names}
    if key in by_key or (key is None and len(names) == 1):
        return by_key[key] if key else names[0]
    raise InputError(f"{path} holds the images {', '.join(by_key)}. Choose one with --key.")


def _describe(path: Path, dataset: DatasetReader) -> Raster:
    tags = [_lower(dataset.tags(band)) for band in dataset.indexes]
    bad = [band for band, tag in enumerate(tags) if re.fullmatch(r"0\.?0*", tag.get("bbl", ""))]
    flags, mask = dataset.mask_flag_enums[0], None
    # GDAL calls the fourth of any four bytes alpha unless told otherwise, near infrared too.
    has_alpha = MaskFlags.alpha in flags and dataset.driver in _PICTURES
    if has_alpha or flags == [MaskFlags.per_dataset]:
        check_pixels(path, dataset.shape)
        mask = dataset.read_masks(1) > 0
    if has_alpha:
        bad.append(dataset.count - 1)
    return Raster(
        GdalCube(path, dataset),
        tuple(dict.fromkeys([path, *_other_files(dataset)])),
        wavelengths=_wavelengths(dataset, tags),
        nodata=dataset.nodata,
        bad_bands=bad,
        scale=np.array(dataset.scales),
        offset=np.array(dataset.offsets),
        georeference=georeference_of(dataset),
        mask=mask,
        legend=_legend(dataset),
        is_picture=dataset.driver in _PICTURES,
    )


def _other_files(dataset: DatasetReader) -> list[Path]:
    """The files that GDAL reads beside the first. A VRT names its sources, but not theirs."""
    files = list(map(Path, dataset.files[1:]))
    if dataset.driver == "VRT":
        for name in dataset.files[1:]:
            with suppress(RasterioIOError), open_dataset(name) as source:  # some are bare values
                files += _other_files(source)
    return files


def _wavelengths(dataset: DatasetReader, tags: list[dict[str, str]]) -> np.ndarray | None:
    shared = _lower(dataset.tags())
    unit = (shared | tags[0]).get("wavelength_units") or tags[0].get("wavelength_unit", "")
    listed = shared.get("wavelength") or shared.get("wavelengths", "")
    sources = (
        ([tag.get("wavelength", "") for tag in tags], unit),
        (re.findall(r"[^\s,{}\[\]]+", listed), unit),
        (
            (dataset.tags(n, "IMAGERY").get("CENTRAL_WAVELENGTH_UM", "") for n in dataset.indexes),
            "um",
        ),
    )
    for texts, their_unit in sources:
        try:
            centres = [float(text) for text in texts]
        except ValueError:
            continue
        if len(centres) == dataset.count:
            return to_nanometres(centres, their_unit)
    names = [tag.get("wavelength") or name for tag, name in zip(tags, dataset.descriptions)]
    return wavelengths_in_names(names)


def _legend(dataset: DatasetReader) -> Legend:
    if table := dataset.tags().get(TABLE_TAG):
        return parse_table(table)
    if dataset.colorinterp[0] != ColorInterp.palette:
        return Legend()
    return Legend(colours={code: colour[:3] for code, colour in dataset.colormap(1).items()})


def _lower(tags: dict[str, str]) -> dict[str, str]:
    return {key.lower(): value.strip() for key, value in tags.items()}
