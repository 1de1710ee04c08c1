import h5py
import numpy as np
import pytest
import rasterio
import scipy.io
import scipy.sparse

from pyg_hsi import InputError, read_labels, read_scene
from pyg_hsi.api import read_labelled
from tests.io.samples import CODES, CUBE, GRID, UTM, WAVELENGTHS, hdf5, matlab73, npy

FIRST = CUBE.transpose(2, 0, 1)
WRITERS = {
    "v5.mat": lambda path, **arrays: scipy.io.savemat(path, arrays),
    "v7.mat": lambda path, **arrays: scipy.io.savemat(path, arrays, do_compression=True),
    "struct.mat": lambda path, **arrays: scipy.io.savemat(path, {"data": arrays}),
    "v73.mat": matlab73,
    "chunked73.mat": lambda path, **arrays: matlab73(path, "gzip", **arrays),
    "x.h5": hdf5,
    "nested.hdf5": lambda path, **arrays: hdf5(path, **{f"a/b/{k}": v for k, v in arrays.items()}),
    "plain.npz": np.savez,
    "small.npz": np.savez_compressed,
}


@pytest.fixture(params=WRITERS)
def write(request, tmp_path):
    def write(**arrays):
        WRITERS[request.param](tmp_path / request.param, **arrays)
        return tmp_path / request.param

    return write


def test_the_only_cube_is_taken_the_right_way_round(write):
    path = write(cube=CUBE, gt=CODES, wavelengths=np.divide(WAVELENGTHS, 1000), count=np.array([3]))
    scene = read_scene(path)
    assert np.array_equal(scene.read(), CUBE)
    assert np.array_equal(scene.read(np.s_[1:4, 2:7]), CUBE[1:4, 2:7])
    assert scene.wavelengths.tolist() == WAVELENGTHS
    assert np.array_equal(read_labels(path, scene), CODES)


def test_several_cubes_are_listed(write):
    path = write(raw=CUBE[:, :, :3], clean=CUBE, train=CODES, test=CODES * 2)
    with pytest.raises(InputError, match=r"raw \(6 x 8 x 3\).*--key"):
        read_scene(path)
    with pytest.raises(InputError, match=r"named 'other'.*clean \(6 x 8 x 5\)"):
        read_scene(path, key="other")
    with pytest.raises(InputError, match=r"train \(6 x 8\).*--field"):
        read_labels(path)
    [scene], [labels] = read_labelled(path, path, key="clean", field="test")
    assert np.array_equal(scene.read(), CUBE)
    assert np.array_equal(labels, CODES * 2)


def test_the_wavelength_count_shows_bands_first(write):
    assert np.array_equal(read_scene(write(x=FIRST, wl=np.array(WAVELENGTHS))).read(), CUBE)


def test_the_labels_shape_shows_bands_first(tmp_path, write):
    [scene], _ = read_labelled(write(x=FIRST), npy(tmp_path / "gt.npy", CODES))
    assert np.array_equal(scene.read(), CUBE)


def test_labels_in_the_same_file_show_bands_first(write):
    path = write(x=FIRST, y=CODES)
    assert np.array_equal(read_labelled(path, path)[0][0].read(), CUBE)


def test_a_damaged_file_is_refused(write):
    path = write(cube=CUBE)
    path.write_bytes(path.read_bytes()[:-150])
    with pytest.raises(InputError, match=path.name):
        read_scene(path).read()


def test_the_values_show_bands_first(write):
    assert np.array_equal(read_scene(write(x=FIRST)).read(), CUBE)


def test_bands_are_never_guessed_to_be_last(tmp_path):
    noise = np.random.default_rng(0).random((12, 24, 30), np.float32)
    path = npy(tmp_path / "x.npy", noise)
    with pytest.raises(InputError, match=r"12 x 24 x 30.*--band-axis"):
        read_scene(path)
    assert np.array_equal(read_scene(path, band_axis=0).read(), noise.transpose(1, 2, 0))
    with pytest.raises(InputError, match="0, 1 or 2"):
        read_scene(path, band_axis=3)


@pytest.mark.parametrize("array", [np.asfortranarray(CUBE), CUBE.astype(">f8"), CUBE[None]])
def test_any_npy_layout(tmp_path, array):
    assert np.array_equal(read_scene(npy(tmp_path / "x.npy", array)).read(), CUBE)


@pytest.mark.parametrize("array", [CODES, CUBE.astype(object), CUBE.astype(complex), CUBE[:0]])
def test_other_arrays_are_no_cube(tmp_path, array):
    with pytest.raises(InputError, match="holds no cube"):
        read_scene(npy(tmp_path / "x.npy", array))


