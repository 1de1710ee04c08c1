"""JSRL: joint spectral-spatial representation learning for clustering."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np
import torch
from sklearn.base import clone
from torch import Tensor
from torch_geometric.data import Batch

from pyg_hsi.data.classes import MAX_CLASSES
from pyg_hsi.data.scene import Scene, SceneLike
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Clusterer
from pyg_hsi.estimators.jsrl.descriptors import (
    cluster_regions,
    fuse,
    paper_descriptors,
    pixel_graph,
    principal_components,
    region_descriptors,
)
from pyg_hsi.estimators.jsrl.qpso import qpso
from pyg_hsi.estimators.jsrl.sapc import SAPCClusterer
from pyg_hsi.estimators.jsrl.self_training import self_train
from pyg_hsi.estimators.jsrl.topology import AdjacencySearch, train_vgae
from pyg_hsi.estimators.jsrl.whole_scene import WholeSceneClusterer, share_superpixels, to_maps
from pyg_hsi.estimators.spectral.kmeans import KMeansClusterer, count_distinct, varied_sample
from pyg_hsi.estimators.training.device import seeded
from pyg_hsi.io.model_file import State
from pyg_hsi.nn.models.residual_gat import ResidualGAT
from pyg_hsi.nn.models.superpixel_vgae import SuperpixelVGAE
from pyg_hsi.transforms.label_region_graph import LabelRegionGraph, pixel_labels
from pyg_hsi.transforms.slic_graph import SLICGraph
from pyg_hsi.transforms.spectral import SpectralStatistics

# Later stages can join regions but never split one, so the pseudo-labels err on the fine side.
_OVERCLUSTERING = 2
_LEAST_PSEUDO_CLUSTER = 10  # pixels, on average
_WIDTH = 32
_SLIC_SUPERPIXELS = 300
_STAGES = (
    *("initial_labels_", "pixel_graph_", "network_", "refined_labels_"),
    *("vgae_", "swarm_", "edge_index_", "embedding_"),
)


@dataclass(eq=False, repr=False)
class JSRLClusterer(WholeSceneClusterer):
    """Refine pseudo-labels with a GAT, embed their regions with a VGAE, and run k-means on those.

    Args:
        n_clusters: The number of clusters, which the fitted map has exactly.
        init: Where the pseudo-labels come from: ``"sapc"`` or ``"kmeans"``, which are asked for
            twice ``n_clusters``; any clusterer of this package or of scikit-learn, as it is
            set up; or a label map (for several scenes, a list of them).
        superpixels: The regions: those of the refined ``"labels"``, or those of ``"slic"``,
            which needs neither ``init`` nor the GAT and runs neither.
        use_gat: Refine the pseudo-labels.
        use_vgae: Embed the regions. Without it there is no graph to search either.
        use_qpso: Search for a better adjacency than the thresholded one.
        epochs: The steps of each training of the GAT and the VGAE.
        learning_rate: Adam's, for both.
        num_layers: The GAT's depth.
        latent_channels: The width of the VGAE's embedding.
        min_size: The fewest pixels in a region. It is halved while there are too few regions.
        pixel_quantile: The share of the pairs of neighbouring pixels that are edges.
        region_quantile: The same for touching regions, before the search.
        sparsity: The lambda of eq. 14. The larger it is, the fewer edges the search keeps.
        particles: The size of the swarm.
        iterations: The most that the search runs.
        spatial_weight: The most spread that the regions' coordinates get, where their spectra
            have 1. They get less where a material lies in many places, and none in several scenes.
        paper: Undo the departures that a fit can do without: ask for ``n_clusters`` pseudo-labels,
            of the principal components; train the GAT on all pixels at each step, and take its
            likeliest label; and weigh all features and regions alike, whatever ``spatial_weight``.
        device: By default a GPU if torch can use one.
        random_state: Seeds every stage, each by itself.

    Attributes:
        initial_labels_: The pseudo-labels, as one map per scene.
        pixel_graph_: The ``Batch`` of pixel graphs, and ``network_`` the GAT trained on it.
        refined_labels_: The pseudo-labels after the GAT, as one map per scene.
        regions_: The ``Batch`` of region graphs, with an edge for every pair that touches.
        descriptors_: The regions' normalised spectra and coordinates.
        swarm_: The search's best particle and its losses.
        edge_index_: The regions' final adjacency, and ``vgae_`` the VGAE trained on it.
        embedding_: The regions' latent vectors.
        features_: Those beside the descriptors: what k-means clusters.

    A stage that is switched off leaves None. A model file holds none of these stages.

    Example:
        >>> cube = np.random.default_rng(0).normal(size=(12, 12, 5))
        >>> cube[:, 6:] += 20
        >>> clusters = JSRLClusterer(2, init="kmeans", epochs=5).fit_predict(cube)
        >>> np.bincount(clusters.ravel()).tolist()
        [0, 72, 72]
    """

    edge_index_: Tensor | None = field(init=False)
    embedding_: Tensor | None = field(init=False)

    n_clusters: int = 8
    _: KW_ONLY
    init: str | Clusterer | np.ndarray | list[np.ndarray] = "sapc"
    superpixels: Literal["labels", "slic"] = "labels"
    use_gat: bool = True
    use_vgae: bool = True
    use_qpso: bool = True
    epochs: int = 200
    learning_rate: float = 1e-3
    num_layers: int = 3
    latent_channels: int = 32
    min_size: int = 20
    pixel_quantile: float = 0.9
    region_quantile: float = 0.6
    sparsity: float = 1.0
    particles: int = 8
    iterations: int = 10
    spatial_weight: float = 1.0
    paper: bool = False
    device: str | None = None
    random_state: int | None = 0

    def describe(self) -> dict[str, int | None]:
        """The size of the region graph, and how many of its edges the model kept."""
        return self.sizes_

    def embed(self, scene: SceneLike, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """What the valid pixels at ``rows`` and ``columns`` are clustered by, one row each.

        That is their regions' ``features_`` or, for another ``scene`` or a loaded model, their
        principal components.
        """
        view = self._view(scene)
        index = self._fitted_index(view)
        if index is None or not hasattr(self, "features_"):
            return self.projection_(view.spectra(rows, columns))
        nodes = self.regions_[index].node_map() + self.regions_.ptr[index]
        return self.features_[nodes[rows, columns]].cpu().numpy()

    def _check_settings(self) -> None:
        for name in ("epochs", "num_layers", "latent_channels", "min_size", "iterations"):
            self._require(name, 1)
        self._require("particles", 2)
        for name in ("learning_rate", "pixel_quantile", "region_quantile"):
            self._require(name, 1e-9, 1, whole=False)
        for name in ("sparsity", "spatial_weight"):
            self._require(name, 0, 1e6, whole=False)
        if self.superpixels not in ("labels", "slic"):
            raise InputError(f"superpixels must be labels or slic; got {self.superpixels!r}.")
        if self.init is None or (
            isinstance(self.init, str) and self.init not in ("sapc", "kmeans")
        ):
            raise InputError(
                f"init must be sapc, kmeans, a clusterer or a label map; got {self.init!r}."
            )

    def _bytes_per_pixel(self, bands: int) -> int:
        return 8 * bands + 8 * self.n_clusters + 1100 + 1600 * self.num_layers * self.paper

    @torch.enable_grad()
    def _cluster(
        self, scenes: list[Scene], statistics: SpectralStatistics, device: torch.device, seed: int
    ) -> np.ndarray:
        for name in _STAGES:
            setattr(self, name, None)
        if self.superpixels == "labels":
            labels = self._initialise(scenes, statistics, device, seed)
            self.initial_labels_ = to_maps(scenes, labels)
            if self.use_gat:
                with seeded(device, seed, 1):
                    labels = self._refine(scenes, statistics, torch.from_numpy(labels).to(device))
            self.refined_labels_ = to_maps(scenes, labels)
        self.regions_ = self._find_regions(scenes, device)
        self.features_ = self.descriptors_ = self._describe_regions(self.regions_, statistics)
        area = torch.ones_like(self.regions_.area) if self.paper else self.regions_.area
        if self.use_vgae:
            with seeded(device, seed, 2):
                self.embedding_ = self._embed_regions(self.descriptors_, self.regions_)
            parts = self.embedding_, self.descriptors_
            self.features_ = torch.cat(parts, dim=1) if self.paper else fuse(*parts, area)  # eq. 15
        self.sizes_ = {
            "regions": self.regions_.num_nodes,
            "touching_pairs": self.regions_.num_edges // 2,
            "kept_pairs": None if self.edge_index_ is None else self.edge_index_.size(1) // 2,
        }
        clusters = cluster_regions(self.features_, area, self.n_clusters, seed)
        return clusters[self.regions_.assignment.cpu().numpy()]

    def _initialise(
        self, scenes: list[Scene], statistics: SpectralStatistics, device: torch.device, seed: int
    ) -> np.ndarray:
        """Eq. 3: each valid pixel's pseudo-label, from 0."""
        init = self.init
        if isinstance(init, str):
            sample = varied_sample(scenes, self.n_clusters, seed)
            room = min(MAX_CLASSES, max(self.n_clusters, len(sample) // _LEAST_PSEUDO_CLUSTER))
            count = min(_OVERCLUSTERING * self.n_clusters, room, count_distinct(sample))
            if self.paper:
                count, pca = self.n_clusters, principal_components(statistics)
                scenes = [Scene(pca.read(scene), mask=scene.valid) for scene in scenes]
            if init == "sapc":
                init = SAPCClusterer(count, device=str(device), random_state=seed)
            else:
                init = KMeansClusterer(count, random_state=seed)

        if isinstance(init, Clusterer):
            maps = clone(init).fit_predict(scenes)
        elif hasattr(init, "fit_predict"):
            spectra = np.concatenate([scene.spectra(*scene.valid.nonzero()) for scene in scenes])
            return np.unique(clone(init, safe=False).fit_predict(spectra), return_inverse=True)[1]
        else:
            maps = init if isinstance(init, list | tuple) and np.ndim(init[0]) > 1 else [init]
        if len(maps) != len(scenes):
            raise InputError(f"Got {len(scenes)} scenes but init holds maps for {len(maps)}.")
        labels = torch.cat([pixel_labels(scene.valid, codes) for scene, codes in zip(scenes, maps)])
        return labels.unique(return_inverse=True)[1].numpy()

    def _refine(
        self, scenes: list[Scene], statistics: SpectralStatistics, labels: Tensor
    ) -> np.ndarray:
        """Eqs. 4 to 9."""
        graph = pixel_graph(scenes, statistics, self.pixel_quantile, labels.device)
        network = ResidualGAT(graph.num_features, _WIDTH, int(labels.max()) + 1, self.num_layers)
        for weight in network.lin_out.parameters():  # undecided until it has learned something
            torch.nn.init.zeros_(weight)
        self.pixel_graph_, self.network_ = graph, network.to(labels.device)
        labels = self_train(network, graph, labels, self.epochs, self.learning_rate, self.paper)
        return labels.cpu().numpy()

    def _find_regions(self, scenes: list[Scene], device: torch.device) -> Batch:
        """Eq. 10, with smaller regions if there would be fewer of them than clusters."""
        min_size, count = self.min_size, _SLIC_SUPERPIXELS
        while True:
            if self.superpixels == "slic":
                shares = share_superpixels(scenes, count)
                graphs = [SLICGraph(n, device=device)(scene) for scene, n in zip(scenes, shares)]
            else:
                transform = LabelRegionGraph(min_size, device=device)
                graphs = list(map(transform, scenes, self.refined_labels_))
            found = sum(graph.num_nodes for graph in graphs)
            if found >= self.n_clusters:
                return Batch.from_data_list(graphs)
            if min_size == 1:
                raise InputError(
                    f"Cannot make {self.n_clusters} clusters of the {found} regions found. Ask for "
                    "fewer clusters, or start from finer pseudo-labels."
                )
            min_size, count = min_size // 2, count * 2

    def _describe_regions(self, regions: Batch, statistics: SpectralStatistics) -> Tensor:
        if self.paper:
            return paper_descriptors(regions, statistics)
        return region_descriptors(regions, statistics, self.n_clusters, self.spatial_weight)

    def _embed_regions(self, x: Tensor, regions: Batch) -> Tensor:
        """Eqs. 11 to 14."""
        search = AdjacencySearch(x, regions.edge_index, self.region_quantile, regions.batch)
        self.vgae_ = vgae = SuperpixelVGAE(x.size(1), self.latent_channels).to(x.device)
        self.edge_index_, rate = search.edges(search.start), self.learning_rate
        z = train_vgae(vgae, x, self.edge_index_, regions.batch, self.epochs, rate)
        if self.use_qpso and regions.num_edges:
            self.swarm_ = qpso(
                lambda swarm: search.score(swarm, vgae, self.sparsity, lr=rate),
                search.swarm(self.particles),
                self.iterations,
            )
            self.edge_index_ = search.edges(self.swarm_.position)
            z = train_vgae(vgae, x, self.edge_index_, regions.batch, self.epochs, rate)
        return z

    def _state(self) -> State:
        return super()._state() | {"sizes": self.sizes_}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.sizes_ = state["sizes"]
