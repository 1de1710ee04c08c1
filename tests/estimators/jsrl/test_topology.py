import copy

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pyg_hsi
from pyg_hsi.estimators.jsrl.qpso import qpso
from pyg_hsi.estimators.jsrl.topology import AdjacencySearch, train_vgae
from pyg_hsi.estimators.training.device import seeded
from pyg_hsi.nn import SuperpixelVGAE
from pyg_hsi.transforms import SLICGraph


@pytest.fixture(scope="module")
def problem():
    """A search over superpixels of Indian Pines, and the VGAE that it starts from."""
    graph = SLICGraph(60)(pyg_hsi.read_scene("indian_pines").read()[..., ::20])
    x = (graph.x - graph.x.mean(0)) / graph.x.std(0) / 3
    torch.manual_seed(0)
    search, vgae = AdjacencySearch(x, graph.edge_index, 0.6), SuperpixelVGAE(x.size(1))
    train_vgae(vgae, x, search.edges(search.start))
    return search, vgae


def run(problem, sparsity, seed):
    search, vgae = problem
    torch.manual_seed(seed)
    return qpso(lambda swarm: search.score(swarm, vgae, sparsity), search.swarm(8), 10)


def test_the_first_particle_is_the_thresholded_graph(problem):
    search, _ = problem
    distances = (search.x[search.edge_index[0]] - search.x[search.edge_index[1]]).norm(dim=1)
    kept = search.edges(search.swarm(3)[0])
    assert abs(kept.size(1) - 0.6 * len(distances)) <= 1
    assert torch.equal(
        kept, search.edge_index[:, distances <= distances.sort().values[kept.size(1) - 1]]
    )


def test_scores_equal_one_vgae_trained_per_particle_and_the_dense_objective(problem):
    search, vgae = problem
    torch.manual_seed(0)
    swarm, x, (first, second) = search.swarm(3), search.x, search.pairs
    start = vgae.decoder.forward_all(vgae.encode(x, search.edges(search.start)))[first, second]
    price = (start.square() - (1 - start).square()).mean()
    expected = []
    for particle in swarm:
        edge_index = search.edges(particle)
        with seeded(x.device, 0):
            z = train_vgae(copy.deepcopy(vgae), x, edge_index, epochs=10)
        adjacency = torch.zeros(len(x), len(x))
        adjacency[edge_index[1], edge_index[0]] = 1
        error = (adjacency - (z @ z.T).sigmoid()).square()
        non_edges = adjacency + torch.eye(len(x)) == 0
        penalty = 2 * price * adjacency[first, second].mean()
        expected.append(error[first, second].mean() + error[non_edges].mean() + penalty)
    assert_close(search.score(swarm, vgae, sparsity=2), torch.stack(expected), atol=1e-4, rtol=0)


def test_qpso_beats_as_many_random_draws_from_its_starting_swarms(problem):
    search, vgae = problem
    gains = []
    for seed in range(3):
        losses = run(problem, 1, seed).losses
        gains.append(search.score(search.swarm(8 * len(losses)), vgae, 1).min() - losses[-1])
    assert np.mean(gains) > 0


def test_a_larger_lambda_keeps_fewer_edges_and_the_default_a_middling_share(problem):
    shares = [(run(problem, sparsity, 0).position >= 0).float().mean() for sparsity in (0.1, 1, 10)]
    assert shares[0] > shares[1] > shares[2]
    assert 0.4 < shares[1] < 0.8
