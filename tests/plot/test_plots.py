import io
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from pyg_hsi import ClassTable, InputError, Labels, Scene, evaluate, plot
from pyg_hsi.plot import preview
from pyg_hsi.plot.paint import paint, paint_labels
from pyg_hsi.plot.spectra import mean_spectra

NAMES = {1: "$a_b$", 10: r"$\broken{$", 300: "_hidden"}
KINDS = "maps", "scene", "confusion", "tsne"


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.render("png"))).convert("RGB"))


def draw(kind, cube, codes, names, title):
    labels = Labels.from_codes(codes, names=names)
    few = labels.where(np.arange(720).reshape(24, 30) % 23 == 0)
    return {
        "maps": lambda: plot.plot_maps(cube, {title: codes, "Labels": labels}),
        "scene": lambda: plot.plot_scene(cube, labels),
        "confusion": lambda: plot.plot_confusion(evaluate(codes, labels), title),
        "tsne": lambda: plot.plot_tsne(
            plot.sample_features(None, cube, few), labels.classes, title
        ),
    }[kind]()


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("kind", KINDS)
def test_any_text_gives_an_svg_that_opens(fields, kind):
    names = {1: "bell\a\0\x1b[0m", 10: "--><script>&", 300: "\udcff\uffff\x85]]>"}
    svg = draw(kind, *fields, names, "".join(names.values())).render("svg")
    assert not ElementTree.fromstring(svg).findall(".//{*}script")
    assert b"bell [0m" in svg


@pytest.mark.parametrize("kind", KINDS)
def test_names_are_drawn_as_typed_and_inside_the_picture(fields, kind):
    picture = draw(kind, *fields, NAMES, "$x^$")
    image = pixels(picture)
    texts = [text for text in picture.findobj(Text) if text.get_text() in NAMES.values()]
    assert {text.get_text() for text in texts} == set(NAMES.values())
    assert not any(text.get_parse_math() for text in texts)
    assert all((edge == 255).all() for edge in (image[0], image[-1], image[:, 0], image[:, -1]))


def test_a_map_is_drawn_in_its_classes_colours(fields):
    cube, codes = fields
    colours = {1: (1, 2, 250), 10: (3, 250, 4), 300: (250, 5, 6)}
    labels = Labels.from_codes(codes, colours=colours)
    image = pixels(plot.plot_maps(cube, {"Map": codes}, labels.classes))
    drawn = np.array([(image == colour).all(-1).sum() for colour in colours.values()])
    np.testing.assert_allclose(drawn / drawn.sum(), labels.counts() / 720, atol=0.01)


@pytest.mark.parametrize("tile", [(1, 29), (2, 2), (5, 7)])
def test_false_colour_takes_bands_by_wavelength_and_thins_across_windows(monkeypatch, tile):
    class Tiled(np.ndarray):
        chunks = tile

    monkeypatch.setattr(preview, "_SIDE", 10)
    monkeypatch.setattr("pyg_hsi.data.cube._WINDOW_VALUES", 1)
    cube = np.random.default_rng(0).random((23, 29, 5))
    cube[3, 3] = np.nan
    image = plot.false_colour(Scene(cube.view(Tiled), wavelengths=[850, 400, 550, 1600, 650]))
    shown = cube[::3, ::3][..., [0, 4, 2]]
    low, high = np.nanpercentile(shown, [2, 98], axis=(0, 1))
    expected = np.nan_to_num(40 + 215 * np.clip((shown - low) / (high - low), 0, 1))
    np.testing.assert_allclose(image, expected, atol=1)
    assert plot.false_colour(cube, full_size=True).shape == (23, 29, 3)


def test_a_lone_label_survives_thinning():
    codes = np.zeros((2000, 10), int)
    codes[1001, 4] = 7
    assert np.argwhere(paint_labels(Labels.from_codes(codes)).any(-1))[:, 0].mean() == 1001 // 3


def test_codes_of_no_class_are_painted_black():
    classes = ClassTable.from_codes([2, 300], colours={2: (9, 9, 9), 300: (7, 7, 7)})
    image = paint([[0, 2, 3, 300, 301, np.nan]], classes)
    assert image[0, :, 0].tolist() == [0, 9, 0, 7, 0, 0]


def test_a_scene_can_be_drawn_with_no_maps(fields):
    [axes] = plot.plot_maps(fields[0], {}).axes
    np.testing.assert_array_equal(axes.images[0].get_array(), plot.false_colour(fields[0]))


@pytest.mark.parametrize("draw", [plot.plot_scene, partial(plot.sample_features, None)])
def test_labels_off_the_grid_are_refused(fields, draw):
    with pytest.raises(InputError, match="1 x 30 but the scene is 24 x 30"):
        draw(fields[0], fields[1][:1])


def test_mean_spectra_leave_out_invalid_pixels(fields):
    cube, codes = fields
    cube[0] = np.nan
    expected = [np.nanmean(cube[codes == code], axis=0) for code in (1, 10, 300)]
    np.testing.assert_allclose(mean_spectra(Scene(cube), Labels.from_codes(codes)), expected, 1e-5)


def test_a_scene_without_data_is_drawn_black():
    picture = plot.plot_scene(np.full((3, 4, 5), np.nan))
    assert (pixels(picture) == 0).all(-1).mean() > 0.1


def test_saving_goes_by_the_ending(fields, tmp_path):
    picture = plot.plot_maps(fields[0], {"Map": fields[1]})
    picture.save(tmp_path / "map.svg")
    assert "<svg" in (tmp_path / "map.svg").read_text()
    with pytest.raises(InputError, match=r"\.png"):
        picture.save(tmp_path / "map.doc")


@pytest.mark.parametrize("ending", ["png", "jpg", "pdf", "svg"])
def test_a_picture_replaces_only_an_earlier_picture(tmp_path, ending):
    picture, file = plot.Picture(1, 1), tmp_path / f"a.{ending}"
    file.write_text("mine")
    with pytest.raises(InputError, match="overwrite"):
        picture.save(file)
    assert file.read_text() == "mine"
    picture.save(file, overwrite=True)
    picture.save(file)


def test_axes_and_text_are_placed_in_inches():
    picture = plot.Picture(4, 2)
    axes = picture.place(1, 0.5, 2, 1)
    picture.write(1, 0.25, "$a")
    picture.render("png")
    assert axes.get_position().bounds == pytest.approx((0.25, 0.25, 0.5, 0.5))
    assert picture.texts[0].get_position() == (0.25, 0.875)
