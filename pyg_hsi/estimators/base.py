"""What all estimators share: checks on input, band matching, the tiling loop and saving."""

import logging
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pyg_hsi.data.classes import MAX_CLASSES, ClassTable
from pyg_hsi.data.labels import Labels, LabelsLike, as_labels, share_classes
from pyg_hsi.data.scene import Scene, SceneLike, ScenesLike, as_scene, as_scenes, check_grid
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.registry import check_storable
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.io.model_file import State, write_model
from pyg_hsi.progress import track
from pyg_hsi.transforms.bands import BandProfile
from pyg_hsi.transforms.outliers import Fences

logger = logging.getLogger(__name__)

_TILE_PROBABILITIES = 2**24  # with many classes, tiles are smaller


class Prediction(NamedTuple):
    """One window of a map."""

    window: Window
    codes: np.ndarray
    """``[rows, columns]`` class codes, and the class table's nodata at invalid pixels."""
    confidence: np.ndarray
    """``[rows, columns]``: the chosen class's probability, and 0 at invalid pixels."""
    probabilities: np.ndarray | None
    """``[rows, columns, classes]``, if asked for."""


class SceneEstimator(BaseEstimator):
    """Base of the classifiers and clusterers.

    A subclass gives ``_fit``, ``_predict_tile``, ``_state`` and ``_restore``. It may also choose
    its own ``_tiles`` and how to ``_load_tile``. All of them see scenes in the model's own bands
    and units, with wild values repaired.
    """

    class_table_: ClassTable
    band_profile_: BandProfile

    @property
    def classes_(self) -> np.ndarray:
        """The codes, in the order of ``predict_proba``'s last axis."""
        return np.array(self.class_table_.codes)

    def describe(self) -> Mapping[str, object]:
        """What the fitted model chose for itself, for reports."""
        return {}

    @overload
    def predict(
        self, scene: list, *, where: ArrayLike | None = ..., check_units: bool = ...
    ) -> list[np.ndarray]: ...

    @overload
    def predict(
        self, scene: SceneLike, *, where: ArrayLike | None = ..., check_units: bool = ...
    ) -> np.ndarray: ...

    def predict(
        self, scene: ScenesLike, *, where: ArrayLike | None = None, check_units: bool = True
    ) -> np.ndarray | list[np.ndarray]:
        """The ``[height, width]`` map of codes; for a list of scenes, a list of maps.

        Args:
            scene: A ``Scene`` or a ``[height, width, bands]`` array.
            where: ``[height, width]``, true at the only pixels to predict.
            check_units: Refuse a scene whose values are far from the training scenes'.
        """
        if isinstance(scene, Sequence) and not isinstance(scene, str):
            return [self.predict(one, where=where, check_units=check_units) for one in scene]
        scene = as_scene(scene)
        parts = self.predict_windows(scene, where=where, check_units=check_units)
        out = np.empty(scene.shape[:2], self.class_table_.dtype)
        for part in parts:
            out[part.window] = part.codes
        return out

    def predict_proba(self, scene: SceneLike, *, check_units: bool = True) -> np.ndarray:
        """``[height, width, classes]`` probabilities, all 0 at invalid pixels."""
        scene = as_scene(scene)
        parts = self.predict_windows(scene, probabilities=True, check_units=check_units)
        out = np.empty((*scene.shape[:2], len(self.class_table_)), np.float32)
        for part in parts:
            out[part.window] = part.probabilities
        return out

    def predict_windows(
        self,
        scene: SceneLike,
        *,
        where: ArrayLike | None = None,
        probabilities: bool = False,
        check_units: bool = True,
    ) -> Iterator[Prediction]:
        """Check the scene at once, then map it tile by tile, holding one tile at a time."""
        check_is_fitted(self, "class_table_")
        view = self.band_profile_.match(as_scene(scene), check_units)
        wanted = view.valid
        if where is not None:
            check_grid("pixels to predict", np.shape(where), view)
            wanted = wanted & np.asarray(where, bool)

        load_tile = self._loader(view)

        def predict_tile(window: Window) -> Prediction:
            mask = wanted[window]
            found = np.empty((0, len(self.class_table_)), np.float32)
            if mask.any():
                found = self._predict_tile(load_tile(window), mask)
            return self._place(window, mask, found, probabilities)

        most = _TILE_PROBABILITIES // len(self.class_table_)
        tiles = [piece for tile in self._tiles(view) for piece in tile.pieces(most)]
        return iter(track(shared_map(predict_tile, tiles), "Mapping", len(tiles)))

    def _place(self, window: Window, mask: np.ndarray, found: np.ndarray, keep: bool) -> Prediction:
        if not np.isfinite(found).all():
            raise InputError("The model's scores are not finite here. Check the scene's values.")
        index = np.full(mask.shape, -1)
        index[mask] = best = found.argmax(1)
        confidence = np.zeros(mask.shape, np.float32)
        confidence[mask] = found[np.arange(len(found)), best]
        probabilities = None
        if keep:
            probabilities = np.zeros((*mask.shape, found.shape[1]), np.float32)
            probabilities[mask] = found
        return Prediction(window, self.class_table_.to_codes(index), confidence, probabilities)

    def _tiles(self, scene: Scene) -> list[Window]:
        """Windows that cover the scene without overlap."""
        return scene.windows()

    def _loader(self, scene: Scene) -> Callable[[Window], Any]:
        """The place for work that all of a scene's tiles share."""
        return partial(self._load_tile, scene)

    def _load_tile(self, scene: Scene, window: Window) -> Any:
        """Read what a tile needs, margins included."""
        return scene.read(window)

    def _predict_tile(self, tile: Any, wanted: np.ndarray) -> np.ndarray:
        """``[pixels, classes]`` probabilities for the window's ``wanted`` pixels, row by row."""
        raise NotImplementedError

    def _state(self) -> State:
        """What was learned, as nested dictionaries and lists of JSON values and NumPy arrays."""
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Take back ``_state``. Settings, class table and band profile are already in place."""
        raise NotImplementedError

    def _start_fit(self, scenes: list[Scene]) -> None:
        """Refuse settings or scenes that cannot be fitted, before any value is read."""
        if not scenes:
            raise InputError("There is no scene to fit.")
        if getattr(self, "random_state", None) is not None:
            self._require("random_state", 0, 2**32 - 1)
        elif hasattr(self, "random_state") and ranks()[1] > 1:
            raise InputError("Several processes must draw alike. Give random_state a number.")

    @contextmanager
    def _fitting(
        self, scenes: list[Scene], classes: ClassTable, labels: Sequence[Labels] = ()
    ) -> Iterator[list[Scene]]:
        """Give the scenes as the model reads them. A fit that fails leaves no half-fitted model."""
        self.class_table_ = classes
        try:
            self.band_profile_ = BandProfile.fit(scenes, labels)
            yield [self.band_profile_.match(scene) for scene in scenes]
        except BaseException:
            del self.class_table_
            raise

    def _seed(self) -> int:
        """``random_state``, or a fresh seed if there is none."""
        seed = getattr(self, "random_state", 0)
        return int(np.random.default_rng().integers(2**31) if seed is None else seed)

    def _require(self, name: str, low: float, high: float = np.inf, whole: bool = True) -> None:
        """Refuse a numeric setting that lies outside ``low`` to ``high``."""
        value = getattr(self, name)
        kind = numbers.Integral if whole else numbers.Real
        if (
            isinstance(value, bool)
            or not isinstance(value, kind)
            or not low <= float(value) <= high
        ):
            span = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
            raise InputError(f"{name} must be a {'whole ' * whole}number {span}; got {value!r}.")

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the fitted model as one file at ``path``, which ``pyg_hsi.load_model`` reads.

        A file holds no code, so a subclass of your own, which might predict otherwise, is refused.
        Any file but an earlier model is replaced only with ``overwrite``.
        """
        check_is_fitted(self, "class_table_")
        check_storable(type(self))
        # Code, such as a user's network, is never stored: load_model takes it as an argument.
        settings = {
            key: value if _is_plain(value) and key != "device" else None
            for key, value in self.get_params(deep=False).items()
        }
        content = {
            "estimator": type(self).__name__,
            "written_by": version("pyg-hsi"),
            "settings": settings,
            "classes": asdict(self.class_table_),
            "bands": asdict(self.band_profile_),
            "state": self._state(),
        }
        write_model(path, content, overwrite)

    @classmethod
    def from_content(cls, content: State, **settings: object) -> Self:
        """Rebuild a model from its file's ``content``, with ``settings`` over the stored ones."""
        model = cls(**content["settings"] | settings)
        table, bands = content["classes"], content["bands"]
        colours = tuple(tuple(colour) for colour in table["colours"])
        model.class_table_ = ClassTable(
            tuple(table["codes"]), tuple(table["names"]), colours, table["numbered_here"]
        )
        model.band_profile_ = BandProfile(**bands | {"fences": Fences(**bands["fences"])})
        model._restore(content["state"])
        return model


