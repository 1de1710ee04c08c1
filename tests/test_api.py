import gc
import subprocess
import sys

import numpy as np
import psutil
import pytest

import pyg_hsi
from pyg_hsi import InputError, read_scene
from pyg_hsi.api import read_labelled
from pyg_hsi.io.file_cube import FileCube
from tests.io.samples import CODES, CUBE, envi, geotiff, hdf5, matlab73, npy


def run(code, *arguments):
    return subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).split()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gone.tif", "no file"),
        ("", "is a folder"),
        ("empty.tif", "is empty"),
        ("text.tif", "Cannot read"),
        ("text.mat", "as a MATLAB file"),
        ("text.h5", "as HDF5"),
        ("text.npz", "as a NumPy archive"),
        ("text.csv", "list of scenes"),
        ("text.doc", "no format"),
    ],
)
def test_what_is_no_scene_is_refused(tmp_path, name, message):
    if name.startswith(("text", "empty")):
        (tmp_path / name).write_text("hello" * name.startswith("text"))
    with pytest.raises(InputError, match=message):
        read_scene(tmp_path / name)


def test_an_array_is_pointed_to_scene():
    with pytest.raises(InputError, match=r"pyg_hsi\.Scene"):
        read_scene(CUBE)


def test_a_list_brings_labels_and_masks_on_one_table(tmp_path):
    npy(tmp_path / "a.npy"), npy(tmp_path / "b.npy", CUBE[:1].transpose(2, 0, 1))
    npy(tmp_path / "a_gt.npy", CODES), npy(tmp_path / "b_gt.npy", CODES[:1] * 7)
    npy(tmp_path / "m.npy", CODES > 0)
    (path := tmp_path / "x.csv").write_text(
        "scene,labels,mask\na.npy,a_gt.npy,m.npy\nb.npy,b_gt.npy"
    )
    scenes, labels = read_labelled(path, drop_bands="5")
    assert [scene.read().shape for scene in scenes] == [(6, 8, 4), (1, 8, 4)]
    assert np.array_equal(scenes[0].valid, CODES > 0)
    assert labels[0].classes.codes == labels[1].classes.codes == (1, 7, 10, 300)
    path.write_text("scene,labels\na.npy,a_gt.npy\nb.npy,")
    with pytest.raises(InputError, match="no labels for b"):
        read_labelled(path)
    assert read_labelled(tmp_path / "a.npy")[1] is None


def test_scenes_hold_no_files_open(tmp_path):
    for n in range(10):
        envi(tmp_path, names=(f"a{n}.hdr", f"a{n}.img"))
        geotiff(tmp_path / f"b{n}.tif"), hdf5(tmp_path / f"c{n}.h5", x=CUBE)
        matlab73(tmp_path / f"d{n}.mat", x=CUBE), npy(tmp_path / f"e{n}.npy")
    scenes, _ = read_labelled(tmp_path)
    assert sum(scene.read().sum() for scene in scenes) == 50 * CUBE.sum()
    assert not [file for file in psutil.Process().open_files() if str(tmp_path) in file.path]


def test_a_small_cube_is_decoded_once_and_gives_its_memory_back(tmp_path):
    gc.collect()
    before = FileCube.spare_bytes
    scene = read_scene(geotiff(tmp_path / "x.tif"))
    scene.read()
    (tmp_path / "x.tif").unlink()
    assert np.array_equal(scene.read(), CUBE)
    assert FileCube.spare_bytes == before - CUBE.nbytes
    del scene
    assert FileCube.spare_bytes == before


def test_reading_envi_and_numpy_imports_no_other_library(tmp_path):
    code = (
        "import sys, pyg_hsi.api; pyg_hsi.api.read_labelled(*sys.argv[1:3]);"
        "pyg_hsi.write_map(sys.argv[3], [[1]]); print(*sys.modules)"
    )
    modules = run(code, envi(tmp_path), npy(tmp_path / "gt.npy", CODES), tmp_path / "map.npy")
    assert not {"torch", "sklearn", "rasterio", "h5py", "scipy", "pooch", "PIL"} & set(modules)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_windows_of_a_large_cube_take_little_memory(tmp_path):
    headers = []
    for order in ("bsq", "bil", "bip"):
        more = "samples = 4000\nlines = 4000\nbands = 200"
        headers.append(envi(tmp_path, CUBE, more, order, names=(f"{order}.hdr", order)))
        with (tmp_path / order).open("wb") as file:
            file.truncate(4000 * 4000 * 200 * 2)
    code = (
        "import sys, pyg_hsi\n"
        "for path in sys.argv[1:]: pyg_hsi.read_scene(path).cube[900:1050, 700:800].sum()\n"
        "print(*[line for line in open('/proc/self/status') if 'VmHWM' in line])"
    )
    assert int(run(code, *headers)[1]) < 150_000


def test_a_model_comes_back_from_its_file(tmp_path, fields):
    cube, codes = fields
    model = pyg_hsi.SVMClassifier().fit(cube, codes)
    model.save(tmp_path / "x.model")
    loaded = pyg_hsi.load_model(tmp_path / "x.model", device="cpu")
    assert np.array_equal(loaded.predict(cube), model.predict(cube))
    with pytest.raises(InputError, match="no setting 'depth'"):
        pyg_hsi.load_model(tmp_path / "x.model", depth=3)
