"""GeoTIFF, pictures and GDAL's other formats, through rasterio."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioIOError
from rasterio.io import DatasetReader

from pyg_hsi.data.scene import Georeference
from pyg_hsi.data.spectral_axis import SpectralAxis, spectral_axis
from pyg_hsi.errors import InputError
from pyg_hsi.io.formats.raw import RawArray
from pyg_hsi.io.raster import Legend, Raster, check_pixels, reading
from pyg_hsi.io.sidecar import TABLE_TAG, parse_table
from pyg_hsi.io.wavelengths import centres_in_names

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
        # Only by a listing, though, does GDAL find an ESRI header that ends in capitals.
        "GDAL_DISABLE_READDIR_ON_OPEN": not str(path).endswith((".BIL", ".BIP", ".BSQ")),
    }
    with rasterio.Env(**settings):
        # Scenes without a place on the map are ordinary here.
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            dataset = rasterio.open(path, *arguments, **options)
        with dataset:
            yield dataset


class GdalCube:
    """A dataset that is opened for each read, which frees its handle and its cached blocks."""

    def __init__(self, path: Path, dataset: DatasetReader, bands: Sequence[int] = ()) -> None:
        self.path, self.name, self.driver = path, dataset.name, dataset.driver
        self.bands = list(bands or dataset.indexes)
        self.shape = (dataset.height, dataset.width, len(self.bands))
        self.dtype = np.result_type(*set(dataset.dtypes))
        rows, columns = dataset.block_shapes[0]
        is_by_band = dataset.interleaving == Interleaving.band
        self.chunks = (rows, columns, 1 if is_by_band else len(self.bands))
        # GDAL copies whole spectra, and not band by band, when it reads plain tiles directly or
        # decodes in threads.
        self._by_pixel = self.driver == "GTiff" and dataset.interleaving == Interleaving.pixel
        is_tiled = columns != dataset.width or rows >= dataset.height
        self._is_direct = self._by_pixel and is_tiled and dataset.compression is None

    def __getitem__(self, window: tuple[slice, ...]) -> np.ndarray:
        rows, columns = (range(size)[side] for side, size in zip(window[:2], self.shape))
        bands = self.bands[window[2]] if len(window) > 2 else self.bands
        area = (rows.start, rows.stop), (columns.start, columns.stop)
        values = np.empty((len(bands), *(stop - start for start, stop in area)), self.dtype)
        options: dict[str, object] = {"driver": self.driver}
        if self._by_pixel:
            values = values.reshape(*values.shape[1:], len(bands)).transpose(2, 0, 1)
            # A forked process inherits GDAL's pool without its threads, and would wait for ever.
            options["num_threads"] = 2 if os.getpid() == _FIRST_PROCESS else 1
        with (
            reading(self.path, self.driver),
            rasterio.Env(GTIFF_DIRECT_IO=self._is_direct),
            open_dataset(self.name, **options) as file,
        ):
            if len(set(file.dtypes)) == 1:
                file.read(bands, window=area, out=values)
            else:
                for band, out in zip(bands, values):
                    file.read(band, window=area, out=out)
        return values.transpose(1, 2, 0)[:: rows.step, :: columns.step]


def open_gdal(path: Path, key: str | None = None) -> Raster:
    with reading(path, "an image"):
        with open_dataset(path.absolute()) as dataset:
            if dataset.count and not (key and dataset.subdatasets):
                return _describe(path, dataset)
            name = _subdataset(path, dataset.subdatasets, key)
        with open_dataset(name) as dataset:
            return _describe(path, dataset)


def open_page(path: Path, offset: int) -> GdalCube:
    """The values of the TIFF page that is described at that offset."""
    with open_dataset(f"GTIFF_DIR:off:{offset}:{path.absolute()}", driver="GTiff") as dataset:
        return GdalCube(path, dataset)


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
    # A TIFF's pages go by number, and other formats' arrays by name.
    by_key = {n.split(":")[1 if n.startswith("GTIFF") else -1].strip('"/'): n for n in names}
    if key in by_key or (key is None and len(names) == 1):
        return by_key[key] if key else names[0]
    raise InputError(f"{path} holds the images {', '.join(by_key)}. Choose one with --key.")


def _describe(path: Path, dataset: DatasetReader) -> Raster:
    check_pixels(path, dataset.shape)
    # GDAL would fill a short file with zeros.
    if dataset.driver == "EHdr" and "NBITS" not in dataset.tags(1, "IMAGE_STRUCTURE"):
        shape = (*dataset.shape, dataset.count)
        RawArray(path, shape, np.dtype(dataset.dtypes[0])).check_size()
    alpha, mask = _alpha_band(dataset), None
    if alpha:
        mask = dataset.read(alpha) > 0
    elif dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
        mask = dataset.read_masks(1) > 0
    bands = [band for band in dataset.indexes if band != alpha or dataset.driver in _PICTURES]
    tags = [_lower(dataset.tags(band)) for band in bands]
    is_flagged = [bool(re.fullmatch(r"0\.?0*", tag.get("bbl", ""))) for tag in tags]
    return Raster(
        GdalCube(path, dataset, bands),
        tuple(dict.fromkeys([path, *_other_files(dataset)])),
        spectral_axis=_spectral_axis(dataset, bands, tags),
        nodata=dataset.nodata,
        bad_bands=[n for n, band in enumerate(bands) if is_flagged[n] or band == alpha],
        scale=np.take(dataset.scales, np.subtract(bands, 1)),
        offset=np.take(dataset.offsets, np.subtract(bands, 1)),
        georeference=georeference_of(dataset),
        mask=mask,
        legend=_legend(dataset),
        is_picture=dataset.driver in _PICTURES,
    )


def _alpha_band(dataset: DatasetReader) -> int | None:
    """The number of the band that says where there is data, if there is one."""
    if str(dataset.descriptions[-1]).lower() == "alpha" and dataset.count > 1:
        return dataset.count
    if ColorInterp.alpha not in dataset.colorinterp or dataset.count == 1:
        return None
    band = dataset.colorinterp.index(ColorInterp.alpha) + 1
    if dataset.driver in _PICTURES or band != 4:
        return band
    # Writers call a fourth band alpha unless told otherwise, near infrared too.
    sample = dataset.read(band, out_shape=(min(dataset.height, 64), min(dataset.width, 64)))
    is_clear_or_opaque = (sample == 0) | (sample == sample.max())
    return band if is_clear_or_opaque.mean() > 0.9 and sample.any() else None


def _other_files(dataset: DatasetReader) -> list[Path]:
    """The files that GDAL reads beside the first. A VRT names its sources, but not theirs."""
    files = list(map(Path, dataset.files[1:]))
    if dataset.driver == "VRT":
        for name in dataset.files[1:]:
            with suppress(RasterioIOError), open_dataset(name) as source:  # some are bare values
                files += _other_files(source)
    return files


def _spectral_axis(
    dataset: DatasetReader, bands: list[int], tags: list[dict[str, str]]
) -> SpectralAxis | None:
    shared = _lower(dataset.tags())
    unit = (shared | tags[0]).get("wavelength_units") or tags[0].get("wavelength_unit", "")
    listed = shared.get("wavelength") or shared.get("wavelengths", "")
    sources = (
        ([tag.get("wavelength", "") for tag in tags], unit),
        (re.findall(r"[^\s,{}\[\]]+", listed), unit),
        ((dataset.tags(n, "IMAGERY").get("CENTRAL_WAVELENGTH_UM", "") for n in bands), "um"),
        ([tag.get("wavenumber", "") for tag in tags], "cm-1"),
    )
    for texts, their_unit in sources:
        try:
            centres = [float(text) for text in texts]
        except ValueError:
            continue
        if len(centres) == len(bands):
            return spectral_axis(centres, their_unit)
    names = dataset.descriptions
    return centres_in_names(tag.get("wavelength") or names[n - 1] for n, tag in zip(bands, tags))


def _legend(dataset: DatasetReader) -> Legend:
    if table := dataset.tags().get(TABLE_TAG):
        return parse_table(table)
    if dataset.colorinterp[0] != ColorInterp.palette:
        return Legend()
    return Legend(colours={code: colour[:3] for code, colour in dataset.colormap(1).items()})


def _lower(tags: dict[str, str]) -> dict[str, str]:
    return {key.lower(): value.strip() for key, value in tags.items()}