class Classifier(SceneEstimator):
    """An estimator that learns from labelled pixels."""

    def fit(self, scene: ScenesLike, labels: LabelsLike | Sequence[LabelsLike]) -> Self:
        """Learn the classes, and return the fitted model.

        Args:
            scene: A scene or a ``[height, width, bands]`` array, or a list of them.
            labels: Its training labels, or a list with each scene's. In a plain
                ``[height, width]`` array of codes, 0 is unlabelled.
        """
        scenes, each = _paired(scene, labels)
        each = training_labels(scenes, each)
        self._start_fit(scenes)
        with self._fitting(scenes, each[0].classes, each) as views:
            self._fit(views, each)
        return self

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        """All labels lie on valid pixels. A class of ``class_table_`` may have none."""
        raise NotImplementedError

    def score(self, scene: ScenesLike, labels: LabelsLike | Sequence[LabelsLike]) -> float:
        """Overall accuracy, from 0 to 1, on the valid labelled pixels.

        Args:
            scene: A scene or array, or a list of them.
            labels: Its test labels, or a list with each scene's.
        """
        right = []
        for one, test in zip(*_paired(scene, labels)):
            tested = test.labelled & one.valid
            truth = np.asarray(test.with_classes(self.class_table_))
            right.append(self.predict(one, where=tested)[tested] == truth[tested])
        return float(np.concatenate(right).mean())


