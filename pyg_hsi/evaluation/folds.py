"""Cross-validation that holds out whole scenes, objects or regions."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse
from scipy.ndimage import maximum_filter, minimum_filter

from pyg_hsi.data.labels import Labels, LabelsLike
from pyg_hsi.data.scene import Scene, ScenesLike, as_scenes, check_grid
from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.files import Json
from pyg_hsi.evaluation.holdout import NEAR, NEAR_SHARE
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.scorer import Scorer
from pyg_hsi.evaluation.scores import ClassScores
from pyg_hsi.evaluation.tables import percent
from pyg_hsi.evaluation.tally import per_scene
from pyg_hsi.evaluation.units import (
    across_scenes,
    class_shares,
    grounds,
    join_neighbours,
    join_same_ground,
    numbered,
    scene_units,
)

if TYPE_CHECKING:
    from pyg_hsi.estimators.base import Classifier

logger = logging.getLogger(__name__)

_KINDS = "scenes", "objects", "regions"
_MOST_UNLEARNABLE = 0.05  # the share of labels whose class may lie in one scene alone


@dataclass(frozen=True, eq=False)
class Folds:
    """Scenes' labels, dealt by whole units into ``count`` folds."""

    count: int
    by: str
    """What the units are: scenes, objects or regions."""
    labels: list[Labels]
    objects: Sequence[np.ndarray | None]
    units: list[np.ndarray]
    """For each scene, the unit of each labelled pixel."""
    unit_folds: np.ndarray
    """The fold of each unit."""
    seed: int
    buffer: int | None

    @cached_property
    def maps(self) -> list[np.ndarray]:
        """For each scene ``[height, width]``: each labelled pixel's fold, and -1 elsewhere."""
        return [
            _spread(self.unit_folds[units], one, -1) for one, units in zip(self.labels, self.units)
        ]

    @cached_property
    def facts(self) -> Json:
        """What a report says of the folds."""
        sizes = np.bincount(self.unit_folds[np.concatenate(self.units)])
        close = 0
        for folds in self.maps:
            highest = maximum_filter(folds, 2 * NEAR + 1)
            lowest = minimum_filter(folds.view(np.uint32), 2 * NEAR + 1)  # -1 becomes the largest
            close += int(np.count_nonzero((highest != lowest) & (folds >= 0)))
        return {
            "count": self.count,
            "by": self.by,
            "units": len(self.unit_folds),
            "seed": self.seed,
            "buffer": self.buffer,
            "pixels_per_fold": sizes.tolist(),
            NEAR_SHARE: float(close / sizes.sum()),
        }

    def __str__(self) -> str:
        buffer = "" if self.buffer is None else f" with a buffer of {self.buffer}"
        return (
            f"{self.count} folds of {len(self.unit_folds):,} whole {self.by}{buffer}: every label "
            f"is tested once; {percent(self.facts[NEAR_SHARE])}% lie within {NEAR} of a training "
            "pixel."
        )


def cross_validate(
    model: "Classifier",
    scene: ScenesLike,
    labels: LabelsLike | Sequence[LabelsLike],
    folds: int = 5,
    *,
    objects: np.ndarray | Sequence[np.ndarray] | None = None,
    by: str | None = None,
    buffer: int = 3,
    seed: int = 0,
) -> ClassScores:
    """Score each label by a model that never saw its scene, object or region.

    Args:
        model: A classifier, which need not be fitted.
        scene: A ``Scene`` or a ``[height, width, bands]`` array, or a list of them.
        labels: Its ``Labels`` or codes, or a list of them.
        folds: How many parts the units are dealt into.
        objects: ``[height, width]`` ids with 0 for none, or a list of them. Each object gets one
            class, and the scores are by object too.
        by: ``"scenes"``, ``"objects"`` or ``"regions"``; by default the first that can serve.
        buffer: Regions of one class that lie this near each other are held out together.
        seed: The same seed gives the same folds.

    Returns:
        The scores of all folds together, with an ``oa_interval`` from resampling the units.

    Example:
        >>> from pyg_hsi import SVMClassifier
        >>> codes = np.repeat([[1, 2] * 4] * 5, 5, axis=1)
        >>> cube = codes[..., None] + np.random.default_rng(0).normal(0, 0.1, (5, 40, 3))
        >>> scores = cross_validate(SVMClassifier(), cube, codes, folds=2)
        >>> scores.oa, scores.interval_units, round(scores.oa_interval[0], 1)
        (1.0, (8, 'regions'), 0.7)
    """
    from pyg_hsi.estimators.base import training_labels

    scenes, given = as_scenes(scene), per_scene(labels)
    ids = None if objects is None else [np.asarray(one) for one in per_scene(objects)]
    if len(given) != len(scenes) or len(ids or scenes) != len(scenes):
        raise InputError(f"Give the labels, and any objects, of each of the {len(scenes)} scenes.")
    for one, its_ids in zip(scenes, ids or []):
        check_grid("objects", its_ids.shape, one)
    each = training_labels(scenes, given)
    dealt = make_folds(scenes, each, folds, objects=ids, by=by, buffer=buffer, seed=seed)
    return score_folds(model, scenes, dealt, Report({}))


