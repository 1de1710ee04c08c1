import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rasterio.warp import transform_geom

from pyg_hsi import InputError, Scene, read_labels, read_scene
from pyg_hsi.api import read_labelled
from pyg_hsi.data.scene import Georeference
from tests.io.samples import CUBE, GRID, UTM, box, geojson, geotiff, place, point

SCENE = Scene(CUBE, georeference=Georeference(tuple(GRID)[:6], UTM))
SHAPES = [(box(0, 0, 3, 2), "Wheat"), (box(3, 0, 5, 2), "Wheat"), (point(6.5, 4.5), "Maïs")]
EXPECTED = np.zeros((6, 8), int)
EXPECTED[:2, :5], EXPECTED[4, 6] = 2, 1


def write(path, shapes, crs=UTM, **options):
    shapes = [(transform_geom(UTM, crs, shape), value) for shape, value in shapes]
    if path.suffix == ".geojson":
        return geojson(path, shapes, None if crs == "EPSG:4326" else crs)
    raw, shapely = pytest.importorskip("pyogrio.raw"), pytest.importorskip("shapely")
    geometries = shapely.to_wkb([shapely.geometry.shape(shape) for shape, _ in shapes])
    values = np.array([value for _, value in shapes])
    values = values.astype(object) if values.dtype.kind == "U" else values
    raw.write(path, geometries, [values], ["crop"], crs=crs, geometry_type="Unknown", **options)
    return path


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857"])
@pytest.mark.parametrize("ending", [".geojson", ".gpkg", ".shp"])
def test_features_in_any_format_and_crs(tmp_path, ending, crs):
    shapes = [*SHAPES[:2], (box(6, 4, 7, 5), "Maïs")] if ending == ".shp" else SHAPES
    labels = read_labels(write(tmp_path / f"x{ending}", shapes, crs), SCENE, field="crop")
    assert np.array_equal(labels, EXPECTED)
    assert labels.classes.names == ("Maïs", "Wheat")
    assert labels.classes.numbered_here
    assert len(set(labels.regions())) == 3


@pytest.mark.parametrize("values", [(300, 10, 0), (300.0, 10.0, None), ("300", " 10", "")])
def test_a_number_field_gives_the_codes(tmp_path, values):
    shapes = zip([box(0, 0, 1, 1), box(1, 0, 2, 1), box(2, 0, 3, 1)], values)
    labels = read_labels(geojson(tmp_path / "x.geojson", shapes), SCENE, field="CROP")
    assert np.asarray(labels)[0, :3].tolist() == [300, 10, 0]
    assert not labels.classes.numbered_here


@pytest.mark.parametrize("field", [None, "kind"])
def test_the_fields_are_listed(tmp_path, field):
    with pytest.raises(InputError, match=r"--field.*id \(0, 1, 2\); crop \(Wheat, Maïs\)"):
        read_labels(geojson(tmp_path / "x.geojson", SHAPES), SCENE, field=field)


def test_what_is_left_out_is_counted(tmp_path, notes):
    others = [
        (box(20, 0, 25, 2), "Wheat"),
        (None, "Wheat"),
        ({"type": "Polygon", "coordinates": []}, "Wheat"),
        (box(0, 5, 1, 6), None),
        (box(4, 0, 5, 1), "Maïs"),
        (point(7.5, 5.5), "Wheat"),
    ]
    scene = SCENE.without(pixels=np.arange(48).reshape(6, 8) == 47)
    labels = read_labels(geojson(tmp_path / "x.geojson", SHAPES + others), scene, field="crop")
    assert np.argwhere(np.asarray(labels) != EXPECTED).tolist() == [[0, 4]]
    assert not labels.labelled[0, 4]
    assert (
        "1 without a class, 2 empty, 1 outside the scene, "
        "1 overlapping another class, 1 on invalid pixels"
    ) in notes.text


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(point(-5, 0), "Rye")], "true CRS"),
        ([(point(1, 1), 0.25)], "whole numbers"),
        ([(point(1, 1), None)], "has a class"),
        ([({"type": "Point", "coordinates": ["a"]}, 1)], "as GeoJSON"),
        ([], "no polygons or points"),
    ],
)
def test_unusable_features_are_refused(tmp_path, shapes, message):
    with pytest.raises(InputError, match=message):
        read_labels(geojson(tmp_path / "x.geojson", shapes), SCENE, field="crop")


