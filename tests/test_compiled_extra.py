"""The extra `compiled` is really used when present, and changes no result."""

from unittest.mock import patch

import pytest
import torch
from numpy.testing import assert_array_equal

import pyg_hsi
from pyg_hsi.nn import knn_graph


def test_knn_graph_calls_torch_cluster():
    torch_cluster = pytest.importorskip("torch_cluster")
    x = torch.randn(60, 5, generator=torch.Generator().manual_seed(0))
    with patch.object(torch_cluster, "knn", wraps=torch_cluster.knn) as spy:
        compiled = knn_graph(x, 4)
    assert spy.called
    with patch("pyg_hsi.nn.knn.torch_cluster", None):
        assert torch.equal(compiled, knn_graph(x, 4))


def test_the_default_model_calls_torch_scatter(fields):
    torch_scatter = pytest.importorskip("torch_scatter")

    def memberships():
        return pyg_hsi.DiffusionClusterer(3, device="cpu").fit(fields[0]).predict_proba(fields[0])

    with patch.object(torch_scatter, "segment_csr", wraps=torch_scatter.segment_csr) as spy:
        compiled = memberships()
    assert spy.called
    with patch("torch_geometric.typing.WITH_TORCH_SCATTER", False):
        assert_array_equal(compiled, memberships())
