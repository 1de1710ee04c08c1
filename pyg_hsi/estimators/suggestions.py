"""Choose the pixels that are most worth labelling."""

import numbers
import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from pyg_hsi.data.labels import LabelsLike, as_labels
from pyg_hsi.data.scene import Scene, SceneLike, as_scene, check_grid
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Classifier
from pyg_hsi.estimators.diffusion.classifier import DiffusionClassifier
from pyg_hsi.estimators.diffusion.embedding import Embedding, feature_names
from pyg_hsi.estimators.diffusion.features import FeatureSpace, tiles
from pyg_hsi.estimators.diffusion.gather import Request, gather
from pyg_hsi.estimators.diffusion.materials import kept_apart, plain_materials
from pyg_hsi.estimators.training.device import resolve_device
from pyg_hsi.transforms.bands import BandProfile
from pyg_hsi.transforms.sampling import sample_neighbours

MAX_SUGGESTIONS = 1000
_CANDIDATES = 10_000
_UNCERTAIN_SHARE, _NOVEL_SHARE = 0.1, 0.003
_PIXELS_PER_NOVEL_ONE = 12
_PLACE_WEIGHT = 0.5


def suggest(
    scene: SceneLike,
    labels: LabelsLike | None,
    count: int,
    where: ArrayLike | None = None,
    seed: int = 0,
    *,
    model: Classifier | None = None,
    device: str | None = None,
) -> np.ndarray:
    """Choose the unlabelled pixels that are most worth labelling next.

    With labels of fewer than two classes, these are typical pixels of ``count`` clusters. With
    more, they are pixels between whose two likeliest classes the model cannot decide, and which
    differ from each other. One in twelve is unlike every label, so that a missing class is found.

    Args:
        scene: A ``Scene`` or a ``[height, width, bands]`` array.
        labels: The labels so far, or None. In a plain array of codes, 0 is unlabelled.
        count: How many pixels, from 1 to 1,000.
        where: ``[height, width]``, true at the only pixels that may be chosen.
        seed: The same seed gives the same pixels.
        model: A classifier that is already fitted to the labels. By default a
            :class:`DiffusionClassifier` is fitted.
        device: Where torch computes; by default CUDA when there is one.

    Returns:
        ``[count, 2]`` rows and columns of distinct pixels, the most valuable first.

    Example:
        >>> halves = np.repeat([[0] * 8 + [1] * 8], 8, axis=0)
        >>> cube = halves[..., None] + np.random.default_rng(0).normal(3, 0.1, (8, 16, 5))
        >>> rows, columns = suggest(cube, None, 2).T
        >>> sorted(halves[rows, columns].tolist())
        [0, 1]
    """
    scene = as_scene(scene)
    labels = as_labels(np.zeros(scene.shape[:2], np.uint8) if labels is None else labels)
    check_grid("labels", labels.shape, scene)
    allowed = scene.valid & ~labels.labelled
    if where is not None:
        check_grid("pixels to choose from", np.shape(where), scene)
        allowed &= np.asarray(where, bool)
    _check_count(count, int(allowed.sum()))
    if seed not in range(2**32):
        raise InputError(f"The seed must be from 0 to {2**32 - 1}; got {seed!r}.")
    candidates = _thin(allowed, seed)
    if model is None and np.count_nonzero(labels.counts()) < 2:
        return _typical(scene, candidates, count, seed, device)
    model = model or DiffusionClassifier(device, seed).fit(scene, labels)
    return _doubtful(model, scene, candidates, count, seed)


def _check_count(count: int, available: int) -> None:
    if not isinstance(count, numbers.Integral) or not 1 <= count <= MAX_SUGGESTIONS:
        raise InputError(f"Ask for 1 to {MAX_SUGGESTIONS:,} pixels at a time; got {count!r}.")
    if count > available:
        raise InputError(
            f"Cannot suggest {count} pixels: only {available} are valid, unlabelled and allowed."
        )


def _thin(allowed: np.ndarray, seed: int) -> np.ndarray:
    """A random part of a mask, which bounds the memory that a large scene takes."""
    pixels, kept = np.flatnonzero(allowed), np.zeros_like(allowed)
    rng = np.random.default_rng(seed)
    kept.flat[rng.choice(pixels, min(_CANDIDATES, len(pixels)), replace=False)] = True
    return kept


def _typical(
    scene: Scene, candidates: np.ndarray, count: int, seed: int, device: str | None
) -> np.ndarray:
    """A candidate from the middle of each of ``count`` clusters, which mix no plain materials."""
    view = BandProfile.fit([scene]).match(scene)
    space = FeatureSpace.fit(sample_neighbours([view], seed))
    windows = [window for window in tiles(view) if candidates[window].any()]
    requests = [Request(0, window, np.argwhere(candidates[window])) for window in windows]
    sample = gather(space, [view], requests, feature_names("auto"), resolve_device(device))
    pixels = np.concatenate([_pixels_in(candidates, window) for window in windows])
    x = np.hstack([Embedding.fit(sample, "fields")(sample), _places(pixels)])
    return pixels[_medoids(kept_apart(x, plain_materials(sample, count, seed)), count, seed)]


def _doubtful(
    model: Classifier, scene: Scene, candidates: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Varied candidates that lie between two classes, and a few that are unlike any label."""
    rows = []
    for part in model.predict_windows(
        scene, where=candidates, probabilities=True, novelty=True, check_units=False, adapt="off"
    ):
        assert part.probabilities is not None and part.novelty is not None
        inside = candidates[part.window]
        pixels = _pixels_in(candidates, part.window)
        rows.append((pixels, part.probabilities[inside], part.novelty[inside]))
    pixels, probabilities, novelty = map(np.concatenate, zip(*rows))
    x = np.hstack([np.sqrt(probabilities), _places(pixels)])

    def varied(ranked: np.ndarray, share: float, number: int) -> np.ndarray:
        best = ranked[: max(number, int(share * len(ranked)))]
        return best[_medoids(x[best], number, seed)] if number else best[:0]

    novel = varied(np.argsort(-novelty), _NOVEL_SHARE, count // _PIXELS_PER_NOVEL_ONE)
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    by_margin = np.setdiff1d(np.argsort(first - second), novel, assume_unique=True)
    return pixels[np.concatenate([varied(by_margin, _UNCERTAIN_SHARE, count - len(novel)), novel])]


def _pixels_in(mask: np.ndarray, window: Window) -> np.ndarray:
    return np.argwhere(mask[window]) + np.array([window.top, window.left])


def _places(pixels: np.ndarray) -> np.ndarray:
    """Positions as features, which spread the chosen pixels over the scene."""
    return _PLACE_WEIGHT * pixels / max(pixels.std(0).max(), 1)


def _medoids(x: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A distinct row near each of ``count`` centres of k-means, the largest cluster's first."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of equal rows
        kmeans = KMeans(count, random_state=seed).fit(x)
    distances, chosen = kmeans.transform(x), []
    for cluster in np.argsort(-np.bincount(kmeans.labels_, minlength=count), kind="stable"):
        chosen.append(distances[:, cluster].argmin())
        distances[chosen[-1]] = np.inf
    return np.array(chosen)
