from itertools import product

import h5py
import numpy as np
import pytest
import rasterio
import scipy.io
from PIL import Image
from rasterio import Affine
from rasterio.warp import transform

from pyg_hsi import InputError, read_labels, read_scene
from pyg_hsi.api import read_labelled
from pyg_hsi.io.labels import align
from pyg_hsi.workflows import Source
from tests.io.samples import CODES, CUBE, GRID, UTM, envi, geotiff, listed, npy

PLACES = np.array([0, 1, 2, 3], np.uint8)[np.arange(6)[:, None] // 3 * 2 + np.arange(8) // 4]
COLOURS = np.array([(0, 0, 0), (0, 0, 255), (0, 200, 0), (255, 0, 0)], np.uint8)


@pytest.fixture
def scene(tmp_path):
    return read_scene(geotiff(tmp_path / "scene.tif"))


@pytest.mark.parametrize(
    ("dtype", "blank", "nodata"),
    [("u2", 0, None), ("f4", np.nan, None), ("i2", -1, None), ("u2", 65535, 65535), ("f8", 7, 7)],
)
def test_codes_are_kept_and_nodata_is_unlabelled(tmp_path, scene, dtype, blank, nodata):
    stored = np.where(CODES > 0, CODES, blank).astype(dtype)
    labels = read_labels(geotiff(tmp_path / "gt.tif", stored, nodata=nodata), scene)
    assert labels.classes.codes == (1, 10, 300)
    assert np.array_equal(labels, CODES)


def test_zero_can_be_a_class(tmp_path, scene):
    path = geotiff(tmp_path / "gt.tif", PLACES[:, :6], nodata=0)
    labels = read_labels(path, scene, zero_is_class=True)
    assert (labels.classes.codes, labels.classes.nodata) == ((0, 1, 2, 3), 255)
    assert np.array_equal(labels, np.where(np.arange(8) < 6, PLACES, 255))


@pytest.mark.parametrize(
    ("codes", "message"),
    [
        (CODES + 0.5, "whole numbers"),
        (CODES * 0, "no labelled pixel"),
        (np.arange(1600).reshape(40, 40), "limit is 1,000"),
        (CUBE, "holds no labels"),
    ],
)
def test_what_cannot_be_labels_is_refused(tmp_path, codes, message):
    with pytest.raises(InputError, match=message):
        read_labels(npy(tmp_path / "gt.npy", codes))


def test_labels_on_invalid_pixels_are_left_out(tmp_path, notes):
    path = npy(tmp_path / "gt.npy", CODES)
    cube = CUBE.copy()
    cube[0, 4] = 0
    assert read_labels(path, cube).counts().tolist() == [11, 12, 12]
    assert "Left out 1 labels" in notes.text
    cube[CODES == 10] = 0
    assert read_labels(path, cube).classes.codes == (1, 300)
    assert "class 10 lies on an invalid" in notes.text


@pytest.mark.parametrize(
    ("stored", "options", "codes"),
    [
        ((255, 1, 2, 3), {}, (1, 2, 3)),
        ((0, 10, 95, 65535), {}, (10, 95)),
        ((0, 1, 2, 255), {"zero_is_class": True}, (0, 1, 2)),
        ((0, 1, 2, 255), {"ignore": ()}, (1, 2, 255)),
        ((0, 1, 2, 255), {"ignore": "none"}, (1, 2, 255)),
        ((0, 1, 99, 2**32 - 1), {"ignore": [99, "4294967295"]}, (1,)),
        ((255, 1, 2, 3), {"ignore": 3}, (1, 2)),
        ((255, 1, 2, 3), {"ignore": [3, "none"]}, (1, 2, 255)),
        ((4, 1, 2, 3), {"ignore": "3, 4"}, (1, 2)),
        ((0, 1, 2, 9999), {}, (1, 2)),
        ((0, 1, 2, np.finfo(float).max), {}, (1, 2)),
        ((0, 85, 170, 255), {}, (85, 170, 255)),
        ((0, 0, 255, 255), {}, (255,)),
    ],
)
def test_the_code_for_ignore_is_no_class_but_white_among_greys_is(tmp_path, stored, options, codes):
    labels = read_labels(npy(tmp_path / "gt.npy", np.array(stored)[PLACES]), **options)
    assert labels.classes.codes == codes
    assert np.array_equal(labels.labelled, np.isin(stored, codes)[PLACES])


def test_255_is_ignored_beside_a_nodata_of_0(tmp_path):
    stored = np.array([0, 1, 2, 255], np.uint8)[PLACES]
    assert read_labels(geotiff(tmp_path / "gt.tif", stored, nodata=0)).classes.codes == (1, 2)


@pytest.mark.parametrize(
    ("names", "test_field"), [(("TR", "TE"), None), (("y_train", "y_test"), None), ("ab", "b")]
)
def test_training_and_test_labels_in_one_file(tmp_path, names, test_field):
    halves = CODES * (PLACES < 2), CODES * (PLACES >= 2)
    scipy.io.savemat(path := tmp_path / "x.mat", {"cube": CUBE, **dict(zip(names, halves))})
    source = Source(path, path, path, field=names[0], test_field=test_field)
    scenes, train = source.read()
    assert np.array_equal([*train, *source.read_test_labels(scenes)], halves)
    with pytest.raises(InputError, match="--test-field"):
        Source(path, path, path, field="a").require_labels()


def classification(folder, names, stem="x"):
    more = "file type = ENVI Classification\n" + listed("class names", names)
    more += listed("class lookup", COLOURS.ravel())
    return envi(folder, PLACES, more, names=(f"{stem}.hdr", f"{stem}.img"))


def test_an_envi_classification_brings_names_and_colours(tmp_path):
    classes = read_labels(classification(tmp_path, ["None", "Água", "Oak", "Bare soil"])).classes
    assert classes.names == ("Água", "Oak", "Bare soil")
    assert classes.colours == ((0, 0, 255), (0, 200, 0), (255, 0, 0))


def test_two_codes_of_one_name_are_one_class(tmp_path):
    labels = read_labels(classification(tmp_path, ["None", "Oak", "Soil", "oak"]))
    assert np.array_equal(labels, np.array([0, 1, 2, 1])[PLACES])


def test_an_attribute_table_brings_names(tmp_path):
    path = geotiff(tmp_path / "gt.tif", PLACES)
    (tmp_path / "gt.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><GDALRasterAttributeTable>'
        '<FieldDefn index="0"><Name>Value</Name><Type>0</Type><Usage>0</Usage></FieldDefn>'
        '<FieldDefn index="1"><Name>Cover</Name><Type>2</Type><Usage>0</Usage></FieldDefn>'
        '<Row index="0"><F>3</F><F>Oak</F></Row>'
        "</GDALRasterAttributeTable></PAMRasterBand></PAMDataset>"
    )
    assert read_labels(path).classes.names == ("1", "2", "Oak")


@pytest.fixture
def folders(tmp_path):
    for name in ("cubes", "labels"):
        (tmp_path / name).mkdir()
    for name in "ab":
        npy(tmp_path / f"cubes/{name}.npy")
    return tmp_path / "cubes", tmp_path / "labels"


def indexed(path, places, colours):
    picture = Image.fromarray(places)
    picture.putpalette(colours.ravel().tolist())
    picture.save(path)


def test_files_with_the_same_names_under_other_codes_are_matched_by_name(folders):
    classification(folders[1], ["None", "Water", "Oak", "Soil"], "a")
    classification(folders[1], ["None", "Oak", "Road", "water"], "b")
    _, (first, second) = read_labelled(*folders)
    assert first.classes.names == ("Water", "Oak", "Soil", "Road")
    assert np.array_equal(first, PLACES)
    assert np.array_equal(second, np.array([0, 2, 4, 1])[PLACES])


def test_one_code_with_two_names_is_refused_if_the_files_are_numbered_alike(folders):
    classification(folders[1], ["None", "Water", "Oak", "Soil"], "a")
    classification(folders[1], ["None", "Water", "Oaks", "Soil"], "b")
    with pytest.raises(InputError, match=r"a\.hdr .*Code 2 is 'Oak' .* but 'Oaks'"):
        read_labelled(*folders)


def declaring(folder, form, nodata, names=()):
    """Classes 0 to 2 and unlabelled pixels, in a file that declares its nodata."""
    stored = np.where(PLACES == 3, nodata, PLACES.astype(int))
    stored = stored.astype({255: "u1", -1: "i2"}.get(nodata, "f4"))
    if form == "envi":
        more = f"data ignore value = {nodata}\n" + (listed("class names", names) if names else "")
        return envi(folder, stored, more)
    if form == "hdf5":
        with h5py.File(folder / "gt.h5", "w") as file:
            file.create_dataset("gt", data=stored).attrs["_FillValue"] = nodata
        return folder / "gt.h5"
    if form == "png":
        Image.fromarray(stored).save(folder / "gt.png", transparency=nodata)
        return folder / "gt.png"
    return geotiff(folder / "gt.tif", stored, nodata=nodata)


@pytest.mark.parametrize(
    ("form", "nodata"), [*product(["tif", "envi", "hdf5"], [255, -1, np.nan]), ("png", 255)]
)
def test_zero_is_a_class_where_another_value_is_nodata(tmp_path, notes, form, nodata):
    labels = read_labels(declaring(tmp_path, form, nodata))
    assert labels.classes.codes == (0, 1, 2)
    assert np.array_equal(labels, np.where(PLACES == 3, 255, PLACES))
    assert "0 is a class" in notes.text


@pytest.mark.parametrize(
    ("name", "first"),
    [("Unclassified", 1), ("BACKGROUND", 1), ("No data", 1), ("un-labeled", 1), ("Water", 0)],
)
def test_a_zero_that_the_file_calls_no_class_is_unlabelled(tmp_path, name, first):
    labels = read_labels(declaring(tmp_path, "envi", 255, [name, "Oak", "Soil"]))
    assert labels.classes.names == (name, "Oak", "Soil")[first:]


def test_a_declared_nan_that_no_pixel_holds_says_nothing_of_zero(tmp_path):
    path = geotiff(tmp_path / "gt.tif", PLACES.astype("f4"), nodata=np.nan)
    assert read_labels(path).classes.codes == (1, 2, 3)


def test_a_shifted_colour_picture_is_aligned(tmp_path, scene):
    path = geotiff(tmp_path / "gt.tif", COLOURS[PLACES], transform=GRID @ Affine.translation(2, 0))
    assert np.array_equal(read_labels(path, scene), np.pad(PLACES[:, :-2], ((0, 0), (2, 0))))


def test_rgb_masks_share_one_table_and_a_stray_colour_is_named(folders, notes):
    Image.fromarray(COLOURS[PLACES // 3 * 3]).save(folders[1] / "a.png")
    painted = COLOURS[PLACES]
    painted[5, 0] = (254, 1, 0)
    Image.fromarray(painted).convert("RGBA").save(folders[1] / "b.png")
    _, (first, second) = read_labelled(*folders)
    assert first.classes == second.classes
    assert first.classes.names == ("#0000ff", "#00c800", "#ff0000")
    assert first.classes.numbered_here
    assert np.array_equal(first, PLACES // 3 * 3)
    assert np.argwhere(np.asarray(second) != PLACES).tolist() == [[5, 0]]
    assert "b.png unlabelled: #fe0100" in notes.text


def test_palette_masks_keep_their_codes(folders):
    indexed(folders[1] / "a.png", PLACES, COLOURS)
    indexed(folders[1] / "b.png", PLACES // 2 * 2, COLOURS)
    _, (first, second) = read_labelled(*folders)
    assert np.array_equal(second, PLACES // 2 * 2)
    assert first.classes.colours == ((0, 0, 255), (0, 200, 0), (255, 0, 0))


def test_palettes_in_different_orders_go_by_colour(folders):
    indexed(folders[1] / "a.png", PLACES, COLOURS)
    indexed(folders[1] / "b.png", 3 - PLACES, COLOURS[::-1])
    for labels in read_labelled(*folders)[1]:
        assert np.array_equal(labels, PLACES)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB"])
def test_grey_pictures_hold_codes(tmp_path, mode):
    Image.fromarray(PLACES * 7).convert(mode).save(tmp_path / "gt.png")
    assert np.array_equal(read_labels(tmp_path / "gt.png"), PLACES * 7)


def test_black_can_be_a_class(tmp_path):
    Image.fromarray(COLOURS[PLACES]).save(tmp_path / "gt.png")
    labels = read_labels(tmp_path / "gt.png", zero_is_class=True)
    assert labels.labelled.all()
    assert np.array_equal(labels, PLACES)


@pytest.mark.parametrize(
    ("stored", "move", "expected"),
    [
        (np.pad(CODES, 3, constant_values=9), Affine.translation(-3, -3), CODES),
        (CODES, Affine.translation(2, 0), np.pad(CODES[:, :-2], ((0, 0), (2, 0)))),
        (CODES.repeat(2, 0).repeat(2, 1), Affine.scale(0.5), CODES),
        (CODES[::2, ::4], Affine.scale(4, 2), CODES[::2, ::4].repeat(2, 0).repeat(4, 1)),
        (CODES[::-1], Affine(1, 0, 0, 0, -1, 6), CODES),
        (CODES.T, Affine(0, 1, 0, 1, 0, 0), CODES),
    ],
    ids=["wider", "same size but shifted", "finer", "coarser", "south up", "turned"],
)
def test_another_grid_is_aligned(tmp_path, scene, monkeypatch, stored, move, expected):
    monkeypatch.setattr(align, "_TILE", 5)
    path = geotiff(tmp_path / "gt.tif", stored.astype(np.uint16), transform=GRID @ move)
    assert np.array_equal(read_labels(path, scene), expected)


def test_another_crs_gives_the_code_under_each_centre(tmp_path):
    scene = read_scene(geotiff(tmp_path / "scene.tif", np.tile(CUBE, (7, 70, 1))))
    stored = np.random.default_rng(0).choice([1, 10, 300], (90, 400)).astype(np.uint16)
    degrees = Affine(0.0007, 0, 12.99, 0, -0.0004, 52.425)
    path = geotiff(tmp_path / "gt.tif", stored, transform=degrees, crs="EPSG:4326")
    centres = rasterio.transform.xy(GRID, *np.indices(scene.shape[:2]).reshape(2, -1))
    rows, columns = rasterio.transform.rowcol(degrees, *transform(UTM, "EPSG:4326", *centres))
    assert np.mean(np.ravel(read_labels(path, scene)) == stored[rows, columns]) > 0.9999


def test_another_size_without_georeference_is_refused_with_both_shapes(tmp_path, scene):
    with pytest.raises(InputError, match=r"3 x 8 but .* 6 x 8"):
        read_labels(npy(tmp_path / "gt.npy", CODES[:3]), scene)


def test_labels_of_another_place_are_refused(tmp_path, scene):
    with pytest.raises(InputError, match="cover the scene"):
        read_labels(geotiff(tmp_path / "gt.tif", PLACES, crs="EPSG:32612"), scene)
