import base64
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pyg_hsi import InputError, Scene, read_labels
from pyg_hsi.data.scene import Georeference
from tests.io.samples import CUBE, GRID, UTM, box, place

SCENE = Scene(CUBE, georeference=Georeference(tuple(GRID)[:6], UTM))
ROWS, COLUMNS = np.indices((6, 8)) + 0.5
CORNERS = st.tuples(st.integers(0, 7), st.integers(0, 5), st.integers(1, 4), st.integers(1, 4))


def labelme(folder, shapes, size=(6, 8), **more):
    shapes = [
        {"label": name, "shape_type": kind, "points": xy, **more} for name, kind, xy in shapes
    ]
    content = {"shapes": shapes, "imageHeight": size[0], "imageWidth": size[1]}
    (folder / "x.json").write_text(json.dumps(content))
    return folder / "x.json"


@given(st.lists(st.tuples(CORNERS, st.sampled_from(["1", "2", "__ignore__"])), max_size=4))
def test_later_labelme_shapes_cover_earlier_ones(tmp_path_factory, boxes):
    expected, shapes = np.zeros((6, 8), int), []
    for (x, y, width, height), name in [*boxes, ((0, 0, 1, 1), "3")]:
        expected[y : y + height, x : x + width] = int(name) if name.isdigit() else 0
        shapes.append((name, "rectangle", [[x + width, y], [x, y + height]]))
    assert np.array_equal(
        read_labels(labelme(tmp_path_factory.mktemp("l"), shapes), SCENE), expected
    )


@pytest.mark.parametrize(
    ("kind", "points", "expected"),
    [
        ("circle", [[4, 3], [6, 3]], np.hypot(COLUMNS - 4, ROWS - 3) < 2),
        (None, [[0, 0], [5.5, 0], [0, 5.5]], COLUMNS + ROWS < 5.5),
        ("point", [[2.9, 1.1]], (COLUMNS == 2.5) & (ROWS == 1.5)),
        ("linestrip", [[0.5, 4.5], [7.5, 4.5]], ROWS == 4.5),
        ("mask", [[3, 1], [5, 3]], (COLUMNS - ROWS == 2) & (ROWS > 1) & (ROWS < 4)),
    ],
)
def test_each_labelme_shape(tmp_path, kind, points, expected):
    Image.fromarray(np.eye(3, dtype=bool)).save(png := io.BytesIO(), "PNG")
    path = labelme(tmp_path, [("a", kind, points)], mask=base64.b64encode(png.getvalue()).decode())
    assert np.array_equal(read_labels(path).labelled, expected)


def test_what_labelme_leaves_unmarked_can_be_a_class(tmp_path):
    path = labelme(tmp_path, [("spot", "rectangle", [[0, 0], [2, 2]])])
    labels = read_labels(path, SCENE, zero_is_class=True)
    assert dict(zip(labels.classes.names, labels.counts())) == {"background": 44, "spot": 4}


def test_an_early_labelme_file_has_no_size_and_only_polygons(tmp_path):
    shapes = [{"label": "a", "points": [[1, 0], [3, 0], [3, 1], [1, 1]]}]
    (tmp_path / "x.json").write_text(json.dumps({"shapes": shapes}))
    assert np.flatnonzero(read_labels(tmp_path / "x.json", SCENE)).tolist() == [1, 2]


def test_labelme_shapes_from_a_picture_of_another_size_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"12 x 16, but .* 6 x 8"):
        read_labels(labelme(tmp_path, [("a", "point", [[1, 1]])], (12, 16)), SCENE)


def ring(left, top, right, bottom):
    numbers = " ".join(map(str, np.ravel(box(left, top, right, bottom)["coordinates"])))
    return f"<LinearRing><Coordinates>{numbers}</Coordinates></LinearRing>"


XML = f"""<?xml version="1.0" encoding="UTF-8"?><RegionsOfInterest version="1.1">
<Region name="Wald" color="0,160,0"><GeometryDef><CoordSysStr>{UTM}</CoordSysStr>
<Polygon><Exterior>{ring(0, 0, 3, 3)}</Exterior><Interior>{ring(1, 1, 2, 2)}</Interior></Polygon>
<Polygon><Exterior>{ring(5, 0, 6, 1)}</Exterior></Polygon></GeometryDef></Region>
<Region name="Gewässer" color="0,0,255"><GeometryDef><CoordSysStr>{UTM}</CoordSysStr>
<Point><Coordinates>{" ".join(map(str, place(7.5, 5.5)))}</Coordinates></Point>
</GeometryDef></Region><Region name="ROI #3" color="1,2,3"/></RegionsOfInterest>"""


def test_envi_regions_keep_their_order_and_colours(tmp_path):
    (tmp_path / "x.xml").write_text(XML, "utf-8")
    labels = read_labels(tmp_path / "x.xml", SCENE)
    assert labels.classes.names == ("Wald", "Gewässer")
    assert labels.classes.colours == ((0, 160, 0), (0, 0, 255))
    assert np.flatnonzero(labels).tolist() == [0, 1, 2, 5, 8, 10, 16, 17, 18, 47]


def test_envi_regions_without_a_crs_are_in_pixels(tmp_path):
    (tmp_path / "x.xml").write_text(
        '<RegionsOfInterest><Region name="a"><GeometryDef><CoordSysStr>none</CoordSysStr><Polygon>'
        "<Coordinates>1 2 4 2 4 3 1 3</Coordinates></Polygon></GeometryDef></Region>"
        "</RegionsOfInterest>"
    )
    assert np.flatnonzero(read_labels(tmp_path / "x.xml", CUBE)).tolist() == [17, 18, 19]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("GeometryDef", "PixelDef", "list of pixels"),
        ("Point", "Star", "'Star'"),
        ("Region ", "R ", "XML"),
    ],
)
def test_envi_regions_that_cannot_be_placed_are_refused(tmp_path, old, new, message):
    (tmp_path / "x.xml").write_text(XML.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / "x.xml", SCENE)


@pytest.mark.parametrize(
    ("name", "limit"), [("x.xml", 2**27), ("x.json", 2**29), ("x.csv", 2**26), ("x.roi", 2**29)]
)
def test_a_file_over_its_limit_is_refused_unread(tmp_path, name, limit):
    with (tmp_path / name).open("wb") as file:
        file.truncate(limit + 1)
    with pytest.raises(InputError, match=f"{name} is over the limit of {limit:,} bytes"):
        read_labels(tmp_path / name, SCENE)


@given(
    st.sampled_from([".xml", ".json", ".csv"]),
    st.floats(0, 1),
    st.integers(0, 9),
    st.binary(max_size=2),
)
def test_a_damaged_file_is_read_or_named(tmp_path_factory, ending, where, length, filling):
    folder = tmp_path_factory.mktemp("damaged")
    whole = {
        ".xml": XML.encode(),
        ".json": labelme(folder, [("a", "circle", [[4, 3], [6, 3]])]).read_bytes(),
        ".csv": b'row,column,class\n1,2,"a b"\n3,4,c\n',
    }[ending]
    start = int(where * len(whole))
    (path := folder / f"y{ending}").write_bytes(whole[:start] + filling + whole[start + length :])
    try:
        result = read_labels(path, SCENE).shape
    except InputError as error:
        result = path.name in str(error) or "CRS" in str(error)
    assert result in ((6, 8), True)
