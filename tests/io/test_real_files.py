"""Files from real sensors, against readers that share no code with ours."""

import h5py
import numpy as np
import pytest
import rasterio
import scipy.io

import pyg_hsi
from pyg_hsi import InputError, read_labels, read_scene
from pyg_hsi.api import read_labelled
from pyg_hsi.datasets import DATASETS
from pyg_hsi.io.formats.envi_header import read_header

spectral = pytest.importorskip("spectral.io.envi")


def test_envi_files_equal_spectrals_values_and_gdals_places(shared_data, tmp_path):
    headers = sorted(
        set(shared_data.glob("files/envi/*.hdr")) - set(shared_data.glob("*/*/library*"))
    )
    assert len(headers) == 8
    for header in headers:
        scene = read_scene(header)
        # spectral insists on a byte order.
        (copy := tmp_path / header.name).write_text(header.read_text() + "\nbyte order = 0\n")
        theirs = spectral.open(copy, scene.files[1])
        assert np.array_equal(scene.cube[:, :], theirs.open_memmap(interleave="bip"))
        if theirs.bands.centers:
            centres = np.array(theirs.bands.centers)
            assert np.allclose(scene.wavelengths, 1e7 / centres if scene.bands == 1738 else centres)
        if "map info" in theirs.metadata:
            with rasterio.open(scene.files[1]) as file:
                assert scene.georeference.transform == tuple(file.transform)[:6]
                assert rasterio.CRS.from_wkt(scene.georeference.crs) == file.crs
            pyg_hsi.write_map(tmp_path / "map.hdr", np.full(scene.shape[:2], 300), scene)
            with rasterio.open(tmp_path / "map.img") as written:
                assert written.transform.almost_equals(file.transform)
                assert written.crs.to_dict() == file.crs.to_dict()
        if "class names" in theirs.metadata:
            classes = read_labels(header).classes
            assert classes.names == tuple(theirs.metadata["class names"][n] for n in classes.codes)


def test_vendors_headers_parse_and_open_once_they_have_data(shared_data, tmp_path):
    for path in shared_data.glob("files/envi_headers/*.hdr"):
        with pytest.raises(InputError, match="no data file"):
            read_scene(path)
        ours, theirs = read_header(path), spectral.read_envi_header(path)
        assert set(ours) == set(theirs)
        (copy := tmp_path / path.name).write_bytes(path.read_bytes())
        shape = tuple(int(theirs[key]) for key in ("lines", "samples", "bands"))
        size = np.prod(shape) * np.dtype(spectral.envi_to_dtype[theirs["data type"]]).itemsize
        with copy.with_suffix("").open("wb") as file:
            file.truncate(int(theirs["header offset"]) + size)
        scene = read_scene(copy)
        assert scene.shape == shape
        assert (scene.georeference is not None) == ("map info" in theirs)
        if "wavelength" in theirs:
            assert 390 < scene.wavelengths.min() < scene.wavelengths.max() < 2600


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("envi/library_berlin.hdr", "spectral library"),
        ("envi/library_berlin.sli", "spectral library"),
        ("other/Indian_pines_randp.mat", "holds no cube.*randp"),
        ("other/EMIT*", "EMIT mask product"),
    ],
)
def test_files_that_are_no_scene_say_what_they_are(shared_data, pattern, message):
    with pytest.raises(InputError, match=message):
        read_scene(next(shared_data.glob(f"files/{pattern}")))


def test_a_core_scan(shared_data):
    scene = read_scene(path := shared_data / "files/other/CORE_XYZ.tif")
    with rasterio.open(path) as file:
        assert np.array_equal(scene.read(), file.read().transpose(1, 2, 0))
    assert (scene.georeference.crs, scene.wavelengths[0]) == (None, 560.84)


def test_a_cube_a_mask_and_wavelengths_in_one_file(shared_data):
    arrays = scipy.io.loadmat(path := shared_data / "files/other/an_hsi_image_sub_for_demo.mat")
    scene = read_scene(path, mask=path)
    assert np.array_equal(scene.cube[:, :], arrays["hsi_img_sub"])
    assert np.array_equal(scene.valid, arrays["mask_sub"])
    assert np.allclose(scene.wavelengths, arrays["wavelengths"].ravel())


def test_emits_table_agrees_with_its_latitudes_and_longitudes(shared_data):
    scene = read_scene(path := next(shared_data.glob("files/other/EMIT*")), key="mask")
    with h5py.File(path) as file:
        rows, columns = (file[f"location/glt_{axis}"][()][scene.mask] - 1 for axis in "yx")
        assert np.array_equal(scene.cube[:, :][scene.mask], file["mask"][()][rows, columns])
        places = [file[f"location/{name}"][()][rows, columns] for name in ("lon", "lat")]
    grid = rasterio.Affine(*scene.georeference.transform)
    assert np.allclose(rasterio.transform.xy(grid, *scene.mask.nonzero()), places, 0, 2 * grid.a)


def test_potsdam_from_points_to_map(shared_data, tmp_path):
    folder = shared_data / "scenes/potsdam"
    [scene], [labels] = read_labelled(folder / "cube.tif", folder / "points.gpkg", field="level_1")
    class_map = pyg_hsi.SVMClassifier().fit(scene, labels).predict(scene)
    pyg_hsi.write_map(tmp_path / "map.tif", class_map, scene, labels.classes)
    with rasterio.open(tmp_path / "map.tif") as file, rasterio.open(folder / "cube.tif") as cube:
        assert (file.crs, file.transform) == (cube.crs, cube.transform)
        assert np.count_nonzero(file.read()) == 18_432
        assert np.array_equal(scene.cube[:, :], cube.read().transpose(1, 2, 0))
    assert labels.classes.names == ("impervious", "soil", "vegetation", "water")
    wider = read_labels(folder / "labels_wider_extent.tif", scene)
    assert np.array_equal(wider, read_labels(folder / "labels.tif", scene))
    assert wider.counts().sum() == 5672


def test_a_public_scene_from_a_folder_of_its_name(shared_data):
    [scene], [labels] = read_labelled(folder := shared_data / "scenes/salinas_a")
    cube = scipy.io.loadmat(folder / "SalinasA_corrected.mat")["salinasA_corrected"]
    assert np.array_equal(scene.read(), cube)
    assert labels.classes.names[1] == "Corn_senesced_green_weeds"


def test_potsdams_tiles(shared_data):
    folder = shared_data / "scenes/potsdam"
    scenes, labels = read_labelled(folder / "tiles", folder / "tile_labels")
    assert len(scenes) == 6
    assert {one.classes.codes for one in labels} == {(1, 2, 3, 4, 5, 6)}


@pytest.mark.parametrize(
    ("name", "total", "first", "last"),
    [
        ("salinas", 54_129, 2009, 1807),
        ("salinas_a", 5348, 391, 799),
        ("pavia_university", 42_776, 6631, 947),
        ("pavia_centre", 148_152, 65_971, 2863),
        ("ksc", 5211, 761, 927),
        ("botswana", 3248, 270, 95),
    ],
)
def test_published_labels_match_their_checksums(shared_data, monkeypatch, name, total, first, last):
    monkeypatch.setenv("PYG_HSI_DATA", str(shared_data))
    monkeypatch.setattr("pooch.retrieve", None)
    labels = read_labels(name)
    assert (labels.counts().sum(), *labels.counts()[[0, -1]]) == (total, first, last)
    assert set(labels.classes.names) <= set(DATASETS[name].class_names.values())
