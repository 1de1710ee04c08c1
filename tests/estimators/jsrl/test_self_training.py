import numpy as np
import torch
from torch_geometric.data import Batch
from torch_geometric.utils import subgraph

from pyg_hsi import Scene
from pyg_hsi.estimators.jsrl.self_training import revise, self_train, tile_samples
from pyg_hsi.nn import ResidualGAT
from pyg_hsi.transforms import PixelGraph


def test_wrong_pseudo_labels_are_put_right(fields):
    cube, codes = fields
    truth = torch.from_numpy(np.unique(codes, return_inverse=True)[1].ravel())
    torch.manual_seed(0)
    noisy = torch.where(torch.rand(len(truth)) < 0.3, torch.randint_like(truth, 3), truth)
    graph = PixelGraph()((cube - 2000) / 600)
    refined = self_train(ResidualGAT(14, 16, 3), graph, noisy, epochs=40)
    assert (noisy == truth).float().mean() < 0.85
    assert (refined == truth).float().mean() > 0.99


def test_a_revision_lets_no_cluster_vanish():
    labels, counts = torch.tensor([0, 0, 0, 1, 1, 2]), torch.tensor([3, 2, 1])
    logits = 5 * torch.eye(3)[[0, 0, 1, 0, 0, 0]]
    assert revise(labels, logits, counts, least=torch.ones(3)).tolist() == [0, 0, 1, 1, 1, 2]
    assert counts.tolist() == [2, 3, 1]


def test_an_undecided_network_changes_nothing():
    logits = torch.tensor([[0.2, 0.8], [0.1, 0.9]]).log()
    assert revise(torch.tensor([0, 0]), logits, torch.tensor([2, 0]), torch.zeros(2)).tolist() == [
        0,
        1,
    ]


def test_samples_are_induced_subgraphs_that_cover_every_pixel_once():
    rng = np.random.default_rng(0)
    scenes = [
        Scene(rng.random((*shape, 2)), mask=rng.random(shape) < 0.9)
        for shape in [(70, 90), (500, 1)]
    ]
    graph, seen = Batch.from_data_list([PixelGraph()(scene) for scene in scenes]), []
    for nodes, edge_index in tile_samples(graph):
        expected, _ = subgraph(nodes, graph.edge_index)
        assert sorted(nodes[edge_index].t().tolist()) == sorted(expected.t().tolist())
        assert len(nodes) < graph.num_nodes
        seen += nodes.tolist()
        if len(seen) >= graph.num_nodes:
            break
    assert sorted(seen) == list(range(graph.num_nodes))
