"""What all estimators share: checks on input, band matching, the tiling loop and saving."""

import logging
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, Self, TypedDict, Unpack, get_args, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from pyg_hsi.data.background import without_background
from pyg_hsi.data.classes import MAX_CLASSES, ClassTable
from pyg_hsi.data.labels import Labels, LabelsLike, as_labels, share_classes
from pyg_hsi.data.scene import Scene, SceneLike, ScenesLike, as_scene, as_scenes, check_grid
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.layout import Layout
from pyg_hsi.estimators.novelty import KNOWN_PIXELS, KnownPixels, spectral_views
from pyg_hsi.estimators.registry import check_storable
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.io.model_file import State, write_model
from pyg_hsi.progress import track
from pyg_hsi.transforms.bands import BandProfile
from pyg_hsi.transforms.outliers import Fences
from pyg_hsi.transforms.shift import Adapt, Reference

logger = logging.getLogger(__name__)

_TILE_PROBABILITIES = 2**24  # with many classes, tiles are smaller


class Prediction(NamedTuple):
    """One window of a map, as :meth:`Classifier.predict_windows` gives it.

    Example:
        >>> import pyg_hsi
        >>> cube = np.array([[[1.0, 2.0], [1.1, 2.1], [8.0, 9.0], [8.1, 9.1]]])
        >>> model = pyg_hsi.SVMClassifier().fit(cube, np.array([[1, 0, 2, 0]]))
        >>> [(part.window.shape, part.codes.tolist()) for part in model.predict_windows(cube)]
        [((1, 4), [[1, 1, 2, 2]])]
    """

    window: Window
    codes: np.ndarray
    """``[rows, columns]`` class codes, and the class table's nodata at invalid pixels."""
    confidence: np.ndarray
    """``[rows, columns]``: the likeliest class's probability, and 0 at invalid pixels."""
    probabilities: np.ndarray | None
    """``[rows, columns, classes]``, if asked for."""
    novelty: np.ndarray | None = None
    """``[rows, columns]``, and NaN at invalid pixels, if asked for."""


class _MapOptions(TypedDict, total=False):
    where: ArrayLike | None
    check_units: bool
    adapt: Adapt
    unknown: float | None


