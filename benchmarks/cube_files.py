"""Write one int16 cube in each format, as its usual writer would. Each function gives the path."""

from functools import partial

import h5py
import numpy as np
import rasterio
import scipy.io
import tifffile
import xarray

INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(2, 0, 364000, 0, -2, 5809000)}
MAP_INFO = "UTM, 1, 1, 364000, 5809000, 30, 30, 33, North, WGS-84"


def centres(cube):
    return np.linspace(400, 2500, cube.shape[2]).round(2)


def envi(folder, cube, interleave="bil", name="cube"):
    path = folder / f"{name}.hdr"
    height, width, bands = cube.shape
    with path.with_suffix(f".{interleave}").open("wb") as file:
        for slab in cube.transpose(INTERLEAVES[interleave]):
            file.write(slab.tobytes())
    path.write_text(
        f"ENVI\nsamples = {width}\nlines = {height}\nbands = {bands}\ndata type = 2\n"
        f"interleave = {interleave}\nwavelength = {{{', '.join(map(str, centres(cube)))}}}\n"
    )
    return path


def capture(folder, cube):
    ripple = np.random.default_rng(0).integers(0, 20, (50, *cube.shape[1:]), np.int16)
    envi(folder, ripple + 10_000, name="WHITEREF_cube")
    envi(folder, ripple, name="DARKREF_cube")
    return envi(folder, cube)


def esri(folder, cube):
    path = envi(folder, cube)
    sizes = "NROWS {}\nNCOLS {}\nNBANDS {}\n".format(*cube.shape)
    path.write_text(f"BYTEORDER I\nLAYOUT BIL\n{sizes}NBITS 16\nPIXELTYPE SIGNEDINT\n")
    return path


def geotiff(folder, cube, name="cube.tif", **options):
    height, width, bands = cube.shape
    options |= PLACE | {"dtype": cube.dtype}
    with rasterio.open(folder / name, "w", "GTiff", width, height, bands, **options) as file:
        for top in range(0, height, 256):
            strip = cube[top : top + 256].transpose(2, 0, 1)
            file.write(strip, window=((top, top + strip.shape[1]), (0, width)))
    return folder / name


def band_folder(folder, cube):
    (folder / "bands").mkdir()
    for number, band in enumerate(np.ascontiguousarray(cube.transpose(2, 0, 1)), 1):
        geotiff(folder / "bands", band[..., None], f"scene_B{number}.tif")
    return folder / "bands"


def tiff_stack(folder, cube, **options):
    tifffile.imwrite(folder / "cube.tif", cube.transpose(2, 0, 1), **options)
    return folder / "cube.tif"


def enmap(folder, cube):
    bands = "".join(
        f"<bandID><wavelengthCenterOfBand>{nm}</wavelengthCenterOfBand>"
        "<GainOfBand>0.0001</GainOfBand><OffsetOfBand>0</OffsetOfBand></bandID>"
        for nm in centres(cube)
    )
    (folder / "ENMAP01-METADATA.XML").write_text(
        f"<level_X><specific><bandCharacterisation>{bands}</bandCharacterisation></specific></level_X>"
    )
    return geotiff(folder, cube, "ENMAP01-SPECTRAL_IMAGE.TIF", interleave="band", nodata=-32768)


def hdf5(folder, arrays, attributes=(), **options):
    """``options`` apply to the cubes, and ``attributes`` are by the name of their owner."""
    with h5py.File(folder / "cube.h5", "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, **(options if np.ndim(array) == 3 else {}))
        for name in attributes:
            file[name].attrs.update(attributes[name])
    return folder / "cube.h5"


def neon(folder, cube):
    name = "SJER/Reflectance/Reflectance_Data"
    arrays = {name: cube, "SJER/Wavelength": centres(cube), "SJER/Map_Info": MAP_INFO}
    facts = {name: {"Scale_Factor": 1e4, "Data_Ignore_Value": -9999.0}}
    return hdf5(folder, arrays, facts, chunks=(100, 32, 25), compression=1)


def pace(folder, cube):
    name = "geophysical_data/Rrs"
    arrays = {name: cube, "sensor_band_parameters/wavelength_3d": centres(cube)}
    limits = np.int16([-32767, -30000, 25000])
    facts = dict(zip(("_FillValue", "valid_min", "valid_max"), limits), scale_factor=2e-6)
    return hdf5(folder, arrays, {name: facts}, chunks=(32, 256, 40), compression=1, shuffle=True)


def prisma(folder, cube):
    arrays, facts = {}, {"Epsg_Code": 32633}
    facts |= {"Product_ULcorner_easting": 364015.0, "Product_ULcorner_northing": 5808985.0}
    for detector, bands in ("Vnir", np.s_[59::-1]), ("Swir", np.s_[:59:-1]):
        name = f"HDFEOS/SWATHS/PRS_L2D_HCO/Data Fields/{detector.upper()}_Cube"
        arrays[name] = cube[..., bands].view(np.uint16).transpose(0, 2, 1)
        facts[f"List_Cw_{detector}"] = centres(cube)[bands]
        facts |= {f"L2Scale{detector}Min": 0.0, f"L2Scale{detector}Max": 1.0}
    return hdf5(folder, arrays, {"/": facts})


def tanager(folder, cube):
    name = "HDFEOS/SWATHS/HYP/Data Fields/surface_reflectance"
    facts = {name: {"wavelengths": centres(cube), "_FillValue": -9999}}
    return hdf5(folder, {name: cube.transpose(2, 0, 1)}, facts)


def zarr(folder, cube):
    array = xarray.DataArray(cube.transpose(2, 0, 1), dims=("band", "y", "x"), name="cube")
    array.to_zarr(folder / "cube.zarr", consolidated=False)
    return folder / "cube.zarr"


def matlab(folder, cube, **options):
    scipy.io.savemat(folder / "cube.mat", {"cube": cube}, **options)
    return folder / "cube.mat"


def flat_matlab(folder, cube):
    height, width, bands = cube.shape
    matrix = cube.transpose(1, 0, 2).reshape(-1, bands).T
    scipy.io.savemat(folder / "cube.mat", {"V": matrix, "nRow": height, "nCol": width})
    return folder / "cube.mat"


WRITERS = {
    "ENVI": envi,
    "ENVI with references": capture,
    "ESRI": esri,
    "GeoTIFF": partial(geotiff, tiled=True),
    "GeoTIFF, deflate": partial(geotiff, compress="deflate", zlevel=1),
    "TIFF stack": tiff_stack,
    "A file for each band": band_folder,
    "EnMAP": enmap,
    "PRISMA": prisma,
    "Tanager": tanager,
    "NEON, deflate": neon,
    "PACE, deflate": pace,
    "Zarr, Zstandard": zarr,
    "MATLAB 5": matlab,
    "MATLAB 5, flat": flat_matlab,
    "MATLAB 7, deflate": partial(matlab, do_compression=True),
}
