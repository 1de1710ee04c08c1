"""What k-means, SAPC and JSRL have in common."""

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import pyg_hsi
from pyg_hsi import JSRLClusterer, KMeansClusterer, SAPCClusterer, Scene
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.jsrl import anchors, whole_scene
from pyg_hsi.estimators.training import memory

MODELS = {
    "kmeans": KMeansClusterer,
    "sapc": lambda k, **settings: SAPCClusterer(k, n_anchors=40, **settings),
    "jsrl": lambda k, **settings: JSRLClusterer(
        k, init=SAPCClusterer(k, n_anchors=40), epochs=8, iterations=1, particles=2, **settings
    ),
}
every_model = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)
whole_scene_models = pytest.mark.parametrize(
    "make", [MODELS["sapc"], MODELS["jsrl"]], ids=["sapc", "jsrl"]
)


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    monkeypatch.setattr(anchors, "_ROUNDS", 2)


def agreement(first, second):
    return adjusted_rand_score(np.ravel(first), np.ravel(second))


@every_model
def test_fields_are_found_whatever_lies_under_the_mask(make, fields):
    cube, codes = fields
    mask = np.ones(codes.shape, bool)
    mask[4:9, 8:15] = False
    found = make(3).fit_predict(Scene(cube, mask=mask))
    assert agreement(found[mask], codes[mask]) > 0.98
    np.testing.assert_array_equal(found > 0, mask)
    cube[~mask] = np.nan
    np.testing.assert_array_equal(make(3).fit_predict(cube), found)


@every_model
@pytest.mark.parametrize(
    ("shape", "k"), [((24, 30), 7), ((24, 1), 2), ((1, 30), 4), ((2, 3), 6), ((1, 2), 2)]
)
def test_the_map_has_exactly_k_clusters(make, fields, shape, k):
    found = make(k).fit_predict(fields[0][: shape[0], : shape[1]])
    assert np.unique(found).tolist() == list(range(1, k + 1))


@every_model
def test_impossible_requests_get_a_message(make, fields):
    for k, cube, message in [
        (1, fields[0], "n_clusters"),
        (7, fields[0][:2, :3], "6 valid pixels"),
        (2, np.full((8, 8, 3), 7.0), "same spectrum"),
    ]:
        with pytest.raises(InputError, match=message):
            make(k).fit(cube)
    with pytest.raises(InputError, match="random_state"):
        make(2, random_state=-1).fit(fields[0])


@every_model
def test_scenes_share_their_cluster_numbers(make, fields):
    cube, codes = fields
    maps = make(3).fit_predict([cube, cube[::-1, :4:-1]])
    truth = np.r_[codes.ravel(), codes[::-1, :4:-1].ravel()]
    assert agreement(np.concatenate([one.ravel() for one in maps]), truth) > 0.98


@every_model
def test_a_saved_model_gives_the_fitted_map_again(make, fields, tmp_path):
    cube, _ = fields
    model = make(6).fit(cube)
    model.save(tmp_path / "clusters.model")
    loaded = pyg_hsi.load_model(tmp_path / "clusters.model")
    for scene in (np.asfortranarray(cube), cube[::-1]):
        np.testing.assert_array_equal(loaded.predict(scene), model.predict(scene))
    if hasattr(model, "labels_"):
        np.testing.assert_array_equal(loaded.predict(np.asfortranarray(cube)), model.labels_[0])
    assert loaded.describe() == model.describe()
    probabilities = loaded.predict_proba(cube)
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, rtol=1e-5)
    np.testing.assert_array_equal(probabilities.argmax(axis=2) + 1, model.predict(cube))


@whole_scene_models
def test_another_scene_of_the_same_shape_is_mapped_by_its_spectra(make, fields, monkeypatch):
    monkeypatch.setattr(whole_scene, "_TILE", 16)
    cube, _ = fields
    model = make(3).fit(cube)
    assert (model.predict(cube[:, ::-1]) == model.labels_[0][:, ::-1]).mean() > 0.95


@pytest.mark.parametrize("cls", [SAPCClusterer, JSRLClusterer])
def test_a_scene_too_large_is_refused_before_it_is_read(cls):
    class Unreadable:
        shape, dtype = (400_000, 400_000, 200), np.dtype("int16")

    with pytest.raises(InputError, match=r"GB.*diffusion"):
        cls(4).fit(Scene(Unreadable()))


def test_a_containers_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.free_memory() > 0
    (tmp_path / "memory.max").write_text("1000\n")
    assert memory.free_memory() == 0


@whole_scene_models
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_fields_are_found_on_cuda(make, fields):
    assert agreement(make(3, device="cuda").fit_predict(fields[0]), fields[1]) > 0.98