class Clusterer(SceneEstimator):
    """An estimator that finds ``n_clusters`` groups, numbered from 1, with no labels."""

    n_clusters: int

    def fit(self, scene: ScenesLike, y: None = None) -> Self:
        """Find clusters in a scene, or shared ones in a list of scenes."""
        self._require("n_clusters", 2, MAX_CLASSES)
        self._start_fit(scenes := as_scenes(scene))
        names = {code: f"Cluster {code}" for code in range(1, self.n_clusters + 1)}
        classes = ClassTable.from_codes(names, names, numbered_here=True)
        with self._fitting(scenes, classes) as views:
            if self.n_clusters > (pixels := sum(int(view.valid.sum()) for view in views)):
                raise InputError(
                    f"Cannot make {self.n_clusters} clusters of {pixels} valid pixels."
                )
            self._fit(views)
        return self

    def fit_predict(self, scene: ScenesLike, y: None = None) -> np.ndarray | list[np.ndarray]:
        """Fit, and return the scene's map; for a list of scenes, a list of maps."""
        scenes = as_scenes(scene)
        maps = self.fit(scenes).predict(scenes)
        return maps if isinstance(scene, list | tuple) else maps[0]

    def _fit(self, scenes: list[Scene]) -> None:
        raise NotImplementedError


def _paired(
    scene: ScenesLike, labels: LabelsLike | Sequence[LabelsLike]
) -> tuple[list[Scene], list[Labels]]:
    scenes = as_scenes(scene)
    each = labels if isinstance(labels, list | tuple) else [labels]
    if len(scenes) != len(each):
        raise InputError(f"Got {len(scenes)} scenes but labels for {len(each)}.")
    found = [as_labels(one) for one in each]
    for one, its_labels in zip(scenes, found):
        check_grid("labels", its_labels.shape, one)
    return scenes, found


def training_labels(scenes: list[Scene], labels: Sequence[LabelsLike]) -> list[Labels]:
    """Put labels on one class table and on valid pixels, refusing those that cannot train."""
    each = share_classes(labels)
    for scene, one in zip(scenes, each):
        check_grid("labels", one.shape, scene)
    given = np.sum([one.counts() for one in each], axis=0)
    each = [one.where(scene.valid) for scene, one in zip(scenes, each)]
    kept = np.sum([one.counts() for one in each], axis=0)
    names = np.array(each[0].classes.names)
    if lost := ", ".join(names[(given > 0) & (kept == 0)]):
        raise InputError(f"Every label of class {lost} lies on an invalid or masked pixel.")
    if np.count_nonzero(kept) < 2:
        found = f"only class {names[kept > 0][0]}" if kept.any() else "no labelled pixel"
        raise InputError(f"The training labels hold {found}; at least two classes are needed.")
    if kept.sum() < given.sum():
        logger.info("Left out %d labels on invalid pixels.", given.sum() - kept.sum())
    return each


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | numbers.Real)
