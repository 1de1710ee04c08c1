"""Whole scenes as a PyG dataset."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import Data, Dataset

from pyg_hsi.api import read_labels, read_scene
from pyg_hsi.data.graph import SceneGraph, grid_edges, read_pixels
from pyg_hsi.data.labels import LabelsLike, share_classes
from pyg_hsi.data.scene import Scene, SceneLike, as_scene, check_grid
from pyg_hsi.errors import InputError

_WAVELENGTH_TOLERANCE = 0.005  # as a share of the wavelength


class SceneDataset(Dataset):
    """One graph for each scene, read when it is asked for.

    A graph is a :class:`~pyg_hsi.transforms.SceneGraph` of the valid pixels, each joined to its 8
    neighbours. With labels it has ``y`` (the position in ``classes``, or -1 where unlabelled) and
    ``train_mask``. A band that is bad in one scene is left out of all.

    Args:
        scenes: A ``Scene``, an array, a file or a public scene's name; or a list of them.
        labels: The training labels, as ``Labels``, an array of codes, a file or a public scene's
            name; for a list of scenes, a list.
        transform: Applied to each graph at every access, such as ``SLICGraph()`` or a ``Compose``.
        projection: Applied to ``[pixels, bands]`` spectra, such as a fitted PCA. Without one they
            are not rescaled.

    Example:
        >>> from pyg_hsi.transforms import SLICGraph
        >>> dataset = SceneDataset("indian_pines", "indian_pines", transform=SLICGraph(100))
        >>> graph = dataset[0]
        >>> dataset.num_classes, graph.num_features, graph.to_image(graph.y).shape
        (16, 202, torch.Size([145, 145]))
    """

    def __init__(
        self,
        scenes: SceneLike | str | Path | Sequence[SceneLike | str | Path],
        labels: LabelsLike | str | Path | Sequence[LabelsLike | str | Path] | None = None,
        transform: Callable[[Data], Data] | None = None,
        projection: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        super().__init__(transform=transform)
        opened = [_open(scene) for scene in _list(scenes)]
        self.scenes, self.projection = _on_common_bands(opened), projection
        self.labels, self.classes = None, None
        if labels is not None:
            if len(given := _list(labels)) != len(opened):
                raise InputError(f"Got {len(opened)} scenes but labels for {len(given)}.")
            self.labels = share_classes(list(map(_read, given, opened)))
            for one, scene in zip(self.labels, opened):
                check_grid("labels", one.shape, scene)
            self.classes = self.labels[0].classes

    @property
    def num_classes(self) -> int:
        """The number of ``classes``, and 0 without labels."""
        return len(self.classes or ())

    def len(self) -> int:
        """The number of scenes, before any slicing."""
        return len(self.scenes)

    def get(self, idx: int) -> SceneGraph:
        """The graph of scene ``idx``, before ``transform``."""
        scene = self.scenes[idx]
        graph = read_pixels(scene, projection=self.projection)
        graph.edge_index = grid_edges(graph.mask())
        if self.labels is not None:
            graph.y = torch.from_numpy(self.labels[idx].index[scene.valid]).long()
            graph.train_mask = graph.y >= 0
        return graph


def _open(scene: SceneLike | str | Path) -> Scene:
    return read_scene(scene) if isinstance(scene, str | Path) else as_scene(scene)


def _read(labels: LabelsLike | str | Path, scene: Scene) -> LabelsLike:
    return read_labels(labels, scene) if isinstance(labels, str | Path) else labels


def _list(given: object) -> list:
    return list(given) if isinstance(given, list | tuple) else [given]


def _on_common_bands(scenes: list[Scene]) -> list[Scene]:
    """The scenes, such that each column of ``x`` is the same band in all."""
    if len({scene.bands for scene in scenes}) != 1:
        raise InputError("Give one scene or more, all with the same number of bands.")
    known = [(scene.name, scene.wavelengths) for scene in scenes if scene.wavelengths is not None]
    for (first, expected), (name, wavelengths) in product(known[:1], known[1:]):
        if not np.allclose(wavelengths, expected, rtol=_WAVELENGTH_TOLERANCE):
            raise InputError(
                f"{name} has other wavelengths than {first}. "
                "Resample the scenes to the same bands, or make a dataset of each."
            )
    common = set.intersection(*(set(scene.good_bands) for scene in scenes))
    others = set(range(scenes[0].bands)) - common
    return [s if len(s.good_bands) == len(common) else s.without(others) for s in scenes]