COORDINATES = {
    "y": GRID.f + GRID.e * (np.arange(6) + 0.5),
    "x": GRID.c + GRID.a * (np.arange(8) + 0.5),
    "band": np.array(WAVELENGTHS),
}
ATTRIBUTES = {"scale_factor": 0.5, "add_offset": 1.0, "_FillValue": -1, "grid_mapping": "crs"}


def netcdf4(path, values, dimensions):
    with h5py.File(path, "w") as file:
        file.create_dataset("rfl", data=values, chunks=(2, 2, 2)).attrs.update(ATTRIBUTES)
        file.create_dataset("crs", data=0).attrs["crs_wkt"] = rasterio.CRS.from_string(UTM).wkt
        for axis, name in zip(file["rfl"].dims, dimensions):
            file.create_dataset(name, data=COORDINATES[name]).make_scale(name)
            axis.attach_scale(file[name])


def netcdf3(path, values, dimensions):
    with scipy.io.netcdf_file(path, "w") as file:
        for name in dimensions:
            file.createDimension(name, len(COORDINATES[name]))
            file.createVariable(name, "d", [name])[:] = COORDINATES[name]
        file.createVariable("crs", "i", []).crs_wkt = rasterio.CRS.from_string(UTM).wkt
        file.createVariable("rfl", "h", dimensions)[:] = values
        file.variables["rfl"]._attributes.update(ATTRIBUTES)


@pytest.mark.parametrize("writer", [netcdf3, netcdf4])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1), (2, 1, 0)])
def test_netcdf_goes_by_its_dimension_names(tmp_path, writer, order):
    cube = CUBE.copy()
    cube[0, 0] = -1
    writer(tmp_path / "x.nc", cube.transpose(order), [list(COORDINATES)[axis] for axis in order])
    scene = read_scene(tmp_path / "x.nc")
    assert np.array_equal(scene.read(), np.where(cube < 0, 0, cube * 0.5 + 1))
    assert scene.wavelengths.tolist() == WAVELENGTHS
    assert scene.georeference.transform == tuple(GRID)[:6]
    assert rasterio.CRS.from_wkt(scene.georeference.crs) == UTM


def test_classic_netcdf_whose_rows_are_records(tmp_path):
    with scipy.io.netcdf_file(tmp_path / "x.nc", "w") as file:
        for name, size in zip(COORDINATES, (None, 8, 5)):
            file.createDimension(name, size)
            file.createVariable(name, "d", [name])[:] = COORDINATES[name]
        file.createVariable("rfl", "h", list(COORDINATES))[:] = CUBE
    scene = read_scene(tmp_path / "x.nc")
    assert np.array_equal(scene.read(np.s_[1:5, 2:]), CUBE[1:5, 2:])
    assert scene.georeference.transform == tuple(GRID)[:6]


def test_an_emit_granule_is_placed_by_its_table(tmp_path):
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(0, 7, (140, 9)), rng.integers(1, 9, (140, 9))
    inside = rows > 0
    arrays = {
        "reflectance": CUBE.astype(np.float32),
        "reflectance_uncertainty": CUBE,
        "location/glt_y": rows,
        "location/glt_x": columns * inside,
        "sensor_band_parameters/wavelengths": WAVELENGTHS,
        "sensor_band_parameters/good_wavelengths": [1, 1, 1, 0, 1],
    }
    with h5py.File(hdf5(tmp_path / "emit.nc", **arrays), "a") as file:
        file["reflectance"].attrs["_FillValue"] = np.float32([-9999])
        file.attrs["geotransform"] = [61.5, 0.01, 0, 36.25, 0, -0.01]
        file.attrs["spatial_ref"] = np.bytes_(rasterio.CRS.from_epsg(4326).wkt)
    scene = read_scene(tmp_path / "emit.nc")
    assert np.array_equal(scene.valid, inside)
    assert np.array_equal(
        scene.read()[inside], CUBE[rows - 1, columns - 1][inside][:, [0, 1, 2, 4]]
    )
    assert scene.wavelengths.tolist() == WAVELENGTHS
    assert scene.georeference.transform == (0.01, 0, 61.5, 0, -0.01, 36.25)


def test_a_neon_flight_line(tmp_path):
    arrays = {
        "SJER/Reflectance/Reflectance_Data": CUBE,
        "SJER/Reflectance/Metadata/Spectral_Data/Wavelength": WAVELENGTHS,
        "SJER/Reflectance/Metadata/Coordinate_System/Map_Info": (
            "UTM,  1.000,  1.000,  364000.00,  5809000.0,  30,  30,  33,  North,  WGS-84,  0"
        ),
    }
    with h5py.File(hdf5(tmp_path / "x.h5", **arrays), "a") as file:
        facts = {"Scale_Factor": [10000.0], "Data_Ignore_Value": [-9999.0]}
        file["SJER/Reflectance/Reflectance_Data"].attrs.update(facts)
    scene = read_scene(tmp_path / "x.h5")
    assert np.allclose(scene.read(), CUBE / 10000)
    assert (scene.nodata, scene.wavelengths.tolist()) == (-9999, WAVELENGTHS)
    assert scene.georeference.transform == tuple(GRID)[:6]


