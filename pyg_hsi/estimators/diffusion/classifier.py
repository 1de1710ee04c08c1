"""Classify a whole scene from features diffused to the depths that its labels favour."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.windows import Window
from pyg_hsi.estimators.base import Classifier, Prediction
from pyg_hsi.estimators.diffusion.candidates import features_needed
from pyg_hsi.estimators.diffusion.ensemble import Ensemble
from pyg_hsi.estimators.diffusion.features import (
    FeatureSpace,
    TileFeatures,
    smoothing_margin,
    tiles,
)
from pyg_hsi.estimators.diffusion.gather import gather_labelled
from pyg_hsi.estimators.diffusion.heads import Features, rows_of
from pyg_hsi.estimators.diffusion.training_area import TrainingAreas
from pyg_hsi.estimators.layout import Layout
from pyg_hsi.estimators.novelty import KNOWN_PIXELS, KnownPixels
from pyg_hsi.estimators.training.device import resolve_device
from pyg_hsi.estimators.training.threads import half_the_cores, map_in_pairs
from pyg_hsi.io.model_file import State
from pyg_hsi.transforms.sampling import sample_neighbours

logger = logging.getLogger(__name__)

_GAIN_ERROR = 0.01
_GROUND_PIXELS = 2000
_LABELS_FOR_KAPPA = 10  # per class. With fewer, half of them predict the rest poorly anyway
_NOVELTY_PER_DOUBT = 3.0
_CHUNK_PIXELS = 2**14
_FOLD_LANDMARKS = 0.7  # of a whole fit's: half its time, for under a point of accuracy


class _Fit(NamedTuple):
    ensemble: Ensemble
    areas: TrainingAreas
    position_share: float | None
    known: KnownPixels


class _Tile(NamedTuple):
    graph: TileFeatures
    nearness: np.ndarray


class DiffusionClassifier(Classifier):
    """Kernel ridge heads on spectra diffused over the pixel graph, weighted by validation.

    It has nothing to tune: held-out training labels choose how much spatial context to use, and
    :meth:`describe` reports the choice.

    Args:
        device: Where torch computes; by default CUDA when there is one.
        random_state: Seeds the samples of pixels.

    Attributes:
        expected_accuracy_: The overall accuracy to expect away from the labels, from 0 to 1, or
            ``None`` if they are too few to tell.
        position_share_: The share of the training scenes' map in which nearness to labels
            overrules what the pixel would be called on new ground.

    Example:
        >>> codes = np.repeat([[1] * 8 + [2] * 8], 8, axis=0)
        >>> cube = codes[..., None] + np.random.default_rng(0).normal(0, 0.3, (8, 16, 5))
        >>> train = np.where(np.arange(8)[:, None] % 4 == np.arange(16) % 4, codes, 0)
        >>> DiffusionClassifier().fit(cube, train).score(cube, codes)
        1.0
    """

    def __init__(self, device: str | None = None, random_state: int | None = 0) -> None:
        self.device = device
        self.random_state = random_state

    @property
    def expected_accuracy_(self) -> float | None:
        return self.ensemble_.expected_accuracy

    def describe(self) -> dict[str, object]:
        """What to expect of the map, and the weight of each head among the labels and elsewhere."""
        ensemble = self.ensemble_
        blends = {"context": ensemble.anywhere}
        if ensemble.among_labels:
            blends = {
                "context among the labels": ensemble.among_labels,
                "context elsewhere": ensemble.anywhere,
            }
        shares = {
            "expected accuracy away from the labels": self.expected_accuracy_,
            "share of the map decided by position": self.position_share_,
        }
        return {
            "validated by": "scattered pixels" if ensemble.among_labels else "whole regions",
            **{name: round(share, 3) for name, share in shares.items() if share is not None},
            **{
                where: {k: round(w, 2) for k, w in sorted(blend.weights.items(), key=_by_weight)}
                for where, blend in blends.items()
            },
            "steps of smoothing": ensemble.smoothing,
        }

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        (fitted,) = self._fit_each(scenes, [layout := self._layout(labels)])
        self.ensemble_, self.areas_, self.position_share_, self.known_ = fitted
        could_be_misplaced = any(np.count_nonzero(one.counts()) > 1 for one in labels)
        are_enough = len(layout.targets) >= _LABELS_FOR_KAPPA * len(self.ensemble_.present)
        if could_be_misplaced and are_enough and self.ensemble_.misfit:
            logger.warning(
                "The labels do not fit the spectra: away from the labels, spectra predict them "
                "poorly (kappa %.2f). Check that the labels belong to this scene, and are not "
                "flipped, transposed or shifted.",
                self.ensemble_.spectral_kappa,
            )

    def _layout(self, labels: list[Labels]) -> Layout:
        return Layout.of(labels, np.random.default_rng(self.random_state))

    def _fit_each(self, scenes: list[Scene], layouts: list[Layout]) -> Iterator[_Fit]:
        """Fit to each set of labels, with the features computed once for all."""
        device = resolve_device(self.device)
        scattered = any(layout.scattered for layout in layouts)
        self.space_ = FeatureSpace.fit(sample_neighbours(scenes, self.random_state), _GAIN_ERROR)
        found, ground_share = gather_labelled(
            self.space_,
            scenes,
            np.concatenate([np.c_[layout.scenes, layout.pixels] for layout in layouts]),
            _GROUND_PIXELS * scattered,
            features_needed(scattered),
            device,
            self.random_state,
        )
        features = {name: torch.from_numpy(rows).to(device) for name, rows in found.items()}
        ends = np.cumsum([len(layout.targets) for layout in layouts])
        for layout, end in zip(layouts, ends):
            own = rows_of(features.__getitem__, slice(end - len(layout.targets), end))
            ensemble, by_position = Ensemble.fit(own, layout), 0.0
            if layout.scattered:
                ground = rows_of(features.__getitem__, slice(ends[-1], None))
                by_position = ground_share * ensemble.follow_ground(ground, layout)
            known = KnownPixels.of(
                _novelty_views(rows_of(own, slice(KNOWN_PIXELS))),
                layout.first(KNOWN_PIXELS),
                _NOVELTY_PER_DOUBT * ensemble.doubt[:, :KNOWN_PIXELS],
            )
            yield _Fit(ensemble, TrainingAreas.of(scenes, layout, self.space_), by_position, known)

    def _fit_novelty(self, scenes: list[Scene], labels: list[Labels]) -> None:
        """``_fit`` has done it, from the features that it had at hand."""

    def _threads(self) -> AbstractContextManager[None]:
        return half_the_cores()

    def _map(
        self, work: Callable[[Window], Prediction], tiles: list[Window]
    ) -> Iterator[Prediction]:
        return map_in_pairs(work, tiles)

    def _tiles(self, scene: Scene) -> list[Window]:
        return tiles(scene)

    def _loader(self, scene: Scene) -> Callable[[Window], _Tile]:
        number = self.areas_.recognise(scene, self.space_)
        return lambda window: _Tile(
            self._graph(scene, window, number, [self.ensemble_]),
            self.areas_.nearness(number, window),
        )

    def _graph(
        self, scene: Scene, window: Window, number: int, ensembles: list[Ensemble]
    ) -> TileFeatures:
        names = {"field"}.union(*(ensemble.features for ensemble in ensembles))  # for novelty
        margin = max(smoothing_margin(ensemble.smoothing) for ensemble in ensembles)
        tile = self.space_.read(scene, window, names, margin)
        return TileFeatures(self.space_, tile, resolve_device(self.device), number)

    def _predict_tile(self, tile: _Tile, wanted: np.ndarray) -> np.ndarray:
        found = self.ensemble_.probabilities(tile.graph, wanted, tile.nearness)
        return self._by_table(found, self.ensemble_)

    def _novelty_tile(
        self, scene: Scene, window: Window, tile: _Tile, wanted: np.ndarray, found: np.ndarray
    ) -> np.ndarray:
        distances = [
            self._known().novelty(_novelty_views(partial(tile.graph.get, nodes=nodes)))
            for nodes in tile.graph.nodes(*wanted.nonzero()).split(_CHUNK_PIXELS)
        ]
        return np.concatenate(distances) + _NOVELTY_PER_DOUBT * (1 - found.max(1))

    def _is_among_labels(self, scene: Scene) -> bool:
        return self.areas_.recognise(scene, self.space_) >= 0

    def _by_table(self, found: Tensor, ensemble: Ensemble) -> np.ndarray:
        out = np.zeros((len(found), len(self.class_table_)), np.float32)
        out[:, ensemble.present] = found.cpu().numpy()
        return out

    def _predict_folds(
        self, scenes: list[Scene], trainings: Iterable[list[Labels]], folds: Sequence[np.ndarray]
    ) -> Iterator[tuple[int, Window, np.ndarray, np.ndarray]]:
        tables, layouts = zip(*((labels[0].classes, self._layout(labels)) for labels in trainings))
        with self._fitting(scenes, tables[0]) as views:
            thinned = [layout.thinned(_FOLD_LANDMARKS) for layout in layouts]
            ensembles, areas, *_ = zip(*self._fit_each(views, thinned))
        for number, view in enumerate(views):
            for window in tiles(view):
                if len(tested := np.setdiff1d(folds[number][window], -1)):
                    graph = self._graph(view, window, number, list(ensembles))
                for fold in tested:
                    wanted = folds[number][window] == fold
                    nearness = areas[fold].nearness(number, window)
                    with self._threads():
                        found = ensembles[fold].probabilities(graph, wanted, nearness)
                    yield number, window, wanted, self._by_table(found, ensembles[fold])

    def _state(self) -> State:
        return {
            "space": self.space_.state(),
            "ensemble": self.ensemble_.state(),
            "areas": vars(self.areas_),
            "position_share": self.position_share_,
        }

    def _restore(self, state: State) -> None:
        self.space_ = FeatureSpace.from_state(state["space"])
        self.ensemble_ = Ensemble.from_state(state["ensemble"], resolve_device(self.device))
        self.areas_ = TrainingAreas(**state["areas"])
        self.position_share_ = state["position_share"]


def _novelty_views(features: Features) -> list[np.ndarray]:
    """A pixel's surroundings, which tell crops apart, and its spectrum without shading."""
    surroundings = torch.cat([features("middle"), features("field")], dim=1)
    return [surroundings.cpu().numpy(), features("shape").cpu().numpy()]


def _by_weight(item: tuple[str, float]) -> float:
    return -item[1]
