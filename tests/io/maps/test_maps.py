import json
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pyg_hsi import ClassTable, InputError, Scene, read_labels, read_scene, write_map
from pyg_hsi.data.windows import Window
from pyg_hsi.io import map_files, open_confidence, open_map, read_map
from tests.io.samples import CODES, CUBE, GRID, MAP_INFO, UTM, envi, geotiff, npy

ENDINGS = [".tif", ".hdr", ".npy", ".png"]
SMALL = CODES % 256
NAMES = {1: "Água", 10: "Oak & <elm>", 44: "=1+1", 300: "Rye"}
CLASSES = ClassTable.from_codes([1, 10, 44], NAMES)


@pytest.fixture
def scene(tmp_path_factory):
    return read_scene(geotiff(tmp_path_factory.mktemp("scene") / "scene.tif"))


def data_file(path):
    return path.with_suffix(".img") if path.suffix == ".hdr" else path


def stored(path):
    if path.suffix == ".npy":
        return np.load(path)
    with rasterio.open(data_file(path)) as file:
        return file.read(1)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("codes", [SMALL, CODES], ids=["8 bits", "16 bits"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_windows_in_any_order_make_the_map(tmp_path, scene, ending, codes):
    path, classes = tmp_path / f"map{ending}", ClassTable.from_codes(np.unique(codes)[1:], NAMES)
    with open_map(path, scene, classes) as out:
        for window in Window.whole(codes.shape).tiles(4, 3)[::-1]:
            out.write(window, codes[window])
        assert all(name.startswith(".") for name in contents(tmp_path))
    assert np.array_equal(stored(path), codes)
    assert set(tmp_path.iterdir()) <= set(map_files(path))
    labels, grid = read_map(path)
    assert np.array_equal(labels, codes)
    assert grid.valid.all()
    if ending != ".npy":
        assert labels.classes == classes
        with rasterio.open(data_file(path)) as file:
            assert (file.transform, file.crs, file.nodata) == (GRID, UTM, 0)


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="needs gdalinfo")
@pytest.mark.parametrize("ending", [".tif", ".hdr", ".png"])
def test_gdal_shows_names_and_colours(tmp_path, scene, ending):
    write_map(path := tmp_path / f"map{ending}", SMALL, scene, CLASSES)
    [band] = json.loads(subprocess.check_output(["gdalinfo", "-json", data_file(path)]))["bands"]
    for code, name, colour in zip(CLASSES.codes, CLASSES.names, CLASSES.colours):
        assert band["categories"][code] == name
        assert tuple(band["colorTable"]["entries"][code][:3]) == colour


def test_a_geotiff_is_tiled_and_compressed_and_needs_no_sidecar(tmp_path, scene):
    write_map(tmp_path / "map.tif", SMALL, scene, CLASSES)
    (tmp_path / "map.tif.aux.xml").unlink()
    with rasterio.open(tmp_path / "map.tif") as file:
        assert (file.block_shapes, file.profile["compress"]) == ([(256, 256)], "deflate")
    assert read_map(tmp_path / "map.tif")[0].classes == CLASSES


@pytest.mark.parametrize("ending", [".tif", ".hdr", ".png"])
@pytest.mark.parametrize("rotation", [-66, 27, 90, 135, 180])
def test_a_rotated_scene_keeps_its_corners(tmp_path, ending, rotation):
    more = MAP_INFO.replace("}", f", rotation={rotation}}}").replace("30, 30", "2.7, 3.1")
    write_map(path := tmp_path / f"map{ending}", SMALL, read_scene(envi(tmp_path, more=more)))
    with rasterio.open(tmp_path / "x.img") as cube, rasterio.open(data_file(path)) as file:
        assert file.crs == UTM
        for corner in [(0, 0), (8, 0), (0, 6), (8, 6)]:
            assert np.allclose(file.transform @ corner, cube.transform @ corner, 0, 1e-6)


def test_envi_refuses_a_grid_that_it_would_misplace(tmp_path):
    scene = read_scene(geotiff(tmp_path / "x.tif", transform=GRID @ GRID.shear(20)))
    with pytest.raises(InputError, match=r"Write a \.tif"):
        write_map(tmp_path / "map.hdr", SMALL, scene)
    assert list(contents(tmp_path)) == ["x.tif"]


@pytest.mark.parametrize("ending", [".tif", ".hdr", ".png"])
@pytest.mark.parametrize("transform", [None, GRID])
def test_a_scene_without_a_crs_gets_none(tmp_path, ending, transform):
    scene = read_scene(geotiff(tmp_path / "x.tif", transform=transform, crs=None))
    write_map(tmp_path / f"map{ending}", SMALL, scene)
    assert read_map(tmp_path / f"map{ending}")[1].georeference == scene.georeference


@pytest.mark.parametrize("ending", ENDINGS)
def test_class_zero_and_names_as_keys_survive(tmp_path, scene, ending):
    classes = ClassTable.from_codes([0, 1, 10, 11], {0: "Tray", 11: "Unseen"}, numbered_here=True)
    codes = np.where(SMALL == 44, 255, SMALL)
    write_map(tmp_path / f"map{ending}", codes, scene, classes)
    labels, _ = read_map(tmp_path / f"map{ending}")
    assert labels.classes == classes
    assert np.array_equal(labels.labelled, codes != 255)


def test_very_large_codes(tmp_path, scene):
    classes = ClassTable.from_codes([1000, 10_000, 300_000], {300_000: "Rye"})
    for name in ("map.tif", "map.hdr"):
        write_map(tmp_path / name, CODES * 1000, scene, classes)
        assert np.array_equal(stored(tmp_path / name), CODES * 1000)
        assert read_map(tmp_path / name)[0].classes == classes
    with pytest.raises(InputError, match="PNG cannot hold"):
        write_map(tmp_path / "map.png", CODES * 1000)


@given(
    st.lists(
        st.text(st.sampled_from('a,;{}=\n<&"\\\0\x1a\x1b\x85\ud800é '), min_size=1, max_size=6),
        min_size=3,
        max_size=3,
    )
)
def test_any_class_names_stay_text(tmp_path_factory, names):
    spectral = pytest.importorskip("spectral.io.envi")
    path = tmp_path_factory.mktemp("names") / "map.hdr"
    classes = ClassTable.from_codes([1, 10, 44], dict(zip([1, 10, 44], names)))
    write_map(path, SMALL, classes=classes)
    header = spectral.read_envi_header(path)
    assert (len(header), len(header["class names"])) == (13, 45)
    assert read_labels(path).classes == classes


@pytest.mark.parametrize("ending", ENDINGS)
def test_confidence(tmp_path, scene, ending):
    values = CUBE[..., 0] / np.float32(120)
    with open_confidence(path := tmp_path / f"sure{ending}", scene) as out:
        out.write(np.s_[0:5, :], values[:5])
    values[5] = 0
    assert np.array_equal(stored(path), (values * 255).round() if ending == ".png" else values)


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_interruption_leaves_the_earlier_output(tmp_path, scene, ending):
    write_map(path := tmp_path / f"map{ending}", SMALL, scene, CLASSES)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), open_map(path, scene, ClassTable.from_codes([7])):
        raise KeyboardInterrupt
    assert contents(tmp_path) == before


