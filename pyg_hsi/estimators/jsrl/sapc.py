"""SAPC: structured anchor learning for projected clustering."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import torch
from sklearn.metrics import pairwise_distances_argmin
from torch import Tensor
from torch.nn.functional import embedding_bag
from torch_geometric.utils import cumsum, degree

from pyg_hsi.data.graph import SceneGraph, grid_edges, read_pixels
from pyg_hsi.data.scene import Scene
from pyg_hsi.estimators.jsrl.anchors import learn_anchors
from pyg_hsi.estimators.jsrl.whole_scene import WholeSceneClusterer, share_superpixels
from pyg_hsi.estimators.partition import exactly
from pyg_hsi.nn.pool import pool_pixels
from pyg_hsi.transforms.slic_graph import SLICGraph, unit_components
from pyg_hsi.transforms.spectral import SpectralStatistics

_PIXELS_PER_ANCHOR = 40  # in the sample that the anchors are learned from
_BANDS_AT_ONCE = 16


@dataclass(eq=False, repr=False)
class SAPCClusterer(WholeSceneClusterer):
    """Cluster a graph of anchors that start as superpixel means, and label pixels by anchor.

    Args:
        n_clusters: The number of clusters, which the fitted map has exactly.
        n_anchors: Roughly how many superpixels, and so anchors, to start from.
        dimensions: The most that the learned projection of the bands may have.
        device: Where the passes over all pixels run; by default a GPU if torch can use one.
        random_state: Seeds the sample of pixels that the anchors are learned from.

    Attributes:
        anchors_: The learned projection, anchors and components. It is not saved.

    Example:
        >>> cube = np.random.default_rng(0).normal(size=(12, 12, 5))
        >>> cube[:, 6:] += 20
        >>> np.bincount(SAPCClusterer(2, n_anchors=16).fit_predict(cube).ravel()).tolist()
        [0, 72, 72]
    """

    n_clusters: int = 8
    _: KW_ONLY
    n_anchors: int = 220
    dimensions: int = 20
    device: str | None = None
    random_state: int | None = 0

    def _check_settings(self) -> None:
        self._require("n_anchors", 1, 2000)
        self._require("dimensions", 1)

    def _bytes_per_pixel(self, bands: int) -> int:
        return 4 * bands + 700

    def _cluster(
        self, scenes: list[Scene], statistics: SpectralStatistics, device: torch.device, seed: int
    ) -> np.ndarray:
        counts = share_superpixels(scenes, self.n_anchors)
        spectra, anchors = zip(
            *(_prepare(s, statistics, n, device) for s, n in zip(scenes, counts))
        )
        rng = np.random.default_rng(seed)
        sample = [
            x[rng.permutation(len(x))[: _PIXELS_PER_ANCHOR * count]]
            for x, count in zip(spectra, counts)
        ]
        pixels, start = torch.cat(sample).cpu().numpy(), torch.cat(anchors).cpu().numpy()
        self.anchors_ = learn_anchors(pixels, start, self.n_clusters, self.dimensions)

        projection = spectra[0].new_tensor(self.anchors_.projection)
        projected = torch.cat([x @ projection for x in spectra]).cpu().numpy()
        nearest = pairwise_distances_argmin(projected, self.anchors_.centers.astype(np.float32))
        return exactly(self.n_clusters, self.anchors_.components[nearest], projected)


def _prepare(
    scene: Scene, statistics: SpectralStatistics, count: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """The standardised, denoised spectra, and their means in about ``count`` superpixels."""
    pixels = read_pixels(scene, device)
    x, scaling = pixels.x[:, :-2], statistics.standardise()
    x.sub_(x.new_tensor(scaling.mean)).mul_(x.new_tensor(scaling.matrix))
    superpixels = SLICGraph(count).group(pixels, unit_components(statistics).read(scene))
    denoise(x, superpixels)
    return x, pool_pixels(pixels.x, superpixels.assignment)[:, :-2]


def denoise(x: Tensor, superpixels: SceneGraph) -> None:
    """In place, average each pixel with those of its 12 nearest that share its superpixel."""
    source, target = grid_edges(superpixels.mask(), 12)
    region = superpixels.assignment.int()
    inside = (region[source] == region[target]).to(x.dtype)
    starts = cumsum(degree(target, len(x), torch.long))[:-1]
    sizes = x.new_ones(len(x)).scatter_add_(0, target, inside).unsqueeze(1)
    for bands in x.split(_BANDS_AT_ONCE, dim=1):
        sums = embedding_bag(
            source, bands.contiguous(), starts, mode="sum", per_sample_weights=inside
        )
        bands.add_(sums).div_(sizes)
