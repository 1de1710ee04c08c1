"""A cube whose file changes after it was opened gives its old values or an error."""

import os
import shutil

import numpy as np
import pytest
import rasterio.shutil
import scipy.io

from pyg_hsi import InputError, read_scene
from pyg_hsi.io.file_cube import FileCube
from tests.io.samples import CUBE, envi, geotiff, hdf5, matlab73, npy


def netcdf3(path, cube):
    with scipy.io.netcdf_file(path, "w") as file:
        for name, size in zip(("y", "x", "band"), cube.shape):
            file.createDimension(name, size)
        file.createVariable("rfl", "h", ("y", "x", "band"))[:] = cube


def nested_vrt(path, cube):
    rasterio.shutil.copy(envi(path.parent, cube).with_suffix(".img"), path, driver="VRT")
    shutil.copy(path, path.with_name("inner.vrt"))
    path.write_text(path.read_text().replace("x.img", "inner.vrt"))


# The file to open, and how to write it. The values are in that file, or in x.img.
READ_BY_WINDOW = {
    "x.hdr": lambda path, cube: envi(path.parent, cube),
    "x.tif": geotiff,
    "x.vrt": nested_vrt,
    "x.npy": npy,
    "x.npz": np.savez,
    "x.h5": lambda path, cube: hdf5(path, x=cube),
    "x.mat": lambda path, cube: matlab73(path, "gzip", x=cube),
    "x.nc": netcdf3,
}


def copy_keeping_the_date(new, old):
    before = old.stat()
    old.write_bytes(new.read_bytes())
    os.utime(old, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", READ_BY_WINDOW)
@pytest.mark.parametrize(
    "change",
    [
        os.replace,
        copy_keeping_the_date,
        lambda _, old: os.truncate(old, 9),
        lambda _, o: o.unlink(),
    ],
    ids=["replaced", "rewritten", "cut", "removed"],
)
def test_a_changed_file_is_refused(tmp_path, monkeypatch, name, change):
    monkeypatch.setattr(FileCube, "spare_bytes", -(2**40))
    for folder, cube in (("old", CUBE), ("new", CUBE + 1)):
        (tmp_path / folder).mkdir()
        READ_BY_WINDOW[name](tmp_path / folder / name, cube)
    scene = read_scene(tmp_path / "old" / name)
    assert np.array_equal(scene.read(), CUBE)
    data = "x.img" if name in ("x.hdr", "x.vrt") else name
    stamp = (tmp_path / "old" / data).stat().st_ctime_ns
    while (tmp_path / "new" / data).stat().st_ctime_ns <= stamp:  # the system's clock is coarse
        (tmp_path / "new" / data).touch()
    change(tmp_path / "new" / data, tmp_path / "old" / data)
    for read in (scene.read, scene.sample):
        with pytest.raises(InputError, match=f"{data} was changed"):
            read()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("x.mat", lambda path, cube: scipy.io.savemat(path, {"x": cube})),
        ("x.npz", np.savez_compressed),
        ("x.tif", geotiff),
    ],
)
def test_a_cube_in_memory_keeps_its_old_values(tmp_path, name, write):
    write(tmp_path / name, CUBE)
    scene = read_scene(tmp_path / name)
    scene.read(np.s_[:1, :1])
    write(tmp_path / name, CUBE + 1)
    assert np.array_equal(scene.read(), CUBE)


def test_statistics_that_a_gis_writes_are_no_change(tmp_path):
    (sidecar := tmp_path / "x.tif.aux.xml").write_text("<PAMDataset/>")
    scene = read_scene(geotiff(tmp_path / "x.tif"))
    sidecar.write_text("<PAMDataset><Metadata/></PAMDataset>")
    assert np.array_equal(scene.read(), CUBE)