def test_a_class_outside_the_scene_is_named_and_left_out(tmp_path, notes):
    path = geojson(tmp_path / "x.geojson", [*SHAPES, (box(-9, 0, -5, 2), "Rye")])
    assert read_labels(path, SCENE, field="crop").classes.names == ("Maïs", "Wheat")
    assert re.search("WARNING.*Class Rye .* outside the scene", notes.text)


def test_a_polygon_smaller_than_a_pixel_takes_its_pixel(tmp_path):
    path = geojson(tmp_path / "x.geojson", [*SHAPES[:2], (box(6.1, 4.1, 6.3, 4.3), "Maïs")])
    assert np.array_equal(read_labels(path, SCENE, field="crop"), EXPECTED)


def test_spellings_of_a_name_are_one_class(tmp_path, notes):
    names = [
        "bare soil",
        "Bare\xa0Soil",
        "bare  soil ",
        "bare soil",
        "baresoil",
        "Maïs",
        "mai\u0308s",
    ]
    shapes = [(point(column + 0.5, 0.5), name) for column, name in enumerate(names)]
    labels = read_labels(geojson(tmp_path / "x.geojson", shapes), SCENE, field="crop")
    assert (labels.classes.names[0], labels.counts().tolist()) == ("bare soil", [5, 2])
    assert "are one class" in notes.text


@pytest.mark.parametrize("name", ["new!/x.gpkg", "new!/x.shp", "a;b!.gpkg"])
def test_any_character_may_be_in_the_path(tmp_path, name):
    (tmp_path / "old").mkdir()
    written = write(tmp_path / f"old/x{Path(name).suffix}", SHAPES[:2])
    if "/" in name:
        written.parent.rename(tmp_path / "new!")
    else:
        written.rename(tmp_path / name)
    assert read_labels(tmp_path / name, SCENE, field="crop").counts().tolist() == [10]


def test_points_for_a_scene_without_georeference_lie_where_qgis_shows_it(tmp_path):
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [column + 0.5, -row - 0.5]},
            "properties": {"class": name, "row": 1, "column": 2},
        }
        for row, column, name in [(1, 2, "oak"), (4, 7, "pine"), (3, 3, "")]
    ]
    content = {"type": "FeatureCollection", "features": features}
    (path := tmp_path / "x.geojson").write_text(json.dumps(content), "utf-8-sig")
    assert np.argwhere(read_labels(path, CUBE).labelled).tolist() == [[1, 2], [4, 7]]


def test_features_need_a_georeferenced_scene(tmp_path):
    path = geojson(tmp_path / "x.geojson", SHAPES)
    with pytest.raises(InputError, match="no georeference"):
        read_labels(path, CUBE, field="crop")
    with pytest.raises(InputError, match="give the scene"):
        read_labels(path, field="crop")


def test_a_feature_beyond_the_projections_reach_is_only_outside(tmp_path, notes):
    shapes = [(transform_geom(UTM, "EPSG:4326", shape), value) for shape, value in SHAPES]
    shapes.insert(1, ({"type": "Point", "coordinates": [105, 0]}, "Wheat"))
    labels = read_labels(geojson(tmp_path / "x.geojson", shapes, None), SCENE, field="crop")
    assert np.array_equal(labels, EXPECTED)
    assert "1 outside the scene" in notes.text


def test_metres_declared_as_degrees_are_refused(tmp_path):
    with pytest.raises(InputError, match="CRS"):
        read_labels(geojson(tmp_path / "x.geojson", SHAPES * 99, "EPSG:4326"), SCENE, field="crop")


def test_holes_and_parts(tmp_path):
    ring = box(0, 0, 3, 3)["coordinates"] + box(1, 1, 2, 2)["coordinates"]
    shape = {"type": "MultiPolygon", "coordinates": [ring, box(5, 0, 6, 1)["coordinates"]]}
    labels = read_labels(geojson(tmp_path / "x.geojson", [(shape, 4)], None), SCENE, field="crop")
    assert np.flatnonzero(labels).tolist() == [0, 1, 2, 5, 8, 10, 16, 17, 18]
    assert len(set(labels.regions())) == 1


def test_a_layer_is_chosen_by_name(tmp_path):
    path = write(tmp_path / "x.gpkg", SHAPES, layer="train")
    write(path, [(point(0.5, 0.5), 7)], layer="test")
    with pytest.raises(InputError, match="layers train, test"):
        read_labels(path, SCENE, field="crop")
    assert read_labels(path, SCENE, field="test/crop").classes.codes == (7,)
    assert np.array_equal(read_labels(path, SCENE, field="crop", key="train"), EXPECTED)


