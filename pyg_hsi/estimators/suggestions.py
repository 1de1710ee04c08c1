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
from pyg_hsi.estimators.training.device import resolve_device
from pyg_hsi.transforms.bands import BandProfile
from pyg_hsi.transforms.sampling import sample_neighbours

MAX_SUGGESTIONS = 1000
_CANDIDATES = 10_000
_UNCERTAIN_SHARE = 0.1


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
    differ from each other. Several rounds of a dozen do better than one large round.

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
        pixels, x = _embed(scene, candidates, seed, device)
        return pixels[_medoids(x, np.ones(len(x)), count, seed)]
    model = model or DiffusionClassifier(device, seed).fit(scene, labels)
    pixels, probabilities = _predict(model, scene, candidates)
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    uncertain = np.argsort(first - second)[: max(count, int(_UNCERTAIN_SHARE * len(pixels)))]
    x = np.hstack([np.sqrt(probabilities), pixels / pixels.std(0).max().clip(1) / 4])[uncertain]
    return pixels[uncertain[_medoids(x, np.ones(len(x)), count, seed)]]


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


def _embed(
    scene: Scene, wanted: np.ndarray, seed: int, device: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the wanted pixels, and their places in the clusterer's embedding."""
    view = BandProfile.fit([scene]).match(scene)
    space = FeatureSpace.fit(sample_neighbours([view], seed))
    requests = [Request(0, t, np.argwhere(wanted[t])) for t in tiles(view) if wanted[t].any()]
    sample = gather(space, [view], requests, feature_names("fields"), resolve_device(device))
    pixels = [_pixels_in(wanted, request.window) for request in requests]
    return np.concatenate(pixels), Embedding.fit(sample, "fields")(sample)


def _predict(model: Classifier, scene: Scene, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the wanted pixels, and their probabilities."""
    pixels, probabilities = [], []
    parts = model.predict_windows(
        scene, where=wanted, probabilities=True, check_units=False, adapt="off"
    )
    for part in parts:
        assert part.probabilities is not None
        pixels.append(_pixels_in(wanted, part.window))
        probabilities.append(part.probabilities[wanted[part.window]])
    return np.concatenate(pixels), np.concatenate(probabilities)


def _pixels_in(mask: np.ndarray, window: Window) -> np.ndarray:
    return np.argwhere(mask[window]) + np.array([window.top, window.left])


def _medoids(x: np.ndarray, weights: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A distinct row near each of ``count`` centres of k-means, the heaviest cluster's first."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of equal rows
        kmeans = KMeans(count, random_state=seed).fit(x, sample_weight=weights)
    distances, chosen = kmeans.transform(x), []
    for cluster in np.argsort(-np.bincount(kmeans.labels_, weights, count), kind="stable"):
        chosen.append(distances[:, cluster].argmin())
        distances[chosen[-1]] = np.inf
    return np.array(chosen)
