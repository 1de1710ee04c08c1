"""Every classifier on another date, on nonsense, and on materials that it has not seen."""

import logging

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import StandardScaler

import pyg_hsi
from pyg_hsi import DiffusionClassifier, InputError, LDAClassifier, SVMClassifier

ALONG = np.linspace(0, 1, 200, dtype=np.float32)


@pytest.fixture(scope="module")
def pines():
    cube, labels = pyg_hsi.read_scene("indian_pines").read(), pyg_hsi.read_labels("indian_pines")
    train, test = pyg_hsi.split(labels, "random:30")
    return cube, np.asarray(labels), test, LDAClassifier().fit(cube, train)


@pytest.mark.parametrize("change", ["dimmer", "haze", "haze and a cloud"])
def test_gain_and_haze_are_corrected_and_reported(pines, change, caplog):
    cube, _, test, model = pines
    other = cube * 0.7 if change == "dimmer" else cube * (0.75 + 0.2 * ALONG) + 300 / (1 + ALONG)
    if "cloud" in change:
        other[-5:] = 9000
    right = np.asarray(test)[:-5]
    same, auto, off = (
        (model.predict(scene, adapt=adapt)[:-5] == right)[right > 0].mean()
        for scene, adapt in [(cube, "auto"), (other, "auto"), (other, "off")]
    )
    assert off < same - 0.2 and auto > same - 0.03
    assert caplog.text.count("Adapted") == 1


def test_crops_and_single_classes_are_left_alone(pines, caplog):
    cube, codes, _, model = pines
    whole = model.predict(cube)
    for crop in np.s_[:20, :20], np.s_[100:, 90:], np.s_[60:68, 30:38]:
        assert_array_equal(model.predict(cube[crop]), whole[crop])
    for code in 8, 11, 14:
        only = codes == code
        assert_array_equal(model.predict(pyg_hsi.Scene(cube, mask=only))[only], whole[only])
    assert "Adapted" not in caplog.text


def test_images_of_one_material_each_are_left_alone(caplog):
    rng = np.random.default_rng(0)
    spectra = rng.uniform(2, 3, 12) * rng.normal(1, 0.1, (4, 12))
    kinds = np.arange(16) % 4
    cubes = [rng.uniform(0.5, 1, (12, 12, 1)) * spectra[k] * rng.normal(1, 0.02, 12) for k in kinds]
    model = SVMClassifier().fit(cubes[:12], [np.full((12, 12), k + 1) for k in kinds[:12]])
    assert [np.median(found) for found in model.predict(cubes[12:])] == [1, 2, 3, 4]
    assert "Adapted" not in caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda cube: cube[..., ::-1], "reverse order"),
        (lambda cube: cube * np.exp(-4 * ALONG), "radiance"),
        (lambda cube: cube[..., np.random.default_rng(0).permutation(200)], ""),
    ],
)
def test_nonsense_is_refused_unless_the_user_insists(pines, change, cause):
    cube, _, _, model = pines
    with pytest.raises(InputError, match=f"unlike the model's training scenes.*{cause}"):
        model.predict(change(cube))
    assert model.predict(change(cube), check_units=False).all()


@pytest.mark.parametrize("estimator", [DiffusionClassifier, SVMClassifier])
def test_a_new_material_is_mapped_and_can_be_called_unknown(estimator, fields, tmp_path):
    cube, codes = fields
    estimator().fit(cube, pyg_hsi.split(codes, "random:40")[0]).save(tmp_path / "m")
    model, other, new = pyg_hsi.load_model(tmp_path / "m"), cube.copy(), codes < 0
    new[4:14, 2:8] = True
    other[new] *= np.linspace(0.5, 1.5, cube.shape[2]).astype(cube.dtype)
    novelty = model.novelty(other)
    assert novelty[new].min() > np.quantile(novelty[~new], 0.95)
    unknown = model.predict(other, unknown=0.05) == model.map_classes(0.05).codes[-1]
    assert unknown[new].all()
    assert 0.005 < np.mean(model.predict(cube, unknown=0.05) > codes.max()) < 0.12


def test_flipped_labels_are_noticed(pines, caplog):
    cube, codes, _, _ = pines
    train = np.asarray(pyg_hsi.split(codes, "random:20")[0])
    with caplog.at_level(logging.WARNING):
        right = DiffusionClassifier().fit(cube, train)
        assert not caplog.text
        flipped = DiffusionClassifier().fit(cube, train[::-1])
    assert "do not fit the spectra" in caplog.text
    assert flipped.expected_accuracy_ < 0.3 < 0.7 < right.expected_accuracy_
    assert flipped.position_share_ > right.position_share_


def test_five_labels_find_small_objects_beside_a_thousand_others():
    rng = np.random.default_rng(0)
    rare = np.kron(np.indices((20, 20)).prod(0) % 23 == 1, np.ones((3, 3), bool))
    spectra = rng.uniform(2, 3, (2, 16))
    cube = spectra[0] + (rare * rng.uniform(0.5, 1, rare.shape))[..., None] * np.diff(spectra, 1, 0)
    cube += rng.normal(0, 0.05, cube.shape)
    train = np.where(~rare & (np.arange(60) < 25), 1, 0)
    train.flat[rng.choice(np.flatnonzero(rare), 5, replace=False)] = 2
    found = DiffusionClassifier().fit(cube, train).predict(cube) == 2
    assert 2 * (found & rare).sum() / (found.sum() + rare.sum()) > 0.95


def test_lda_is_scikit_learns(pines):
    cube, codes, test, model = pines
    train = (codes > 0) & ~test.labelled
    scaler = StandardScaler().fit(cube[train])
    plain = LinearDiscriminantAnalysis("lsqr", "auto").fit(
        scaler.transform(cube[train]), codes[train]
    )
    theirs = plain.predict(scaler.transform(cube[test.labelled]))
    assert np.mean(model.predict(cube)[test.labelled] == theirs) > 0.995
    assert is_classifier(model)


@pytest.mark.parametrize("estimator", [DiffusionClassifier, LDAClassifier])
def test_folds_are_predicted_from_the_other_folds(estimator, fields):
    cube, codes = fields
    labels = pyg_hsi.split(codes, "random:20")[0]
    folds = np.where(labels.labelled, np.indices(codes.shape)[0] // 12, -1)
    (found,) = estimator().cross_validate(cube, labels, [folds])
    for fold in 0, 1:
        alone = estimator().fit(cube, labels.where(folds != fold)).predict_proba(cube)
        assert_allclose(found[folds[folds >= 0] == fold], alone[folds == fold], atol=0.1)