class SceneEstimator(BaseEstimator):
    """Base of the classifiers and clusterers.

    A subclass gives ``_fit``, ``_predict_tile``, ``_state`` and ``_restore``. It may also choose
    its own ``_tiles`` and how to ``_load_tile``. All of them see scenes in the model's own bands
    and units, with wild values repaired.
    """

    class_table_: ClassTable
    band_profile_: BandProfile
    reference_: Reference | None
    known_: KnownPixels | None
    drops_background_ = False
    """Whether maps leave out a plain background, as the training labels did."""

    @property
    def classes_(self) -> np.ndarray:
        """The codes, in the order of ``predict_proba``'s last axis."""
        return np.array(self.class_table_.codes)

    def map_classes(self, unknown: float | None = None) -> ClassTable:
        """The legend of a map: the model's classes and, if ``unknown`` is given, one more."""
        table = self.class_table_
        if unknown is None:
            return table
        name = "novel" if "unknown" in map(str.casefold, table.names) else "unknown"
        codes, names = (*table.codes, table.codes[-1] + 1), (*table.names, name)
        return replace(table, codes=codes, names=names, colours=(*table.colours, (0, 0, 0)))

    def describe(self) -> Mapping[str, object]:
        """What the fitted model chose for itself, for reports."""
        return {}

    @overload
    def predict(self, scene: list, **options: Unpack[_MapOptions]) -> list[np.ndarray]: ...

    @overload
    def predict(self, scene: SceneLike, **options: Unpack[_MapOptions]) -> np.ndarray: ...

    def predict(
        self,
        scene: ScenesLike,
        *,
        where: ArrayLike | None = None,
        check_units: bool = True,
        adapt: Adapt = "auto",
        unknown: float | None = None,
    ) -> np.ndarray | list[np.ndarray]:
        """The ``[height, width]`` map of codes; for a list of scenes, a list of maps.

        Args:
            scene: A ``Scene`` or a ``[height, width, bands]`` array.
            where: ``[height, width]``, true at the only pixels to predict.
            check_units: Refuse a scene that is unlike the training scenes, as one in other units
                or with its bands reversed is.
            adapt: Whether to correct the scene's gain and offset towards the training scenes':
                ``"on"``, ``"off"``, or ``"auto"`` for only on evidence. A correction is logged.
            unknown: Give novel pixels the last code of :meth:`map_classes`, at the cost of about
                this share of the known ones, such as 0.05. For classifiers only.
        """
        options = _MapOptions(where=where, check_units=check_units, adapt=adapt, unknown=unknown)
        if isinstance(scene, Sequence) and not isinstance(scene, str):
            return [self.predict(one, **options) for one in scene]
        scene = as_scene(scene)
        parts = self.predict_windows(scene, **options)
        out = np.empty(scene.shape[:2], self.map_classes(unknown).dtype)
        for part in parts:
            out[part.window] = part.codes
        return out

    def predict_proba(
        self, scene: SceneLike, *, check_units: bool = True, adapt: Adapt = "auto"
    ) -> np.ndarray:
        """``[height, width, classes]`` probabilities, all 0 at invalid pixels.

        Args:
            scene, check_units, adapt: As for :meth:`predict`.
        """
        scene = as_scene(scene)
        parts = self.predict_windows(
            scene, probabilities=True, check_units=check_units, adapt=adapt
        )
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
        novelty: bool = False,
        check_units: bool = True,
        adapt: Adapt = "auto",
        unknown: float | None = None,
    ) -> Iterator[Prediction]:
        """Check the scene at once, then map it tile by tile, holding one tile at a time.

        Args:
            probabilities, novelty: Whether each ``Prediction`` has these too.
            scene, where, check_units, adapt, unknown: As for :meth:`predict`.
        """
        with self._threads():
            view = self._view(scene, check_units, adapt)
        wanted = view.valid
        if where is not None:
            check_grid("pixels to predict", np.shape(where), view)
            wanted = wanted & np.asarray(where, bool)
        if unknown is not None and not (isinstance(unknown, float) and 0 < unknown < 1):
            raise InputError(f"unknown is a share between 0 and 1, such as 0.05; got {unknown!r}.")
        known = self._known() if novelty or unknown else None
        limit = known.threshold(unknown, self._is_among_labels(view)) if known and unknown else None
        classes, load_tile = self.map_classes(unknown), self._loader(view)

        def predict_tile(window: Window) -> Prediction:
            mask = wanted[window]
            found, novel = np.empty((0, len(self.class_table_)), np.float32), np.empty(0)
            if mask.any():
                found = self._predict_tile(tile := load_tile(window), mask)
                novel = self._novelty_tile(view, window, tile, mask, found) if known else novel
            if not np.isfinite(found).all():
                raise InputError("The model's scores are not finite. Check the scene's values.")
            best = found.argmax(1)
            confidence = found[np.arange(len(found)), best]
            if limit is not None:
                best[novel > limit] = len(classes) - 1
            return Prediction(
                window,
                classes.to_codes(_painted(best, mask, -1, int)),
                _painted(confidence, mask, 0),
                _painted(found, mask, 0) if probabilities else None,
                _painted(novel, mask, np.nan) if novelty else None,
            )

        most = _TILE_PROBABILITIES // len(self.class_table_)
        tiles = [piece for tile in self._tiles(view) for piece in tile.pieces(most)]
        return iter(track(self._map(predict_tile, tiles), "Mapping", len(tiles)))

    def _view(self, scene: SceneLike, check_units: bool = True, adapt: Adapt = "auto") -> Scene:
        """The scene in the model's bands and units, adapted, and with its wild values repaired."""
        check_is_fitted(self, "class_table_")
        if adapt not in get_args(Adapt.__value__):
            raise InputError(f"adapt must be 'auto', 'on' or 'off'; got {adapt!r}.")
        scene = without_background(scene) if self.drops_background_ else as_scene(scene)
        view = self.band_profile_.align(scene, check_units and adapt != "on")
        if self.reference_:
            view = self.reference_.adapt(view, adapt, refuse=check_units)
        elif adapt == "on":
            raise InputError("This model's file has no spectra to adapt to. Train the model again.")
        return self.band_profile_.repaired(view)

    def _known(self) -> KnownPixels:
        if self.known_ is None:
            raise InputError(
                "Novelty is measured from labelled pixels, which a clusterer lacks, as does a "
                "model file of format 1. Train a classifier."
            )
        return self.known_

    def _novelty_tile(
        self, scene: Scene, window: Window, tile: Any, wanted: np.ndarray, found: np.ndarray
    ) -> np.ndarray:
        """The novelty of the ``wanted`` pixels, whose probabilities were ``found``."""
        return self._known().novelty(spectral_views(scene.read(window)[wanted]))

    def _is_among_labels(self, scene: Scene) -> bool:
        """Whether the scene's pixels are as like scattered labels as those are like each other."""
        return True

    def _threads(self) -> AbstractContextManager[None]:
        """A limit on the threads that fit the model and check a scene."""
        return nullcontext()

    def _map(
        self, work: Callable[[Window], Prediction], tiles: list[Window]
    ) -> Iterator[Prediction]:
        """Do the work of each tile, and yield the results in order."""
        return shared_map(work, tiles)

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
        self.class_table_, self.known_ = classes, None
        try:
            with self._threads():
                self.band_profile_ = BandProfile.fit(scenes, labels)
                views = [self.band_profile_.match(scene) for scene in scenes]
                self.reference_ = Reference.fit(views)
                yield views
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
            "reference": self.reference_ and asdict(self.reference_),
            "known": self.known_ and asdict(self.known_),
            "drops_background": self.drops_background_,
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
        model.reference_ = content["reference"] and Reference(**content["reference"])
        model.known_ = content["known"] and KnownPixels(**content["known"])
        model.drops_background_ = content["drops_background"]
        model._restore(content["state"])
        return model


