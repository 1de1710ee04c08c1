"""One battery of checks for every model in the registry."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import pyg_hsi
from pyg_hsi import InputError, Scene
from pyg_hsi.estimators.registry import CLASSIFIERS, CLUSTERERS, estimator_class

QUICK = {
    "dapgnet": {"patch_size": 3, "epochs": 12},
    "graphmamba": {"patch_size": 2, "epochs": 20},
    "superpixel_gcn": {"superpixel_size": 9, "epochs": 30},
    "cegcn": {"epochs": 20},
    "ssftt": {"patch_size": 5, "epochs": 20},
    "hybridsn": {"patch_size": 9, "components": 3, "epochs": 30},
    "forest": {"n_estimators": 5},
    "jsrl": {"init": "kmeans", "epochs": 10, "iterations": 1},
}
MODELS = [f"classify-{name}" for name in CLASSIFIERS] + [f"cluster-{name}" for name in CLUSTERERS]
STORED = Path(__file__).parent / "stored"


def build(key):
    task, name = key.split("-")
    if task == "cluster":
        return estimator_class(name, CLUSTERERS)(3, **QUICK.get(name, {}))
    return estimator_class(name, CLASSIFIERS)(**QUICK.get(name, {}))


def fit(key, scene, codes):
    return build(key).fit(scene, pyg_hsi.split(codes, "random:10")[0])


@pytest.mark.parametrize("key", MODELS)
def test_maps_three_fields_and_survives_saving(key, fields, tmp_path):
    cube, codes = fields
    with pytest.raises(NotFittedError):
        clone(build(key)).predict(cube)
    model = fit(key, cube, codes)
    class_map, probabilities = model.predict(cube), model.predict_proba(cube)
    scores = pyg_hsi.evaluate(class_map, codes, clusters=key.startswith("cluster"))
    assert (scores.acc if key.startswith("cluster") else scores.oa) > 0.9
    assert_allclose(probabilities.sum(-1), 1, atol=1e-4)
    assert_array_equal(model.classes_[probabilities.argmax(-1)], class_map)
    model.save(tmp_path / "m")
    loaded = pyg_hsi.load_model(tmp_path / "m")
    assert loaded.class_table_ == model.class_table_
    assert_allclose(loaded.predict_proba(cube), probabilities, atol=1e-5)


@pytest.mark.parametrize("key", MODELS)
def test_masked_values_change_nothing(key, fields):
    cube, codes = fields
    mask = np.random.default_rng(0).random(codes.shape) > 0.1
    mask[:4, :9] = False
    scenes = [Scene(np.where(mask[..., None], cube, fill), mask=mask) for fill in (1e9, np.nan)]
    model, train = build(key), pyg_hsi.split(codes * mask, "random:10")[0]
    if "device" in model.get_params():
        model.set_params(device="cpu")  # a GPU sums in no fixed order
    first, second = (clone(model).fit(scene, train).predict_proba(scene) for scene in scenes)
    assert_array_equal(first, second)
    assert_array_equal(first.any(-1), mask)


@pytest.mark.parametrize(
    "path", sorted(STORED.rglob("*.model")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_files_of_every_format_still_give_their_maps(path):
    """The stored files stand for users' own. Never write them again: add a migration."""
    with np.load(path.with_name("scene.npz")) as stored:
        model = pyg_hsi.load_model(path)
        for cube, expected in zip(stored["cubes"], stored[path.stem]):  # as fitted, and another
            assert (model.predict(cube) == expected).mean() > 0.98


def test_the_svm_is_scikit_learns(fields):
    cube, codes = fields
    cube = cube + np.random.default_rng(0).normal(0, 1500, cube.shape).astype(np.float32)
    for kept in (codes, np.minimum(codes, 10)):
        train = pyg_hsi.split(kept, "random:20")[0]
        plain = make_pipeline(StandardScaler(), SVC(C=100))
        plain.fit(cube[train.labelled], kept[train.labelled])
        found = pyg_hsi.SVMClassifier().fit(cube, train).predict(cube)
        assert_array_equal(found.ravel(), plain.predict(cube.reshape(-1, 12)))


def test_labels_that_cannot_train_are_refused(fields):
    cube, codes = fields
    model = pyg_hsi.SVMClassifier()
    for scene, labels, message in [
        (cube, codes[1:], "23 x 30"),
        (cube, codes == 1, "only class 1"),
        (cube, codes * 0, "no labelled pixel"),
        (Scene(cube, mask=codes != 10), codes, "class 10"),
    ]:
        with pytest.raises(InputError, match=message):
            model.fit(scene, labels)


def test_estimators_on_arrays_import_no_file_or_plotting_library():
    # Barred, not looked for afterwards: scikit-image imports pooch itself if it can.
    code = (
        "import sys; sys.modules |= dict.fromkeys(['rasterio', 'matplotlib', 'pooch', 'pyogrio']);"
        "import pyg_hsi; [getattr(pyg_hsi.estimators, n) for n in pyg_hsi.estimators.__all__]"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("key", MODELS)
def test_a_rare_material_with_one_tall_line_is_mapped(key):
    rng = np.random.default_rng(0)
    codes = np.ones((36, 36), int)
    codes[:, 18:], codes[8:12, 6:11] = 2, 3
    cube = rng.normal(100, 2, (36, 36, 20)) + (codes == 2)[..., None] * np.linspace(10, 30, 20)
    cube[codes == 3, 7] += rng.normal(5000, 10, 20)
    cube[30, 30, 3], cube[2, 20, 11] = 1e20, -32768
    found = fit(key, cube, codes).predict(cube)
    inside = found[9:11, 7:10]
    assert (inside == inside[0, 0]).all() and np.mean(found == inside[0, 0]) < 0.06


def test_a_subclass_is_not_saved_as_its_parent(fields, tmp_path):
    class SVMClassifier(pyg_hsi.SVMClassifier):
        def _predict_tile(self, tile, wanted):
            return super()._predict_tile(tile, wanted)[:, ::-1]

    with pytest.raises(InputError, match="cannot be saved"):
        SVMClassifier().fit(*fields).save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_several_scenes_are_scored_by_pixel(fields):
    cube, codes = fields
    model = pyg_hsi.SVMClassifier().fit(cube, codes)
    assert model.score([cube, cube[:8]], [codes, np.full((8, 30), 300)]) == 24 / 32