@contextmanager
def room_for(size):
    """Writes past this size fail, as they do on a full disk."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_full_disk_leaves_the_earlier_output(tmp_path, scene, ending):
    write_map(path := tmp_path / f"map{ending}", SMALL, scene, CLASSES)
    before = contents(tmp_path)
    for size in (10, 60, len(before[path.name]) - 8):
        with pytest.raises(InputError, match="Cannot write"), room_for(size):
            write_map(path, SMALL, scene, CLASSES)
        assert contents(tmp_path) == before


def test_stale_sidecars_do_not_survive(tmp_path, scene):
    write_map(tmp_path / "map.tif", SMALL, scene, CLASSES)
    for name in ("map.tif.ovr", "map.tfw", "map.img.hdr", "map.img.aux.xml"):
        (tmp_path / name).touch()
    with open_confidence(tmp_path / "map.tif", Scene(CUBE), overwrite=True):
        write_map(tmp_path / "map.hdr", SMALL)
    assert sorted(contents(tmp_path)) == ["map.hdr", "map.img", "map.tif"]


def test_a_png_shows_the_class_colours(tmp_path):
    write_map(tmp_path / "map.png", SMALL, classes=CLASSES)
    shown = np.array(Image.open(tmp_path / "map.png").convert("RGBA"))
    assert (shown[SMALL == 10] == (*CLASSES.colours[1], 255)).all()
    assert not shown[SMALL == 0].any()


@pytest.mark.parametrize("ending", ENDINGS)
def test_control_characters_break_no_header_or_sidecar(tmp_path, scene, ending):
    classes = ClassTable.from_codes([1, 10, 44], {1: "a\0b", 10: "c\x1a\x0b", 44: "\x1b]]>"})
    write_map(path := tmp_path / f"map{ending}", SMALL, scene, classes)
    assert read_map(path)[0].classes == classes
    assert np.array_equal(stored(path), SMALL)
    for file in [*tmp_path.glob("*.hdr"), *tmp_path.glob("*.xml")]:
        assert file.read_text("utf-8").replace("\n", "").isprintable()


@pytest.mark.parametrize("ending", ENDINGS)
def test_only_a_map_is_replaced_by_a_map(tmp_path, scene, ending):
    path = tmp_path / f"map{ending}"
    for codes in CODES * 200, SMALL:  # the first has the largest palette
        write_map(path, codes, scene)
    with pytest.raises(InputError, match="not known as an earlier confidence map"):
        open_confidence(path, scene).__enter__()
    path.write_text("The user's own, beside the old sidecars")
    with pytest.raises(InputError, match="overwrite=True"):
        write_map(path, SMALL, scene)
    write_map(path, SMALL, scene, overwrite=True)
    assert np.array_equal(stored(path), SMALL)


def test_mistakes_are_refused(tmp_path):
    scene = read_scene(npy(tmp_path / "x.npy"))
    mistakes = [
        ("map.jpg", SMALL, "End it in"),
        ("nowhere/map.tif", SMALL, "no folder"),
        ("map.tif", SMALL[:3], "3 x 8 values for 6 x 8"),
        ("map.tif", CODES, "code 300"),
        ("x.npy", SMALL, "is an input"),
    ]
    for name, codes, message in mistakes:
        with pytest.raises(InputError, match=message):
            write_map(tmp_path / name, codes, scene, CLASSES)
    assert list(contents(tmp_path)) == ["x.npy"]
