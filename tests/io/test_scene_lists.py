import csv
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_hsi import InputError
from pyg_hsi.api import list_scenes
from pyg_hsi.io import SceneEntry, scene_lists
from pyg_hsi.io.marks import Kind, mark

CLEAN = "scene,labels,mask\ncubes/a.hdr,gt/a.png,\ncubes/é b.tif,gt/b.png,m.png\n"


def touch(folder, names):
    folder.mkdir(exist_ok=True)
    for name in names.split():
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace(",", ";").replace("\n", "\r\n;;\r\n\r\n"),
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("scene,labels,mask", "Image,Ground Truth,MASK"),
        "My scenes, 2024\n\n" + CLEAN + "# the end\n",
        CLEAN.replace("\n", ',"notes; more"\n'),
    ],
)
def test_a_spreadsheets_list_equals_the_clean_one(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert list_scenes(tmp_path / "list.csv") == [
        ("a", tmp_path / "cubes/a.hdr", tmp_path / "gt/a.png", None),
        ("é b", tmp_path / "cubes/é b.tif", tmp_path / "gt/b.png", tmp_path / "m.png"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.hdr,a.png\n", "no column headed 'scene'"),
        (b"scene\n", "lists no scenes"),
        (b"scene,labels\n,a.png\n", "Line 2 .* names no scene"),
        (b"scene,labels\na,b.hdr,a.png\n", "Line 2 .* more cells"),
        (b"scene,image\na,b\n", "two columns"),
        (b"scene\na.hdr\na.hdr\n", "both be called"),
        (b"scene,name\na.hdr,../up\n", "cannot name a file"),
    ],
)
def test_bad_lists_are_refused(tmp_path, content, message):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        list_scenes(tmp_path / "list.csv")


def test_scenes_of_one_file_name_are_told_apart_by_their_folders(tmp_path):
    (tmp_path / "list.csv").write_text("scene,name\nx/cube.hdr,\ny/cube.hdr,\nz/cube.hdr,mine\n")
    assert [one.name for one in list_scenes(tmp_path / "list.csv")] == ["x_cube", "y_cube", "mine"]


@given(
    st.lists(st.from_regex(r'[a-z][a-z,;|" é]{0,6}\.tif', fullmatch=True), min_size=1, unique=True),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_paths_survive_any_dialect(tmp_path_factory, names, delimiter, quoting):
    path = tmp_path_factory.mktemp("list") / "list.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [("labels", "scene"), *((f"gt {name}", name) for name in names)]
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    assert [(one.labels.name, one.scene.name) for one in list_scenes(path)] == rows[1:]


def test_a_folder_counts_each_scene_once_and_matches_labels_by_name(tmp_path):
    cubes = touch(
        tmp_path / "cubes", "a.hdr a.img a.png b.img.hdr b.img c.TIF c.TIF.aux.xml ._c.tif"
    )
    labels = touch(tmp_path / "labels", "a.png b_gt.hdr b_gt.img C.shp C.dbf d.png")
    assert [(one.name, one.scene.name, one.labels.name) for one in list_scenes(cubes, labels)] == [
        ("a", "a.hdr", "a.png"),
        ("b", "b.img.hdr", "b_gt.hdr"),
        ("c", "c.TIF", "C.shp"),
    ]


def test_labels_may_lie_beside_their_scenes(tmp_path):
    folder = touch(tmp_path, "a.mat a_gt.mat b.npy b.png")
    assert [(one.scene.name, one.labels.name) for one in list_scenes(folder, folder)] == [
        ("a.mat", "a_gt.mat"),
        ("b.npy", "b.png"),
    ]


@pytest.mark.parametrize(
    ("scenes", "labels", "message"),
    [
        ("notes.txt", "", "holds no file"),
        ("a.tif b.tif", "a.png", "no file for the labels of b"),
        ("a.tif", "a.png a.tif", r"both a\.png and a\.tif"),
        ("a.tif a.npy", "a.png", "both be called a"),
    ],
)
def test_bad_folders_are_refused(tmp_path, scenes, labels, message):
    with pytest.raises(InputError, match=message):
        list_scenes(touch(tmp_path / "cubes", scenes), touch(tmp_path / "labels", labels))


@pytest.mark.parametrize("blank", ["\n", ",,\r\n", '"";""\n'])
def test_blank_rows_take_no_memory_and_keep_the_line_numbers(tmp_path, blank):
    (path := tmp_path / "list.csv").write_text(
        f"scene,labels\n{blank * 300_000},a.png\n", newline=""
    )
    tracemalloc.start()
    with pytest.raises(InputError, match="Line 300002 "):
        list_scenes(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**23 + 4 * path.stat().st_size


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(scene_lists, "MAX_LIST_ROWS", 2)
    (tmp_path / "list.csv").write_text(CLEAN)
    with pytest.raises(InputError, match="limit of 2 rows"):
        list_scenes(tmp_path / "list.csv")


def outputs(folder, **kinds):
    for ending, kind in kinds.items():
        (folder / f"a.{ending}").write_text(mark(kind))


@pytest.mark.parametrize("kind", [Kind.PREDICTION, Kind.MAP, Kind.CONFIDENCE])
@pytest.mark.parametrize("name", ["a.png", "a_gt.png"])
def test_our_outputs_are_neither_scenes_nor_labels(tmp_path, kind, name):
    cubes, labels = touch(tmp_path / "cubes", "a.npy"), touch(tmp_path / "labels", name)
    for folder in (cubes, labels):
        outputs(touch(folder, "a.img"), hdr=kind, tif=kind, json=Kind.REPORT)
    assert list_scenes(cubes, labels) == [("a", cubes / "a.npy", labels / name, None)]


def test_maps_are_found_among_cubes_when_asked_for(tmp_path):
    outputs(touch(tmp_path, "a.npy"), png=Kind.PREDICTION)
    assert [one.scene.name for one in scene_lists.list_folder(tmp_path, maps=True)] == ["a.png"]
    with pytest.raises(InputError, match="no file for the labels of a"):
        list_scenes(tmp_path, tmp_path)


@pytest.mark.parametrize(
    ("headings", "top", "role"),
    [
        ("image,mask", 2, "labels"),
        ("img_path,Mask Path", 2, "labels"),
        ("filename,annotation", 1, "labels"),
        ("scene,mask", 1, "mask"),
    ],
)
def test_a_mask_with_several_classes_is_labels(tmp_path, headings, top, role):
    np.save(tmp_path / "m.npy", np.arange(12).reshape(3, 4) % (top + 1))
    (tmp_path / "list.csv").write_text(f"{headings}\na.hdr,m.npy\n")
    [entry] = list_scenes(tmp_path / "list.csv")
    assert entry == SceneEntry("a", tmp_path / "a.hdr", **{role: tmp_path / "m.npy"})


@pytest.mark.parametrize(("heading", "field"), [("Class", None), ("label", None), ("sort", "sort")])
def test_a_column_gives_whole_images_their_class(tmp_path, heading, field):
    cubes = touch(tmp_path / "cubes", "a.npy b.npy c.npy")
    (path := tmp_path / "list.csv").write_text(f"file,{heading}\ncubes/b.npy,oak\ncubes/a.npy,\n")
    assert [one.labels.name for one in list_scenes(path, field=field)] == ["oak", ""]
    assert [one.labels.name for one in list_scenes(cubes, path, field=field)] == ["", "oak", ""]
