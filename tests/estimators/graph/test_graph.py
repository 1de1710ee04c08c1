import copy
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torch_geometric.transforms as T
from numpy.testing import assert_allclose, assert_array_equal
from torch_geometric.nn import GAT, GraphSAGE

import pyg_hsi
from pyg_hsi import CEGCNClassifier, GraphClassifier, InputError, Labels, Scene
from pyg_hsi.estimators.graph import classifier, task
from pyg_hsi.estimators.training.classifier import hold_out
from pyg_hsi.transforms import PixelGraph, SLICGraph
from tests.estimators.networks import UsersGNN, UsersNetwork, UsersTensorNetwork, thinned

QUICK = {"epochs": 20, "superpixel_size": 9, "device": "cpu"}


@pytest.mark.parametrize("network", [UsersGNN, GraphSAGE, partial(GAT, hidden_channels=8)])
def test_a_network_learns_and_maps_alike_after_saving(network, fields, tmp_path):
    cube, codes = fields
    cube[5:7, 5:7] = np.nan
    model = GraphClassifier(network, **QUICK).fit(cube, thinned(codes))
    assert model.score(cube, codes) > 0.85
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="network=MyNetwork"):
        pyg_hsi.load_model(tmp_path / "model")
    loaded = pyg_hsi.load_model(tmp_path / "model", network=network)
    assert_allclose(loaded.predict_proba(cube), model.predict_proba(cube), atol=1e-5)
    assert loaded.history_ == model.history_


def test_the_map_is_the_networks_output_on_the_users_graph(fields, tmp_path):
    cube, codes = fields
    transform = T.Compose([SLICGraph(40), T.AddRandomWalkPE(2, attr_name=None)])
    network = partial(lambda _, classes: GraphSAGE(-1, 8, 2, classes))
    model = GraphClassifier(network, graph=transform, epochs=2).fit(cube, thinned(codes))
    graph = transform(model.projection_(cube))
    logits = copy.deepcopy(model.network_).cpu()(graph.x[:, [*range(12), 14, 15]], graph.edge_index)
    assert_allclose(model.predict_proba(cube), graph.to_image(logits.softmax(1).detach()), 1e-4)

    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="graph="):
        pyg_hsi.load_model(tmp_path / "model", network=network)
    loaded = pyg_hsi.load_model(tmp_path / "model", network=network, graph=transform)
    assert_array_equal(loaded.predict(cube), model.predict(cube))


def test_a_networks_own_loss_is_used_and_sees_only_training_labels(fields):
    cube, codes = fields
    seen = []

    class Contrary(UsersGNN):
        def loss(self, graph, y):
            seen.append(graph.to_image(y, -1).cpu())
            return F.cross_entropy(self(graph)[graph.train_mask], 2 - y[graph.train_mask])

    model = GraphClassifier(Contrary, graph=PixelGraph(), epochs=30, validation=0.25)
    found = model.fit(cube, thinned(codes)).predict(cube)
    assert np.mean(found == np.select([codes == 1, codes == 300], [300, 1], 10)) > 0.9
    labelled = (seen[0] >= 0).numpy()
    _, [held] = hold_out([Labels.from_codes(thinned(codes))], 0.25, seed=0)
    assert_array_equal(labelled, (thinned(codes) > 0) & ~held.labelled)
    assert_array_equal(model.classes_[seen[0][labelled]], thinned(codes)[labelled])


@pytest.mark.parametrize("make", [partial(GraphClassifier, UsersGNN), CEGCNClassifier])
def test_tiles_of_one_class_each_train_one_model_whether_held_or_not(make, fields, monkeypatch):
    cube, codes = (np.rot90(part)[:, :12] for part in fields)
    cube, codes = cube.repeat(2, 0), codes.repeat(2, 0)
    monkeypatch.setattr(classifier, "_TILE_SIDE", 20)
    monkeypatch.setattr(classifier, "_MARGIN", 1)
    model = make(**QUICK).fit(cube, thinned(codes))
    assert model.steps_ == 20 * 3
    assert model.score(cube, codes) > 0.95
    held = make(**QUICK | {"epochs": 2}).fit(cube, thinned(codes)).predict_proba(cube)
    monkeypatch.setattr(task, "_MAX_HELD_BYTES", 0)
    made = make(**QUICK | {"epochs": 2}).fit(cube, thinned(codes)).predict_proba(cube)
    assert_array_equal(made, held)


@pytest.mark.parametrize("make", [partial(GraphClassifier, GraphSAGE), CEGCNClassifier])
def test_one_label_a_class_one_band_and_a_scene_of_one_superpixel(make, fields):
    cube, codes = fields[0][..., :1], fields[1]
    few = 0 * codes
    few[3, 5::10] = codes[3, 5::10]
    model = make(epochs=2).fit([cube, cube[:4, :6]], [few, codes[:4, :6]])
    lonely = Scene(cube, mask=few > 0)
    assert_allclose(model.predict_proba(lonely, check_units=False).sum(-1), few > 0, atol=1e-5)


class Pooled(torch.nn.Linear):
    def forward(self, data):
        return super().forward(data.x.mean(0, keepdim=True))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GraphClassifier(), r"GraphClassifier\(MyNetwork\)"),
        (GraphClassifier(UsersTensorNetwork), "takes batch, which the graph lacks"),
        (pyg_hsi.PatchClassifier(UsersGNN), r"use GraphClassifier\(MyNetwork\)"),
        (GraphClassifier(Pooled), "a row for each node"),
        (GraphClassifier(UsersGNN, graph=SLICGraph), "must be a transform"),
        (GraphClassifier(UsersGNN, graph=T.Center()), "gives no edges"),
        (GraphClassifier(UsersGNN, superpixel_size=0), "superpixel_size"),
        (
            GraphClassifier(
                UsersGNN, graph=T.Compose([PixelGraph(4, 0.1), T.RemoveIsolatedNodes()])
            ),
            "drops nodes",
        ),
    ],
)
def test_mistakes_are_named(fields, model, message):
    with pytest.raises(InputError, match=message):
        model.fit(*fields)


@pytest.mark.parametrize(
    "name",
    [
        "torch_geometric.nn:GraphSAGE",
        "pyg_hsi:GraphClassifier+network=tests.estimators.networks:UsersGNN",
    ],
)
def test_a_network_is_benchmarked_by_name(name, fields, tmp_path):
    results = pyg_hsi.benchmark(*fields, [name], "random:9", seeds=1, settings=QUICK)
    assert results[name].mean("oa") > 0.9
    assert len(results[name].runs[0].record["history"]["loss"]) == 20


def test_a_network_that_pools_by_batch_is_trained_on_patches(fields):
    networks, settings = [UsersNetwork, UsersTensorNetwork], {"epochs": 2, "patch_size": 3}
    results = pyg_hsi.benchmark(*fields, networks, "random:9", seeds=1, settings=settings)
    on_data, on_tensors = (entry.runs[0].record["history"] for entry in results.entries)
    assert on_tensors == on_data
