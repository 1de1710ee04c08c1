import os
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from pyg_hsi import Scene, read_scene
from pyg_hsi.api import read_labelled
from pyg_hsi.data.background import without_background, without_backgrounds
from pyg_hsi.workflows import Source

Y, X = np.mgrid[-1:1:40j, -1:1:50j]
BANDS = np.linspace(0, 1, 12)
WHEAT, BARLEY, BELT = 0.2 + 0.4 * BANDS, 0.2 + 0.4 * BANDS**2, 0.5 - 0.3 * BANDS
SAMPLES = (np.hypot(X + 0.3, Y) < 0.5) | ((abs(X - 0.7) < 0.1) & (Y > 0.6))
LIGHTS = {
    "ramp": 1 + 0.4 * X,
    "vignette": 1 - 0.3 * (X**2 + Y**2),
    "spot": 0.4 + 0.6 * np.exp(-2 * ((X - 0.2) ** 2 + Y**2)),
}
TEXTURE = gaussian_filter(np.random.default_rng(0).normal(size=X.shape), 3) * 10


def image(inside, outside, where=SAMPLES, light=1.0):
    cube = np.where(where[..., None], inside, outside) * np.atleast_3d(light)
    return cube + np.random.default_rng(1).normal(0, 0.005, cube.shape)


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("tray", [0.0, 0.03, 0.9, BELT], ids=["zero", "black", "white", "blue"])
def test_only_the_samples_are_left_in_any_light(tray, light):
    scene = without_background(image(WHEAT, tray, light=LIGHTS[light]))
    assert np.array_equal(scene.valid, SAMPLES)
    assert without_background(scene) is scene


def test_shadows_and_hot_pixels_are_background_but_grey_samples_are_not():
    cube = image(WHEAT, 0.9, light=np.where(np.roll(SAMPLES, 3, 1) & ~SAMPLES, 0.6, 1))
    cube[3, 3] = 5
    assert np.array_equal(without_background(cube).valid, SAMPLES)
    assert np.array_equal(without_background(image(0.5 + 0 * BANDS, 0.9)).valid, SAMPLES)


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize(
    ("where", "shade"),
    [(X > 1, 1), (X > 0.4, 1), (TEXTURE > 0, 1), (X > 1, np.exp(0.2 * TEXTURE))],
    ids=["one material", "side by side", "patches", "bumps"],
)
def test_an_image_without_a_background_loses_nothing(where, shade, light):
    assert without_background(image(BELT, WHEAT, where, LIGHTS[light] * shade)).valid.all()


def test_a_material_that_fills_other_images_is_no_background():
    leaves = [Scene(image(BELT, WHEAT, where)) for where in (SAMPLES, X > 1)]
    assert without_backgrounds(leaves, ["spotted", "healthy"]) == leaves


def test_specks_in_each_classs_own_material_are_no_samples():
    meats = [Scene(image(BELT, one, np.hypot(X, Y) < 0.15)) for one in (WHEAT, BARLEY)]
    assert without_backgrounds(meats, ["beef", "pork"]) == meats


def test_a_lists_classes_label_the_samples_alone(tmp_path):
    for name, spectrum in zip("abc", (WHEAT, BARLEY, WHEAT)):
        np.save(tmp_path / name, image(spectrum, 0.03))
    (path := tmp_path / "list.csv").write_text("scene,class\na.npy,Wheat\nb.npy,Barley\nc.npy,\n")
    scenes, labels = read_labelled(path)
    assert np.array_equal(labels, [2 * SAMPLES, SAMPLES, 0 * SAMPLES])
    assert np.array_equal(scenes[2].valid, SAMPLES)
    assert labels[0].without_background
    assert read_labelled(path, background="keep")[1][0].labelled.all()
    source = Source(tmp_path / "c.npy")
    assert np.array_equal(source.open(source.entries[0], drops_background=True).valid, SAMPLES)


@pytest.mark.skipif("PYG_HSI_TEST_DATA" not in os.environ, reason="needs real files")
def test_real_grains_match_their_masks():
    folder = Path(os.environ["PYG_HSI_TEST_DATA"]) / "scenes/grains"
    paths = sorted(folder.glob("cubes/*.npy"))
    found = [without_background(read_scene(path)).valid for path in paths]
    masks = [np.load(folder / "labels" / path.name) > 0 for path in paths]
    assert np.mean([(a & b).sum() / (a | b).sum() for a, b in zip(found, masks)]) > 0.95