def make_folds(
    scenes: list[Scene],
    labels: list[Labels],
    count: int,
    *,
    objects: Sequence[np.ndarray] | None = None,
    by: str | None = None,
    buffer: int = 3,
    seed: int = 0,
) -> Folds:
    """Deal labels, on valid pixels and on one class table, as :func:`cross_validate` says."""
    if not isinstance(count, int | np.integer) or count < 2:
        raise InputError(f"Cross-validation needs two folds or more; got {count!r}.")
    if seed < 0 or buffer < 0:
        raise InputError(f"The seed and buffer cannot be negative; got {seed} and {buffer}.")
    if by not in (None, *_KINDS) or (by == "objects" and objects is None):
        raise InputError(
            f"Cannot make folds by {by!r}. Use scenes, regions or, given any, objects."
        )
    if by is None:
        by = "scenes" if _scenes_suffice(labels, count) else "objects" if objects else "regions"
    ids: Sequence[np.ndarray | None] = [None] * len(labels) if objects is None else objects
    sizes = [np.count_nonzero(one.labelled) for one in labels]
    if by == "scenes":
        units = numbered(np.repeat(np.arange(len(labels)), sizes))
        if len(set(grounds(scenes, labels))) < len(scenes):
            logger.warning(
                "Some scenes seem to be dates of the same ground, so these folds test another date "
                "of fields that trained. To test other fields, use --fold-by regions."
            )
    else:
        units = join_same_ground(across_scenes([*map(scene_units, labels, ids)]), scenes, labels)
    if by == "regions" and buffer:
        units = join_neighbours(units, labels, buffer)
    index = np.concatenate([one.index[one.labelled] for one in labels])
    shares = class_shares(units, index, len(labels[0].classes))
    if shares.shape[0] < count:
        raise InputError(
            f"Cannot make {count} folds of {shares.shape[0]} labelled {by}. Ask for fewer folds, "
            "label more places, or test on a part of each with --split blocks:50%."
        )
    unit_folds = _deal(shares, count, np.random.default_rng(seed))
    _check_classes(shares, unit_folds, count, by, labels[0].classes.names)
    each = np.split(units, np.cumsum(sizes)[:-1])
    used = buffer if by == "regions" else None
    return Folds(count, by, labels, ids, each, unit_folds, seed, used)


def score_folds(
    model: "Classifier", scenes: list[Scene], folds: Folds, report: Report
) -> ClassScores:
    """Predict each fold from the others, and put the folds and their scores in ``report``."""
    classes = folds.labels[0].classes
    scorer = Scorer(folds.labels, classes, units=(folds.by, folds.units))
    predicted = model.cross_validate(scenes, folds.labels, folds.maps)
    for place, (one, ids, found) in enumerate(zip(folds.labels, folds.objects, predicted)):
        if ids is not None:
            found = _pooled(found, ids[one.labelled])
        codes = _spread(classes.to_codes(found.argmax(1)), one, classes.nodata)
        scorer.add(place, codes, _spread(found.max(1), one, 0), ids)
    report.folds = folds
    scorer.finish(report)
    assert isinstance(report.scores, ClassScores)
    return report.scores


def _scenes_suffice(labels: list[Labels], count: int) -> bool:
    """Whether there is a scene for each fold, and nearly every label's class is in two."""
    counts = np.array([one.counts() for one in labels])
    unlearnable = counts[:, np.count_nonzero(counts, axis=0) < 2].sum()
    return bool(counts.any(1).sum() >= count and unlearnable <= _MOST_UNLEARNABLE * counts.sum())


def _deal(shares: sparse.csr_array, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each unit's fold. Larger units go first, each to the fold that has least of its classes."""
    held = np.zeros((count, shares.shape[1]))
    left = np.bincount(shares.indices, minlength=shares.shape[1])
    largest = shares.max(1).toarray().ravel()
    folds = np.empty(len(largest), np.int32)
    for unit in np.argsort(-largest * rng.uniform(0.5, 1, len(largest))):
        span = slice(*shares.indptr[unit : unit + 2])
        classes, share = shares.indices[span], shares.data[span]
        left[classes] -= 1
        present = held[:, classes] > 0
        # A class could never train if its last unit joined all its others in one fold.
        stranded = (present & (present.sum(0) == 1) & (left[classes] == 0)).sum(1)
        folds[unit] = np.lexsort((held.sum(1), held[:, classes] @ share, stranded))[0]
        held[folds[unit], classes] += share
    return folds


def _check_classes(
    shares: sparse.csr_array, unit_folds: np.ndarray, count: int, by: str, names: Sequence[str]
) -> None:
    """Name the classes that cannot be learned while they are tested."""
    present = np.zeros((count, len(names)), bool)
    units, classes = shares.nonzero()
    present[unit_folds[units], classes] = True
    spread = present.sum(0)
    alone = ", ".join(np.array(names)[spread == 1])
    if spread.max() < 2 or (present < spread).sum(1).min() < 2:
        raise InputError(
            f"Class {alone} cannot be both trained and tested: that takes two {by} of each. "
            "Label more places, or test on a part of each with --split blocks:50%."
        )
    if alone:
        logger.warning(
            "Class %s cannot train while it is tested, for want of two %s: it scores 0. The map "
            "still learns it.",
            alone,
            by,
        )


def _pooled(probabilities: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Each pixel's probabilities, or within an object their mean."""
    objects = numbered(ids)
    sums = np.column_stack([np.bincount(objects, column) for column in probabilities.T])
    means = (sums / np.bincount(objects)[:, None]).astype(probabilities.dtype)
    return np.where(ids[:, None] > 0, means[objects], probabilities)


def _spread(values: np.ndarray, labels: Labels, fill: int) -> np.ndarray:
    """A map with ``values`` at the labelled pixels."""
    raster = np.full(labels.shape, fill, values.dtype)
    raster[labels.labelled] = values
    return raster
