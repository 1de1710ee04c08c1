"""SAPC's structured anchor learning, on a matrix of pixels."""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components, laplacian
from sklearn.neighbors import NearestNeighbors

from pyg_hsi.progress import track

_NEIGHBORS = 5
_ROUNDS = 15
_STEPS = 30
_RIDGE = 1e-9


class Anchors(NamedTuple):
    """What SAPC learns. A pixel ``x`` belongs to the centre nearest to ``x @ projection``."""

    projection: np.ndarray
    centers: np.ndarray
    components: np.ndarray  # each anchor's; there may be more or fewer than were asked for


def learn_anchors(x: np.ndarray, anchors: np.ndarray, clusters: int, dimensions: int) -> Anchors:
    """Fit a projection, the anchors and a graph among them that has ``clusters`` components.

    ``x`` is ``[pixels, bands]``, and ``anchors`` is where they start, ``[anchors, bands]``.
    """
    x, anchors = x.astype(np.float64), anchors.astype(np.float64)
    alpha = len(anchors) / len(x)
    if clusters < len(anchors):  # smaller components are out of reach, and slow to search for
        clusters = min(clusters, max(2, len(anchors) // 4))
    gram = x.T @ x
    whiten = _whitening(gram)
    members = _membership(x, anchors)
    for _ in track(range(_ROUNDS), "SAPC"):
        cross = (members.T @ x).T @ anchors
        residual = gram - cross - cross.T + (anchors.T * members.sum(0)) @ anchors
        projection = whiten @ np.linalg.eigh(whiten.T @ residual @ whiten)[1][:, :dimensions]
        projection /= np.linalg.norm(projection, axis=0)
        centers = anchors @ projection
        members = _membership(x @ projection, centers)
        graph = structured_graph(centers, clusters, alpha)
        # A slight pull to where it stands holds an anchor that no pixel chooses.
        system = np.diag(members.sum(0) + _RIDGE) + 2 * alpha * laplacian(graph)
        anchors = np.linalg.solve(system, members.T @ x + _RIDGE * anchors)
    return Anchors(projection, centers, _components(graph)[1])


def structured_graph(points: np.ndarray, clusters: int, alpha: float) -> np.ndarray:
    """Reweight each point's nearest neighbours until the graph has ``clusters`` components."""
    if len(points) <= max(2, clusters):
        return np.zeros((len(points), len(points)))
    distances, neighbors = _nearest(points, None, min(_NEIGHBORS + 1, len(points) - 1))
    weights, denominators = neighbor_weights(distances)
    near, neighbors = distances[:, :-1], neighbors[:, :-1]
    penalty = gamma = denominators.mean() / 2 or 1.0
    graph = _symmetric(neighbors, weights)
    embedding = _embedding(graph, clusters)
    for _ in range(_STEPS):
        apart = np.square(embedding[:, None] - embedding[neighbors]).sum(2)
        graph = _symmetric(neighbors, onto_simplex(-(alpha * near + penalty * apart) / (2 * gamma)))
        count = _components(graph)[0]
        if count == clusters:
            break
        if count < clusters:
            penalty, embedding = 2 * penalty, _embedding(graph, clusters)
        else:
            penalty /= 2
    return graph


def neighbor_weights(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From rows of rising distances, weights that sum to 1 and would be 0 at the last distance.

    Returns the weights of all but that last one, and their denominators.
    """
    gaps = distances[:, -1:] - distances[:, :-1]
    totals = gaps.sum(1, keepdims=True)
    even = np.full_like(gaps, 1 / gaps.shape[1])
    return np.divide(gaps, totals, out=even, where=totals > 0), totals


def onto_simplex(rows: np.ndarray) -> np.ndarray:
    """The nearest rows that are non-negative and sum to 1."""
    rows = rows - rows.max(1, keepdims=True)
    levels = (np.sort(rows)[:, ::-1].cumsum(1) - 1) / np.arange(1, rows.shape[1] + 1)
    return (rows - levels.max(1, keepdims=True)).clip(0)


def _membership(x: np.ndarray, anchors: np.ndarray) -> scipy.sparse.csr_array:
    if len(anchors) == 1:
        return scipy.sparse.csr_array(np.ones((len(x), 1)))
    distances, neighbors = _nearest(anchors, x, min(_NEIGHBORS + 1, len(anchors)))
    weights = neighbor_weights(distances)[0]
    return _sparse_rows(neighbors[:, :-1], weights, len(anchors))


def _nearest(points: np.ndarray, x: np.ndarray | None, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Squared distances to, and indices of, the ``k`` points nearest each of ``x`` or of them."""
    return NearestNeighbors(n_neighbors=k, metric="sqeuclidean").fit(points).kneighbors(x)


def _sparse_rows(columns: np.ndarray, values: np.ndarray, width: int) -> scipy.sparse.csr_array:
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return scipy.sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(columns), width))


def _whitening(gram: np.ndarray) -> np.ndarray:
    """A basis of the data's span in which ``gram``, with a small ridge, is the identity."""
    values, axes = np.linalg.eigh(gram)
    kept = values >= 1e-12 * values[-1]
    return axes[:, kept] / np.sqrt(values[kept] + (_RIDGE * values[-1] or 1))


def _symmetric(neighbors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    graph = _sparse_rows(neighbors, weights, len(neighbors)).toarray()
    return (graph + graph.T) / 2


def _embedding(graph: np.ndarray, clusters: int) -> np.ndarray:
    # Not SciPy's eigh, whose own BLAS threads would compete with NumPy's for the cores.
    return np.linalg.eigh(laplacian(graph))[1][:, :clusters]


def _components(graph: np.ndarray) -> tuple[int, np.ndarray]:
    return connected_components(scipy.sparse.csr_array(graph > 0), directed=False)