class Classifier(SceneEstimator):
    """An estimator that learns from labelled pixels. Every model of ``classify`` is one.

    Example:
        >>> import pyg_hsi
        >>> cube = np.array([[[1.0, 2.0], [1.1, 2.1], [8.0, 9.0], [8.1, 9.1]]])
        >>> model = pyg_hsi.LDAClassifier().fit(cube, np.array([[1, 1, 2, 2]]))
        >>> isinstance(model, Classifier), model.predict(cube).tolist()
        (True, [[1, 1, 2, 2]])
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        return replace(tags, estimator_type="classifier", classifier_tags=ClassifierTags())

    def fit(self, scene: ScenesLike, labels: LabelsLike | Sequence[LabelsLike]) -> Self:
        """Learn the classes, and return the fitted model.

        Args:
            scene: A scene or a ``[height, width, bands]`` array, or a list of them.
            labels: Its training labels, or a list with each scene's. In a plain
                ``[height, width]`` array of codes, 0 is unlabelled.
        """
        scenes, each = _paired(scene, labels)
        self.drops_background_ = any(one.without_background for one in each)
        each = training_labels(scenes, each)
        self._start_fit(scenes)
        with self._fitting(scenes, each[0].classes, each) as views:
            self._fit(views, each)
            self._fit_novelty(views, each)
        return self

    def _fit(self, scenes: list[Scene], labels: list[Labels]) -> None:
        """All labels lie on valid pixels. A class of ``class_table_`` may have none."""
        raise NotImplementedError

    def _fit_novelty(self, scenes: list[Scene], labels: list[Labels]) -> None:
        """Set ``known_``, in the views that ``_novelty_tile`` compares."""
        layout = Layout.of(labels, np.random.default_rng(0)).first(KNOWN_PIXELS)
        spectra = np.empty((len(layout.targets), len(self.band_profile_.bands)), np.float32)
        for number in np.unique(layout.scenes):
            own = layout.scenes == number
            spectra[own] = scenes[number].spectra(*layout.pixels[own].T)
        self.known_ = KnownPixels.of(spectral_views(spectra), layout, np.zeros((2, len(spectra))))

    def novelty(
        self, scene: SceneLike, *, check_units: bool = True, adapt: Adapt = "auto"
    ) -> np.ndarray:
        """``[height, width]``: higher where a pixel is less like every class; NaN if invalid.

        Args:
            scene, check_units, adapt: As for :meth:`predict`.
        """
        scene = as_scene(scene)
        out = np.empty(scene.shape[:2], np.float32)
        for part in self.predict_windows(scene, novelty=True, check_units=check_units, adapt=adapt):
            out[part.window] = part.novelty
        return out

    def cross_validate(
        self,
        scenes: ScenesLike,
        labels: LabelsLike | Sequence[LabelsLike],
        folds: Sequence[np.ndarray],
    ) -> list[np.ndarray]:
        """Predict each fold of the labels from the other folds. This model is left as it is.

        Args:
            scenes, labels: As for :meth:`fit`.
            folds: For each scene, ``[height, width]``: each labelled pixel's fold, from 0, and
                -1 elsewhere.

        Returns:
            For each scene, ``[pixels, classes]`` probabilities of its folds' pixels, row by row.
        """
        scenes, each = _paired(scenes, labels)
        each = training_labels(scenes, each)
        count = max(int(fold.max()) for fold in folds) + 1
        trainings = ([one.where(fold != k) for one, fold in zip(each, folds)] for k in range(count))
        places = [np.flatnonzero(fold >= 0) for fold in folds]
        out = [np.zeros((len(one), len(each[0].classes)), np.float32) for one in places]
        for number, window, wanted, found in clone(self)._predict_folds(scenes, trainings, folds):
            rows, columns = wanted.nonzero()
            flat = (rows + window.top) * scenes[number].width + columns + window.left
            out[number][places[number].searchsorted(flat)] = found
        return out

    def _predict_folds(
        self, scenes: list[Scene], trainings: Iterable[list[Labels]], folds: Sequence[np.ndarray]
    ) -> Iterator[tuple[int, Window, np.ndarray, np.ndarray]]:
        """Yield a scene's number, a window, one fold's pixels in it, and their probabilities."""
        for fold, labels in enumerate(trainings):
            self.fit(scenes, labels)
            for number, scene in enumerate(scenes):
                wanted = folds[number] == fold
                for part in self.predict_windows(
                    scene, where=wanted, probabilities=True, check_units=False, adapt="off"
                ):
                    assert part.probabilities is not None
                    inside = wanted[part.window]
                    yield number, part.window, inside, part.probabilities[inside]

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
    """An estimator that finds ``n_clusters`` groups, numbered from 1, with no labels.

    Example:
        >>> import pyg_hsi
        >>> cube = np.array([[[1.0, 2.0], [1.1, 2.1], [8.0, 9.0], [8.1, 9.1]]])
        >>> model = pyg_hsi.KMeansClusterer(2)
        >>> isinstance(model, Clusterer), np.bincount(model.fit_predict(cube)[0]).tolist()
        (True, [0, 2, 2])
    """

    n_clusters: int

    def __sklearn_tags__(self) -> Tags:
        return replace(super().__sklearn_tags__(), estimator_type="clusterer")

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
        maps = self.fit(scenes).predict(scenes, check_units=False, adapt="off")
        return maps if isinstance(scene, list | tuple) else maps[0]

    def _fit(self, scenes: list[Scene]) -> None:
        raise NotImplementedError


def _painted(
    values: np.ndarray, mask: np.ndarray, fill: float, dtype: DTypeLike = np.float32
) -> np.ndarray:
    """An image with the rows of ``values`` at the true pixels of ``mask``."""
    image = np.full(mask.shape + values.shape[1:], fill, dtype)
    image[mask] = values
    return image


def _paired(
    scene: ScenesLike, labels: LabelsLike | Sequence[LabelsLike]
) -> tuple[list[Scene], list[Labels]]:
    scenes = as_scenes(scene)
    each: Sequence = labels if isinstance(labels, list | tuple) else [labels]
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
