"""What JSRL knows of each pixel and each region, and its last step."""

import math
import warnings

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from torch_geometric.data import Batch
from torch_geometric.utils import scatter

from pyg_hsi.data.graph import image_pixels
from pyg_hsi.data.scene import Scene
from pyg_hsi.estimators.partition import exactly
from pyg_hsi.transforms.pixel_graph import PixelGraph
from pyg_hsi.transforms.spectral import Projection, SpectralStatistics

_VARIANCE = 0.99
_MOST_COMPONENTS = 32
_REGION_COMPONENTS = 20
_FULLY_APART = 0.5
_MANY_CLUSTERS = 16
_EMBEDDING_WEIGHT = 0.3


def principal_components(statistics: SpectralStatistics) -> Projection:
    """Eq. 2, of the standardised bands."""
    return statistics.pca(_VARIANCE, standardise=True)


def pixel_graph(
    scenes: list[Scene], statistics: SpectralStatistics, quantile: float, device: torch.device
) -> Batch:
    """Eqs. 4 to 6 on the principal components of eq. 2, every feature then scaled to variance 1."""
    pca = principal_components(statistics)
    pixels = (image_pixels(pca.read(s)[..., :_MOST_COMPONENTS], s.valid) for s in scenes)
    graphs = [PixelGraph(quantile=quantile)(one.to(device)) for one in pixels]
    graph = Batch.from_data_list(graphs)
    _standardise_(graph.x, len(scenes))
    return graph


def paper_descriptors(regions: Batch, statistics: SpectralStatistics) -> Tensor:
    """Eq. 10 as principal components and coordinates, each scaled to variance 1."""
    spectra = principal_components(statistics)(regions.x[:, :-2].cpu().numpy())
    x = torch.cat([regions.x.new_tensor(spectra), regions.x[:, -2:]], dim=1)
    return _standardise_(x, regions.num_graphs)


def region_descriptors(
    regions: Batch, statistics: SpectralStatistics, clusters: int, spatial_weight: float = 1.0
) -> Tensor:
    """Eq. 10, normalised: MNF components with a spread of 1, then weighted coordinates.

    The coordinates count less for few clusters, and where regions of like spectra lie scattered.
    """
    mnf, area = statistics.mnf(_REGION_COMPONENTS), regions.area
    spectra = _unit_spread(regions.x.new_tensor(mnf(regions.x[:, :-2].cpu().numpy())), area)
    place = _unit_spread(regions.x[:, -2:], area)
    if regions.num_graphs > 1:
        return torch.cat([spectra, 0 * place], dim=1)
    alike = torch.from_numpy(_kmeans(spectra, area, clusters, runs=3, seed=0)).to(area.device)
    # The spread of the spectral groups' centres: near 1 for fields, near 0 for a city's roofs.
    sizes = scatter(area, alike).clamp(min=1).unsqueeze(1)
    centres = scatter(area.unsqueeze(1) * place, alike) / sizes
    apart = ((sizes * centres.square()).sum() / area.sum()).sqrt()
    # As in SLIC, a distance counts against the side of an average cluster.
    weight = spatial_weight * min(1, math.sqrt(clusters / _MANY_CLUSTERS))
    return torch.cat([spectra, weight * (apart / _FULLY_APART).clamp(max=1) * place], dim=1)


def fuse(embedding: Tensor, descriptors: Tensor, area: Tensor) -> Tensor:
    """Eq. 15, with the embedding scaled to a fixed share of the spectra's spread."""
    return torch.cat([_EMBEDDING_WEIGHT * _unit_spread(embedding, area), descriptors], dim=1)


def cluster_regions(features: Tensor, area: Tensor, clusters: int, seed: int = 0) -> np.ndarray:
    """K-means weighted by area: each region's cluster, from 0."""
    labels = _kmeans(features, area, clusters, runs=20, seed=seed)
    return exactly(clusters, labels, features.cpu().numpy())


def _kmeans(x: Tensor, area: Tensor, clusters: int, runs: int, seed: int) -> np.ndarray:
    kmeans = KMeans(clusters, n_init=runs, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of equal rows
        labels = kmeans.fit_predict(x.cpu().double().numpy(), sample_weight=area.cpu().numpy())
    return labels.astype(np.int64)


def _standardise_(x: Tensor, scenes: int) -> Tensor:
    if scenes > 1:
        x[:, -2:] = 0  # a place in one scene says nothing about another
    x -= x.mean(dim=0)
    return x.div_(x.std(dim=0).nan_to_num().clamp(min=1e-6))


def _unit_spread(x: Tensor, area: Tensor) -> Tensor:
    """Centre the rows and scale them to a mean squared length of 1, both weighted by area."""
    share = (area / area.sum()).to(x.dtype)
    x = x - share @ x
    spread = (share @ x.square()).sum().sqrt()
    return x / spread.where(spread > 0, 1)
