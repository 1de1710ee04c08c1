import numpy as np
import pytest
import torch
from sklearn.cluster import MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from pyg_hsi import JSRLClusterer, Scene
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.jsrl import anchors
from pyg_hsi.estimators.jsrl.descriptors import cluster_regions, fuse, pixel_graph
from pyg_hsi.transforms import SpectralStatistics


def quick(n_clusters=3, **settings):
    return JSRLClusterer(n_clusters, **{"init": "kmeans", "epochs": 8, "iterations": 1} | settings)


@pytest.mark.parametrize(
    ("settings", "absent"),
    [
        ({}, set()),
        ({"use_gat": False}, {"network_"}),
        ({"use_vgae": False}, {"embedding_", "swarm_"}),
        ({"use_qpso": False}, {"swarm_"}),
        ({"superpixels": "slic"}, {"initial_labels_", "network_"}),
        ({"init": "sapc", "use_vgae": False}, {"embedding_", "swarm_"}),
        ({"init": MiniBatchKMeans(5, random_state=0)}, set()),
    ],
)
def test_each_variant_finds_the_fields_and_runs_its_own_stages(fields, settings, absent):
    cube, codes = fields
    model = quick(**settings)
    with torch.no_grad():
        assert adjusted_rand_score(model.fit_predict(cube).ravel(), codes.ravel()) > 0.98
    stages = ("initial_labels_", "network_", "embedding_", "swarm_")
    assert {name for name in stages if getattr(model, name) is None} == absent


def test_the_second_stage_depends_on_the_refined_labels_and_the_seed_alone(fields):
    cube, state = fields[0], torch.get_rng_state()
    full = quick(8, min_size=4, device="cpu").fit(cube)
    again = quick(8, min_size=4, init=full.refined_labels_, use_gat=False, device="cpu").fit(cube)
    assert torch.equal(again.embedding_, full.embedding_)
    np.testing.assert_array_equal(again.labels_, full.labels_)
    other = again.set_params(random_state=1).fit(cube)
    assert not torch.equal(other.embedding_, full.embedding_)
    assert torch.equal(torch.get_rng_state(), state)


def test_the_papers_recipe_has_none_of_our_weights(fields):
    cube = np.tile(fields[0], (2, 2, 1))
    model = quick(paper=True, use_qpso=False, epochs=3, device="cpu").fit(cube)
    assert len(np.unique(model.initial_labels_)) == 3
    x, pixels = model.regions_.x.numpy(), cube.reshape(-1, cube.shape[2])
    pca = make_pipeline(StandardScaler(), PCA(0.99)).fit(pixels)
    expected = np.c_[pca.transform(x[:, :-2]), x[:, -2:]]
    expected = (expected - expected.mean(0)) / expected.std(0, ddof=1)
    np.testing.assert_allclose(abs(model.descriptors_), abs(expected), atol=0.01)
    assert torch.equal(model.features_, torch.cat([model.embedding_, model.descriptors_], dim=1))


def test_pixels_embed_as_their_regions(fields):
    cube, codes = fields
    scenes = [cube, cube[:, ::-1]]
    model = quick(init=[codes, codes[:, ::-1]], use_gat=False, use_qpso=False).fit(scenes)
    found = model.embed(scenes[1], np.array([0, 0, 23]), np.array([0, 29, 0]))
    np.testing.assert_array_equal(found, model.features_[3:].cpu())
    assert model.embed(cube[:5], np.array([0]), np.array([0])).shape == (1, 12)


def test_nearly_half_as_many_clusters_as_pixels(monkeypatch):
    monkeypatch.setattr(anchors, "_ROUNDS", 1)
    cube = np.random.default_rng(0).random((30, 30, 4))
    found = JSRLClusterer(400, use_gat=False, use_vgae=False).fit_predict(cube)
    assert len(np.unique(found)) == 400


def test_regions_that_touch_nowhere_are_clustered(fields):
    cube, codes = fields
    mask = np.ones(codes.shape, bool)
    mask[:, [12, 17]] = mask[13] = False
    found = quick(init=codes, spatial_weight=0).fit_predict(Scene(cube, mask=mask))
    assert adjusted_rand_score(found[mask], codes[mask]) == 1


def test_coordinates_count_only_where_each_material_keeps_to_one_place(fields):
    def spread(cube, codes):
        model = quick(init=codes, use_gat=False, use_vgae=False, spatial_weight=0.7).fit(cube)
        area = model.regions_.area
        return (area / area.sum() @ model.descriptors_[:, -2:].square()).sum().sqrt().item()

    cube, codes = fields
    assert spread(cube, codes) == pytest.approx(0.7 * (3 / 16) ** 0.5)
    assert spread(np.tile(cube, (5, 5, 1)), np.tile(codes, (5, 5))) < 0.13


def test_components_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    cube = (
        rng.random((20, 20, 4)) @ rng.random((4, 9)) * np.arange(1, 10)
        + rng.random((20, 20, 9)) / 99
    )
    expected = PCA(0.99).fit_transform(scale(cube.reshape(-1, 9)))
    found = pixel_graph([Scene(cube)], SpectralStatistics.of(cube), 1, torch.device("cpu")).x
    np.testing.assert_allclose(
        abs(found[:, :-2]), abs(expected / expected.std(0, ddof=1)), atol=1e-3
    )


def test_the_last_step_weighs_regions_by_area_and_reads_the_embedding():
    x = torch.tensor([[0.0], [1.0], [3.0]])
    even, uneven = torch.ones(3), torch.tensor([100, 100, 1])
    assert adjusted_rand_score(cluster_regions(x, even, 2, 0), [0, 0, 1]) == 1
    assert adjusted_rand_score(cluster_regions(x, uneven, 2, 0), [0, 1, 1]) == 1
    embedding = torch.tensor([[5.0], [0.0], [5.0]])
    assert (
        adjusted_rand_score(cluster_regions(fuse(embedding, x / 99, even), even, 2), [0, 1, 0]) == 1
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"init": "ward"}, "init must be"),
        ({"init": np.zeros((3, 3))}, "scene's grid"),
        ({"init": [np.zeros((24, 30))] * 2}, "maps for 2"),
        ({"init": np.zeros((24, 30))}, "1 regions"),
        ({"superpixels": "felzenszwalb"}, "labels or slic"),
        ({"sparsity": -1}, "sparsity"),
        ({"epochs": 0}, "epochs"),
    ],
)
def test_bad_settings_get_a_message(fields, settings, message):
    with pytest.raises(InputError, match=message):
        quick(**settings).fit(fields[0])
