"""Painted labels, their file and their map, without a window."""

import numpy as np
import pytest
import rasterio
from rasterio.crs import CRS

import pyg_hsi
from pyg_hsi import ClassTable, InputError, Labels, Scene
from pyg_hsi.data import Georeference
from pyg_hsi.io.maps.encoders import ENCODERS
from pyg_hsi.viewer import LiveMap, Painting, label
from pyg_hsi.viewer.launch import open_painting
from pyg_hsi.viewer.layers import get_reader, pyramid
from pyg_hsi.workflows import Source

PLACE = Georeference((30, 0, 364000, 0, -30, 5809000), CRS.from_epsg(32633).to_wkt())
NAMES = "Wasser", "Süd, <b>$x$", "Not yet painted"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scene(fields):
    return Scene(fields[0], georeference=PLACE)


def two_strokes(scene, path="labels.tif"):
    painting = Painting(scene, path)
    left, right, _ = map(painting.add_class, NAMES)
    painting.values[2:5, 2:6], painting.values[3:5, 20:25] = left, right
    return painting


@pytest.mark.parametrize("path", ["labels.tif", "labels.hdr", "labels.npy", "labels.png"])
def test_saved_labels_reopen_with_every_class_and_are_read_as_labels(scene, path):
    painting = two_strokes(scene, path)
    painting.set_class(2, colour=(1, 2, 3))
    saved = painting.save()
    again = Painting(scene, path)
    assert again.labels().classes == saved.classes
    assert saved.classes.names == NAMES and saved.classes.colours[1] == (1, 2, 3)
    np.testing.assert_array_equal(again.values, painting.values)
    read = pyg_hsi.read_labels(path, scene)
    assert (read.classes.names[:2], read.counts().tolist()[:2]) == (NAMES[:2], [12, 10])


@pytest.mark.parametrize("path", ["labels.tif", "labels.hdr", "labels.npy", "labels.png"])
def test_erasing_everything_is_saved_too(scene, path):
    painting = Painting(scene, path)
    painting.values[0, 0] = 1
    painting.save()
    painting.values[0, 0] = 0
    painting.remove_class(1)
    painting.save()
    assert not Painting(scene, path).values.any()


def test_the_file_has_the_scenes_place(scene):
    painting = two_strokes(scene)
    painting.save()
    with rasterio.open("labels.tif") as file:
        assert (file.crs.to_epsg(), file.transform[:6]) == (32633, PLACE.transform)
        np.testing.assert_array_equal(file.read(1), painting.values)


def test_nothing_is_written_until_something_changes(scene, tmp_path):
    Painting(scene, "labels.tif").save()
    assert not list(tmp_path.iterdir())
    two_strokes(scene).save()
    before = (tmp_path / "labels.tif").stat().st_ino
    Painting(scene, "labels.tif").save()
    assert (tmp_path / "labels.tif").stat().st_ino == before


