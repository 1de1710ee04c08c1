import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rasterio.warp import transform

from pyg_hsi import InputError, Scene, read_labels
from pyg_hsi.api import read_labelled
from pyg_hsi.data.scene import Georeference
from pyg_hsi.io.labels.points import read_points
from tests.io.samples import CUBE, GRID, UTM, box, geojson, geotiff, place

SCENE = Scene(CUBE, georeference=Georeference(tuple(GRID)[:6], UTM))
FORMS = {
    "row,col": lambda row, column: (row, column),
    "Sample,Line": lambda row, column: (column, row),
    "Northing (m),Easting (m)": lambda row, column: place(column + 0.5, row + 0.5)[::-1],
    "X_UTM33N,Y_UTM33N": lambda row, column: place(column + 0.5, row + 0.5),
    "plot_lat,plot_lon": lambda row, column: degrees(row, column)[::-1],
    "lon,lat": lambda row, column: degrees(row, column),
    "X,Y": lambda row, column: degrees(row, column),
}


def degrees(row, column):
    x, y = place(column + 0.5, row + 0.5)
    return np.ravel(transform(UTM, "EPSG:4326", [x], [y]))


def table(folder, text, name="points.csv"):
    (folder / name).write_text(text)
    return folder / name


@given(
    st.dictionaries(st.tuples(st.integers(0, 5), st.integers(0, 7)), st.integers(1, 3), min_size=1),
    st.sampled_from(list(FORMS)),
    st.booleans(),
)
def test_every_form_of_coordinates_gives_the_same_pixels(tmp_path_factory, codes, form, is_german):
    expected, text = np.zeros((6, 8), int), f"{form},Class\n"
    for pixel, code in codes.items():
        expected[pixel] = code
        text += "{},{},{}\n".format(*FORMS[form](*pixel), code)
    text = text.replace(",", ";").replace(".", ",") if is_german else text
    assert np.array_equal(read_labels(table(tmp_path_factory.mktemp("p"), text), SCENE), expected)


@pytest.mark.parametrize("text", ["x,y,class\n7,2,a\n0,0,b\n", "x,y,class\n7.5,-2.5,a\n.5,-.5,b\n"])
def test_x_and_y_are_pixels_without_a_georeference(tmp_path, text):
    codes = np.asarray(read_labels(table(tmp_path, text), CUBE))
    assert (codes[2, 7], codes[0, 0], codes.sum()) == (1, 2, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row,class\n1,a\n", "no pair of coordinates"),
        ("row,col,class\n", "lists no points"),
        ("i,j,class\n1,1,a\n", "or row,column,class"),
        ("row,col,kind\n1,1,a\n", r"--field.*kind \(a\)"),
        ("row,col,class\n1,1,\n", "No feature .* has a class"),
        ("x,y,class\n1,1,a\n", "x and y are in the scene's CRS"),
        ("lon,lat,class\n13°5'E,52,a\n", "line 2 .* not a number"),
    ],
)
def test_unusable_tables_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_labels(table(tmp_path, text), SCENE)


def test_a_workbook_is_to_be_saved_as_csv(tmp_path):
    with pytest.raises(InputError, match="Save it as CSV"):
        read_labels(table(tmp_path, "PK\3\4", "points.xlsx"), SCENE)


def test_slips_of_the_keyboard_make_no_new_class(tmp_path):
    text = "```\nrow,col,class\n0,0,oak\n0,1,oak\n0,2,Oak.\n0,\uff13,\uff4fak\n0,4,oak\0\n```\n"
    labels = read_labels(table(tmp_path, text), SCENE)
    assert (labels.classes.names, np.flatnonzero(labels).tolist()) == (("oak",), [0, 1, 2, 3, 4])


def test_a_class_0_and_a_misspelt_ignore_are_pointed_out(tmp_path, notes):
    path = table(tmp_path, "row,col,class\n0,0,0\n0,1,1\n")
    assert read_labels(path, SCENE, ignore="shdow").classes.codes == (1,)
    assert "give --zero-is-class" in notes.text and "no class 'shdow'" in notes.text


def test_a_column_says_which_scene_a_pixel_is_in(tmp_path):
    for name in "ab":
        geotiff(tmp_path / f"{name}.tif")
    path = table(tmp_path, "scene,row,column,class\na,0,1,oak\nb.tif,2,3,pine\n")
    _, labels = read_labelled(tmp_path, path)
    assert [np.argwhere(one.labelled).tolist() for one in labels] == [[[0, 1]], [[2, 3]]]


def test_every_row_comes_back_with_its_fields(tmp_path):
    path = table(tmp_path, "row,col,truth\n1,2,oak\n1,2,\n6,0,ash\n,,elm\n")
    rows, columns, fields = read_points(path, SCENE)
    assert (rows.tolist(), columns.tolist()) == ([1, 1, -1, -1], [2, 2, -1, -1])
    assert fields["truth"] == ["oak", None, "ash", "elm"]


@pytest.fixture
def fields(tmp_path):
    return geojson(tmp_path / "x.geojson", [(box(0, 0, 2, 1), "oak"), (box(4, 0, 5, 1), "pine")])


def test_sources_are_merged_by_name_and_disputed_pixels_left_out(tmp_path, fields, notes):
    points = table(tmp_path, "row,column,class\n0,7,Pine\n0,6,ash\n0,5,\n0,0,pine\n0,1,oak\n")
    for sources in ([fields, points], [points, fields]):
        labels = read_labels(sources, SCENE, field="crop")
        names = [
            labels.classes.names[place].lower() if place >= 0 else "" for place in labels.index[0]
        ]
        assert names == ["", "oak", "", "", "pine", "", "ash", "pine"]
    assert "Left out 1 pixels on whose class" in notes.text


def test_points_that_are_not_filled_in_yet_add_nothing(tmp_path, fields):
    points = table(tmp_path, "row,column,class\n0,7,\n")
    assert read_labels([points, fields], SCENE, field="crop").counts().tolist() == [2, 1]


def test_names_meet_bare_codes_only_through_a_table_of_classes(tmp_path):
    raster = geotiff(tmp_path / "gt.tif", np.pad([[1, 2]], ((0, 5), (0, 6))).astype(np.uint8))
    points = table(tmp_path, "row,column,class\n0,2,water\n")
    with pytest.raises(InputError, match=r"gt\.tif has only class codes"):
        read_labels([raster, points], SCENE)
    legend = table(tmp_path, "code,name\n1,grass\n2,water\n", "classes.csv")
    labels = read_labels([raster, points], SCENE, classes=legend)
    assert (np.asarray(labels)[0, :3].tolist(), labels.classes.names) == (
        [1, 2, 2],
        ("grass", "water"),
    )