def test_wavelengths_may_be_an_attribute_of_the_file(tmp_path):
    with h5py.File(hdf5(tmp_path / "x.h5", x=FIRST), "a") as file:
        file.attrs["Wavelengths"] = WAVELENGTHS
    scene = read_scene(tmp_path / "x.h5")
    assert (scene.shape, scene.wavelengths.tolist()) == (CUBE.shape, WAVELENGTHS)


@pytest.mark.parametrize("writer", [netcdf3, netcdf4])
def test_unsigned_netcdf_values_keep_their_nodata(tmp_path, monkeypatch, writer):
    monkeypatch.setitem(ATTRIBUTES, "_Unsigned", "true")
    cube = CUBE.astype(np.uint16) * 500
    cube[2, 3, 1] = 65535
    writer(tmp_path / "x.nc", cube.view(np.int16), list(COORDINATES))
    scene = read_scene(tmp_path / "x.nc")
    assert np.argwhere(~scene.valid).tolist() == [[2, 3]]
    assert np.array_equal(scene.read()[scene.valid], cube[scene.valid] * 0.5 + 1)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "f4", "f8"])
@pytest.mark.parametrize("name", ["x", "four", "a_long_name"])
def test_matlab_arrays_of_any_type_name_and_place(tmp_path, dtype, name):
    before = {"text": "abc", "flag": np.uint8([[1]]), "z": np.ones(3) * 1j, "s": {"a": 1}}
    scipy.io.savemat(tmp_path / "x.mat", before | {name: CUBE.astype(dtype), "gt": CODES})
    scene = read_scene(tmp_path / "x.mat")
    assert scene.cube.dtype == dtype
    assert np.array_equal(scene.read(), CUBE)


@pytest.mark.parametrize("facts", [{"valid_range": [0, 500]}, {"missing_value": 900}])
def test_cf_limits_and_a_second_fill_refer_to_stored_values(tmp_path, monkeypatch, facts):
    for key, value in facts.items():
        monkeypatch.setitem(ATTRIBUTES, key, np.int16(value))
    cube = CUBE.copy()
    cube[1, 1, 1], cube[2, 2, 2] = 900, -1
    netcdf4(tmp_path / "x.nc", cube, list(COORDINATES))
    assert np.argwhere(~read_scene(tmp_path / "x.nc").valid).tolist() == [[1, 1], [2, 2]]


@pytest.fixture
def all_are_large(monkeypatch):
    for module in "matlab", "npy":
        monkeypatch.setattr(f"pyg_hsi.io.formats.{module}.MOST_LOADED", 100)


@pytest.mark.parametrize("is_deflated", [False, True])
@pytest.mark.parametrize(("name", "dtype"), [("x", "u1"), ("four", "f8"), ("a_long_name", "i2")])
def test_large_matlab_arrays_are_found_without_loading(
    tmp_path, all_are_large, is_deflated, name, dtype
):
    path, arrays = tmp_path / "x.mat", {"text": "abc", "s": {"a": 1}, name: CUBE.astype(dtype)}
    scipy.io.savemat(path, arrays, do_compression=is_deflated)
    scene = read_scene(path)
    assert scene.cube.dtype == dtype and not isinstance(scene.cube, np.ndarray)
    assert np.array_equal(scene.read(), CUBE)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"x\.mat"):
        read_scene(path)
    scipy.io.savemat(path, {name: CUBE * 1j}, do_compression=is_deflated)
    with pytest.raises(InputError, match="complex"):
        read_scene(path)


@pytest.mark.parametrize("order", "CF")
def test_a_large_npz_array_is_unpacked_to_disk(tmp_path, all_are_large, order):
    np.savez_compressed(tmp_path / "x.npz", cube=CUBE.astype(">f4", order))
    scene = read_scene(tmp_path / "x.npz")
    assert not isinstance(scene.cube, np.ndarray)
    assert np.array_equal(scene.read(np.s_[1:4, 2:7]), CUBE[1:4, 2:7])


def test_a_complex_matlab_cube_is_refused(tmp_path):
    scipy.io.savemat(tmp_path / "x.mat", {"x": CUBE * 1j})
    with pytest.raises(InputError, match="complex128"):
        read_scene(tmp_path / "x.mat")


def test_a_sparse_matlab_mask(tmp_path):
    scipy.io.savemat(tmp_path / "mask.mat", {"mask": scipy.sparse.csc_array(CODES > 0)})
    scene = read_scene(npy(tmp_path / "x.npy"), mask=tmp_path / "mask.mat")
    assert np.array_equal(scene.valid, CODES > 0)
