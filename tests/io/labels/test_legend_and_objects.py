import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pyg_hsi import ClassTable, InputError, Scene, read_labels
from pyg_hsi.data.scene import Georeference
from pyg_hsi.io.labels.legend import read_legend
from pyg_hsi.io.labels.objects import ObjectSource
from pyg_hsi.io.scene_lists import SceneEntry
from tests.io.samples import CODES, CUBE, GRID, UTM, box, geojson, geotiff, npy

SCENE = Scene(CUBE, georeference=Georeference(tuple(GRID)[:6], UTM))
ENTRY = SceneEntry("a", "a.tif")


def legend(folder, text):
    (folder / "classes.csv").write_text(text)
    return folder / "classes.csv"


@given(
    st.tuples(*[st.integers(0, 255)] * 3),
    st.sampled_from(
        [
            "code,name,colour\n10,Oak,#{:02x}{:02x}{:02x}",
            "Color;Value;Class\n{:02X}{:02X}{:02X};10,0;Oak",
            'class,name,color\n10,Oak,"{}, {}, {}"',
            "id\tlabel\tR\tG\tB\n10\tOak\t{}\t{}\t{}",
            "hex,code,name\n#{:02x}{:02x}{:02x},10,Oak",
        ]
    ),
)
def test_any_way_to_write_a_class(tmp_path_factory, colour, form):
    path = legend(tmp_path_factory.mktemp("legend"), form.format(*colour))
    assert read_legend(path).rows == ((10, "Oak", colour),)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,a,bleu", "'bleu' is no colour"),
        ("1,a,1 2 300", "no colour"),
        ("1.5,a,", "whole number"),
        (",,red", "needs a name"),
        ("1,a,\n1,b,", "2 different rows for the code 1"),
        ("", "no classes"),
    ],
)
def test_bad_rows_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_legend(legend(tmp_path, f"code,name,colour\n{rows}"))


def test_codes_get_their_names_and_colours(tmp_path):
    path = legend(tmp_path, "code,name,colour\n300,Oak,dark green\n1,Ash,\n7,Elm,red")
    labels = read_labels(npy(tmp_path / "gt.npy", CODES), classes=path)
    assert np.array_equal(labels, CODES)
    assert (labels.classes.names, labels.classes.colours[2]) == (("Ash", "10", "Oak"), (0, 100, 0))


@pytest.mark.parametrize(
    ("rows", "codes", "names"),
    [
        ("20,Ash\n1,OAK", [20, 1], ("OAK", "Ash")),
        ("1,oak\n2,Elm", [3, 1], ("oak", "ash")),
        ("1,Esche\n2,Eiche", [1, 2], ("Esche", "Eiche")),
    ],
)
def test_names_get_their_codes(tmp_path, rows, codes, names):
    path = geojson(tmp_path / "x.geojson", [(box(0, 0, 1, 1), "ash"), (box(1, 0, 2, 1), "oak")])
    labels = read_labels(path, SCENE, field="crop", classes=legend(tmp_path, f"code,name\n{rows}"))
    assert (np.asarray(labels)[0, :2].tolist(), labels.classes.names) == (codes, names)


def test_painted_colours_get_their_names(tmp_path):
    picture = np.array([[(255, 0, 0), (0, 0, 255)]], np.uint8).repeat(2, 0).repeat(2, 1)
    Image.fromarray(picture).save(tmp_path / "gt.png")
    path = legend(tmp_path, "code,name,colour\n1,roof,red\n2,water,blue")
    assert np.asarray(read_labels(tmp_path / "gt.png", classes=path))[0].tolist() == [1, 1, 2, 2]


def test_a_models_classes_keep_their_codes(tmp_path):
    classes = ClassTable.from_codes([1, 2], {1: "ash", 2: "oak"})
    styled = read_legend(legend(tmp_path, "code,name,colour\n1,Oak,red")).restyle(classes)
    assert (styled.codes, styled.names, styled.colours[1]) == ((1, 2), ("ash", "Oak"), (255, 0, 0))
    assert read_legend(None).restyle(classes) == classes


def test_a_raster_of_ids_is_aligned_and_may_have_more_objects_than_classes(tmp_path):
    ids = np.arange(1600, dtype=np.uint32).reshape(40, 40) * 2_000_000
    geotiff(tmp_path / "a_objects.tif", ids, transform=GRID @ GRID.translation(0, 1))
    scene = Scene(np.ones((41, 40, 1)), georeference=SCENE.georeference)
    objects = ObjectSource(tmp_path).read(scene, ENTRY)
    assert np.array_equal(np.array([*objects.ids, 0])[objects.index], np.pad(ids, ((1, 0), (0, 0))))


@pytest.mark.parametrize(("field", "ids"), [(None, [0, 1, 3]), ("crop", ["a", "b"])])
def test_polygons_inside_others_or_smaller_than_a_pixel_are_objects(tmp_path, field, ids):
    boxes = box(1, 0, 2, 1), box(0, 0, 3, 1), box(-9, 0, -8, 1), box(5.1, 0.1, 5.2, 0.2)
    source = ObjectSource(geojson(tmp_path / "x.geojson", list(zip(boxes, "abca"))), field)
    objects = source.read(SCENE, ENTRY)
    assert objects.ids == ids
    assert objects.index[0].tolist() == [1, 0, 1, -1, -1, 0 if field else 2, -1, -1]
