"""TIFF stacks, Zarr, folders of bands, ESRI headers and flat MATLAB files."""

import numpy as np
import pytest
import scipy.io
import tifffile
import xarray
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from rasterio import Affine

from pyg_hsi import InputError, read_scene
from pyg_hsi.api import list_scenes
from tests.io.samples import CUBE, GRID, WAVELENGTHS, geotiff

few = settings(max_examples=6)


def pages(folder, cube):
    with tifffile.TiffWriter(folder / "x.tif") as file:
        for band in cube.transpose(2, 0, 1):
            file.write(band, compression="zlib")
    return folder / "x.tif"


def imagej(folder, cube):
    tifffile.imwrite(folder / "x.tif", cube.astype("f4").transpose(2, 0, 1), imagej=True)
    return folder / "x.tif"


def rows_as_pages(folder, cube):
    options = {"metadata": {"axes": "YXC"}, "photometric": "minisblack", "byteorder": ">"}
    tifffile.imwrite(folder / "x.tif", cube, **options)
    return folder / "x.tif"


def store(folder, cube, version=3):
    array = xarray.DataArray(cube, dims=("y", "x", "band"), name="cube").transpose("band", "x", "y")
    encoding = {"cube": {"chunks": (3, 4, 4), "_FillValue": 0}}
    array.to_zarr(folder / "x.zarr", zarr_format=version, consolidated=False, encoding=encoding)
    return folder / "x.zarr"


def old_store(folder, cube):
    return store(folder, cube, version=2)


def bands(folder, cube):
    for number in range(cube.shape[2]):
        geotiff(folder / f"LC08_SR_B{number + 1}.TIF", cube[..., number])
    for other in "ST_B10", "QA_PIXEL":
        geotiff(folder / f"LC08_{other}.TIF", cube[..., 0])
    return folder


def esri(folder, cube):
    (folder / "x.BIL").write_bytes(cube.astype(">u2").transpose(0, 2, 1).tobytes())
    sizes = "NROWS {}\nNCOLS {}\nNBANDS {}\n".format(*cube.shape)
    (folder / "x.HDR").write_text(f"BYTEORDER M\nLAYOUT BIL\nNBITS 16\n{sizes}")
    return folder / "x.HDR"


def flat(folder, cube):
    height, width, _ = cube.shape
    matrix = np.column_stack([cube[r, c] for c in range(width) for r in range(height)])
    scipy.io.savemat(
        folder / "x.mat", {"A": matrix[:2], "nRow": height, "nCol": width, "V": matrix}
    )
    return folder / "x.mat"


every_container = pytest.mark.parametrize(
    "write", [pages, imagej, rows_as_pages, store, old_store, bands, esri, flat]
)


@every_container
@few
@given(
    shape=st.tuples(st.integers(3, 12), st.integers(3, 12), st.integers(2, 12)),
    dtype=st.sampled_from(["u1", "i2", "f4"]),
)
def test_any_size_and_type_comes_back_by_window(tmp_path_factory, write, shape, dtype):
    cube = np.random.default_rng(shape).integers(1, 256, shape).astype(dtype)
    scene = read_scene(write(tmp_path_factory.mktemp("cube"), cube))
    assert np.array_equal(scene.read(np.s_[1:, 1:-1]), cube[1:, 1:-1])


@every_container
@pytest.mark.parametrize("kept", [0.1, 0.6])
def test_a_cut_file_is_named_in_one_line(tmp_path, write, kept):
    path = write(tmp_path, CUBE)
    files = [file for file in sorted(tmp_path.rglob("*")) if file.is_file() and "B" in file.name]
    cut = (files or [file for file in sorted(tmp_path.rglob("*")) if file.is_file()])[0]
    cut.write_bytes(cut.read_bytes()[: int(kept * cut.stat().st_size)])
    with pytest.raises(InputError, match=r"^.*(x\.\w+|B1\.TIF).*$"):
        read_scene(path).read()


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_an_array_in_a_tiff_is_turned_by_its_values(tmp_path, fields, order):
    tifffile.imwrite(tmp_path / "x.tif", fields[0].transpose(order))
    assert np.array_equal(read_scene(tmp_path / "x.tif").read(), fields[0])


def test_a_tiff_of_four_axes_or_with_entities_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", np.stack([CUBE, CUBE]))
    with pytest.raises(InputError, match="2 x 6 x 8 x 5"):
        read_scene(tmp_path / "x.tif")
    xml = '<?xml version="1.0"?><!DOCTYPE OME [<!ENTITY a "b">]><OME>&a;</OME>'
    tifffile.imwrite(tmp_path / "x.tif", CUBE, description=xml, metadata=None)
    with pytest.raises(InputError, match="XML entities"):
        read_scene(tmp_path / "x.tif")


def test_an_array_in_a_store_keeps_the_stores_wavelengths(tmp_path):
    zarr.save_group(tmp_path / "x.zarr", cube=CUBE, wavelength=np.array(WAVELENGTHS))
    assert read_scene(tmp_path / "x.zarr" / "cube").wavelengths.tolist() == WAVELENGTHS


@pytest.mark.parametrize(
    "names",
    [
        ["T33_B02", "T33_B08", "T33_B8A", "T33_B09", "T33_B11"],
        ["blue", "green", "red", "red_edge", "nir"],
        ["leaf_450nm", "leaf_550nm", "leaf_650nm", "leaf_1400nm", "leaf_2200nm"],
        ["toy_8", "toy_9", "toy_10", "toy_11", "toy_12"],
    ],
)
def test_files_are_stacked_in_the_order_of_their_bands(tmp_path, names):
    for name, band in zip(names, CUBE.astype("u1").transpose(2, 0, 1)):
        Image.fromarray(band).save(tmp_path / f"{name}.png")
    scene = read_scene(tmp_path)
    assert np.array_equal(scene.read(), CUBE)
    assert np.array_equal(scene.wavelengths, WAVELENGTHS if "nm" in names[0] else None)


def test_a_coarser_band_is_repeated_and_a_shifted_one_refused(tmp_path):
    bands(tmp_path, CUBE[..., :3])
    coarse = CUBE[::2, ::2, 0]
    geotiff(tmp_path / "LC08_SR_B1.TIF", coarse, transform=Affine(60, 0, GRID.c, 0, -60, GRID.f))
    assert np.array_equal(read_scene(tmp_path).read()[..., 0], np.kron(coarse, np.ones((2, 2))))
    geotiff(tmp_path / "LC08_SR_B1.TIF", CUBE[..., 0], transform=Affine(30, 0, 0, 0, -30, 0))
    with pytest.raises(InputError, match="is not one band on the grid"):
        read_scene(tmp_path)


def test_cubes_and_series_of_plots_stay_separate_scenes(tmp_path):
    for name in "north_1", "north_2", "north_3", "south_1", "south_2":
        geotiff(tmp_path / f"{name}.tif", CUBE[..., 0])
    assert len(list_scenes(tmp_path)) == 5
    for name in "plot_b1", "plot_b2":
        geotiff(tmp_path / f"{name}.tif")
    assert len(list_scenes(tmp_path)) == 7