def test_a_save_that_fails_leaves_the_last_one_and_is_tried_again(scene, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    painting = two_strokes(scene)
    painting.save()
    painting.values[10, :3] = 1
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space"):
        patch.setitem(ENCODERS, ".tif", full)
        painting.save()
    assert Painting(scene, "labels.tif").labels().counts()[0] == 12
    painting.save()
    assert Painting(scene, "labels.tif").labels().counts()[0] == 15


@pytest.mark.parametrize("codes", [(1, 10, 300), (0, 1, 2), (5, 70_000, 2**31 - 2)])
def test_the_codes_that_are_started_from_are_kept_in_labels_and_map(fields, codes):
    truth = np.array(codes)[np.searchsorted([1, 10, 300], fields[1])]
    start = Labels.from_codes(truth, zero_is_class=True).where(np.indices(truth.shape)[0] % 4 == 0)
    Painting(fields[0], "labels.tif", start).save()
    painting = Painting(fields[0], "labels.tif")
    np.testing.assert_array_equal(painting.labels(), start)
    list((live := LiveMap(painting, pyg_hsi.SVMClassifier())).update())
    np.testing.assert_array_equal(live.values - painting.shift, truth)


def test_classes_get_their_own_names_and_colours_and_survive_an_undone_removal(scene):
    painting = Painting(scene, "labels.tif")
    painting.values[0, :2] = 1, 7
    assert painting.labels().classes.names == ("1", "7")
    assert painting.add_class(" Rye ") == 8
    assert len(set(painting.labels().classes.colours)) == 3
    with pytest.raises(InputError, match="already a class"):
        painting.set_class(1, "rye")
    painting.remove_class(8)
    assert painting.labels().classes.codes == (1, 7)
    painting.values[5, 5] = 8
    assert painting.labels().classes.names == ("1", "7", "Rye")


def test_a_mask_takes_no_new_labels_and_loses_no_earlier_ones(scene):
    two_strokes(scene).save()
    painting = Painting(scene.without(pixels=np.indices((24, 30))[1] < 4), "labels.tif")
    painting.values[20, :6] = 1
    assert painting.save().counts()[0] == 12 + 2


def test_other_files_are_replaced_only_on_request(scene, fields):
    two_strokes(scene).save()
    pyg_hsi.write_map("map.tif", fields[1], scene)
    np.save("theirs.npy", fields[1])
    elsewhere = Scene(fields[0], georeference=Georeference((30, 0, 364030, 0, -30, 5809000)))
    for one, path, reason in [
        (scene, "map.tif", "a map, not labels"),
        (scene, "theirs.npy", "not known as an earlier"),
        (fields[0][:10], "labels.tif", "another scene"),
        (elsewhere, "labels.tif", "another scene"),
    ]:
        with pytest.raises(InputError, match=reason):
            Painting(one, path)
        assert not Painting(one, path, overwrite=True).values.any()


def test_the_same_command_continues_and_never_replaces_an_input(fields, tmp_path, caplog):
    np.save("cube.npy", fields[0])
    np.save("start.npy", fields[1])
    source, output = Source("cube.npy", "start.npy"), tmp_path / "labels.tif"
    painting = open_painting(source, output, False)
    painting.values[1:] = 0
    painting.save()
    for again in source, Source("cube.npy", "labels.tif"), Source("cube.npy"):
        assert open_painting(again, output, True).labels().counts().tolist() == [12, 18, 0]
    assert "Continuing" in caplog.text
    for name in "cube.npy", "start.npy":
        with pytest.raises(InputError, match="is an input"):
            open_painting(source, tmp_path / name, True)


def test_a_table_of_classes_is_listed_before_anything_is_painted(tmp_path):
    (tmp_path / "classes.csv").write_text("code,name,colour\n10,Rye,#010203\n70000,Oats,#ff0000\n")
    source = Source("indian_pines", classes="classes.csv")
    painting = open_painting(source, tmp_path / "labels.tif", False)
    painting.values[0, 0] = 70000
    expected = ClassTable((10, 70000), ("Rye", "Oats"), ((1, 2, 3), (255, 0, 0)))
    assert painting.save().classes == expected
    assert open_painting(source, tmp_path / "labels.tif", False).labels().classes == expected


def test_a_public_scene_starts_blank(tmp_path):
    assert not open_painting(Source("indian_pines"), tmp_path / "labels.tif", False).values.any()


def test_without_napari_the_message_has_the_install_line(monkeypatch):
    monkeypatch.setattr("pyg_hsi.viewer.launch.find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install .*\[viewer\]"):
        label(Source("indian_pines"), "labels.tif")


def test_the_map_follows_the_labels_and_is_what_their_file_gives(scene, fields):
    live = LiveMap(painting := two_strokes(scene))
    assert list(live.update())[-1] == 1
    assert set(np.unique(live.values)) == {1, 2}
    painting.values[18:21, 22:26] = 3
    list(live.update())
    np.testing.assert_array_equal(live.values, np.searchsorted([1, 10, 300], fields[1]) + 1)

    painting.save()
    live.save_map("map.tif")
    live.save_model("my.model")
    fitted = pyg_hsi.DiffusionClassifier().fit(scene, pyg_hsi.read_labels("labels.tif", scene))
    loaded, (saved, _) = pyg_hsi.load_model("my.model"), pyg_hsi.io.read_map("map.tif")
    for other in saved, loaded.predict(scene), fitted.predict(scene):
        np.testing.assert_array_equal(other, live.values)
    for save in live.save_map, live.save_model:
        with pytest.raises(InputError, match="is an input"):
            save("labels.tif", overwrite=True)

    painting.values[painting.values > 1] = 0
    with pytest.raises(InputError, match="Paint two classes"):
        list(live.update())
    assert not live.values.any()


def test_of_a_large_scene_the_part_in_view_is_mapped_and_no_stale_part_is_left():
    truth = 1 + (np.indices((300, 300))[1] // 10 % 2)
    cube = truth[..., None] + np.random.default_rng(0).normal(0, 0.01, (300, 300, 4))
    painting = Painting(cube, "labels.tif")
    painting.values[0, :20] = truth[0, :20]
    live, expected = LiveMap(painting, pyg_hsi.SVMClassifier()), np.zeros_like(truth)
    for view in np.s_[:50, :60], np.s_[200:, 100:170]:
        list(live.update(view))
        expected[view] = truth[view]
        np.testing.assert_array_equal(live.values, expected)
    painting.values[0, :20] = 3 - truth[0, :20]
    list(live.update(view))
    assert np.count_nonzero(live.values) == 100 * 70
    np.testing.assert_array_equal(live.values[view], 3 - truth[view])
    row, column = live.next_pixel(view)
    assert row >= 200 and 100 <= column < 170


def test_a_new_name_needs_no_new_map_but_reaches_the_saved_model(scene):
    live = LiveMap(painting := two_strokes(scene), pyg_hsi.LDAClassifier())
    assert list(live.update()) == [0, 1]
    painting.set_class(1, "Lake")
    painting.add_class("Town")
    assert list(live.update()) == [1]
    assert live.model().class_table_.names[0] == "Lake"


def test_suggested_pixels_are_valid_unlabelled_and_never_offered_twice(fields):
    allowed = np.zeros((24, 30), bool)
    allowed[3, 5:17] = True
    painting = Painting(Scene(fields[0], mask=allowed), "labels.tif")
    live = LiveMap(painting)
    first = live.next_pixel()
    painted = [(3, column) for column in (5, 6, 15, 16) if (3, column) != first]
    for pixel in painted:
        painting.values[pixel] = 1 + (pixel[1] >= 12)
    rest = [live.next_pixel() for _ in range(11 - len(painted))]
    assert sorted([first, *painted, *rest]) == [(3, column) for column in range(5, 17)]
    with pytest.raises(InputError, match="Every pixel"):
        live.next_pixel()


def test_the_reader_opens_cubes_as_composites_and_our_maps_with_their_legend(scene, fields):
    np.save("cube.npy", fields[0])
    [(image, options, kind)] = get_reader("cube.npy")("cube.npy")
    assert (image.shape, kind, options["metadata"]["scene"].bands) == ((24, 30, 3), "image", 12)
    (painting := two_strokes(scene)).save()
    [(values, options, kind)] = get_reader("labels.tif")("labels.tif")
    np.testing.assert_array_equal(values, painting.values)
    assert (kind, options["features"]["class"][1]) == ("labels", "Wasser")


def test_a_pyramid_shows_later_changes():
    image = np.zeros((3000, 10), np.uint8)
    levels = pyramid(image)
    image[2000, 4] = 1
    assert [len(level) for level in levels] == [3000, 1500, 750] and levels[2][500, 1] == 1