def test_only_geojson_does_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    (tmp_path / "x.gpkg").touch()
    with pytest.raises(InputError, match=r"pyg-hsi\[vector\]"):
        read_labels(tmp_path / "x.gpkg", SCENE, field="crop")
    labels = read_labels(geojson(tmp_path / "x.geojson", SHAPES), SCENE, field="crop")
    assert np.array_equal(labels, EXPECTED)


def test_one_file_serves_scenes_that_each_lack_a_class(tmp_path):
    geotiff(tmp_path / "north.tif", CUBE[:3])
    geotiff(tmp_path / "south.tif", CUBE[3:], transform=GRID @ GRID.translation(0, 3))
    _, labels = read_labelled(tmp_path, geojson(tmp_path / "x.geojson", SHAPES), field="crop")
    assert np.array_equal(np.vstack(labels), EXPECTED)


def test_a_rotated_scene(tmp_path):
    turned = GRID @ GRID.rotation(30)
    scene = read_scene(geotiff(tmp_path / "x.tif", transform=turned))
    shape = {"type": "Point", "coordinates": list(turned @ (6.5, 2.5))}
    labels = read_labels(geojson(tmp_path / "x.geojson", [(shape, 1)]), scene, field="crop")
    assert np.argwhere(labels.labelled).tolist() == [[2, 6]]


SPAN = st.tuples(st.integers(-3, 8), st.integers(1, 5))


@given(st.lists(st.tuples(SPAN, SPAN, st.integers(1, 2)), min_size=1, max_size=5))
def test_boxes_label_the_pixels_that_only_their_class_covers(tmp_path_factory, boxes):
    rows, columns = np.indices((6, 8))
    cover = np.zeros((3, 6, 8), bool)
    for (x, w), (y, h), code in boxes:
        cover[code] |= (columns >= x) & (columns < x + w) & (rows >= y) & (rows < y + h)
    expected = cover.argmax(0) * (cover.sum(0) == 1)
    shapes = [(box(x, y, x + w, y + h), code) for (x, w), (y, h), code in boxes]
    path = geojson(tmp_path_factory.mktemp("boxes") / "x.geojson", shapes)
    if expected.any():
        assert np.array_equal(read_labels(path, SCENE, field="crop"), expected)
    else:
        with pytest.raises(InputError, match="No feature"):
            read_labels(path, SCENE, field="crop")


@pytest.mark.parametrize("ending", [".geojson", ".gpkg"])
def test_collections_of_holed_polygons_lines_and_points(tmp_path, ending):
    ring = box(0, 0, 3, 3)["coordinates"] + box(1, 1, 2, 2)["coordinates"]
    members = [
        {"type": "MultiPolygon", "coordinates": [box(5, 0, 6, 1)["coordinates"], ring]},
        {"type": "LineString", "coordinates": [place(0.5, 4.5), place(2.5, 4.5)]},
        {"type": "MultiPoint", "coordinates": [place(7.5, 0.5), place(7.5, 2.5)]},
    ]
    shapes = [({"type": "GeometryCollection", "geometries": members}, 4), (box(6, 5, 8, 6), 9)]
    codes = np.ravel(read_labels(write(tmp_path / f"x{ending}", shapes), SCENE, field="crop"))
    assert np.flatnonzero(codes == 4).tolist() == [0, 1, 2, 5, 7, 8, 10, 16, 17, 18, 23, 32, 33, 34]
    assert np.flatnonzero(codes == 9).tolist() == [46, 47]


def test_points_of_two_classes_in_one_pixel_are_left_out(tmp_path):
    spots = [(1.2, 1.2, 1), (1.8, 1.7, 2), (1.5, 1.5, 1), (3.1, 0.9, 1), (3.9, 0.1, 1)]
    spots += [(7.9, 5.9, 2), (-0.5, 2.5, 2), (8.1, 2.5, 2)]
    shapes = [(point(column, row), code) for column, row, code in spots]
    codes = np.ravel(read_labels(geojson(tmp_path / "x.geojson", shapes), SCENE, field="crop"))
    assert {at: codes[at] for at in np.flatnonzero(codes)} == {3: 1, 47: 2}
