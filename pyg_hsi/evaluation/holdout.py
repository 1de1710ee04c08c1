"""Which labels train and which test, and how far apart the two lie."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels, share_classes
from pyg_hsi.data.scene import Scene
from pyg_hsi.data.splits import SplitSpec, near, split
from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.files import Json
from pyg_hsi.evaluation.tables import percent

logger = logging.getLogger(__name__)

NEAR = 7
"""A test pixel this near a training pixel lies in that pixel's 15 x 15 patch."""
NEAR_SHARE = f"test_share_within_{NEAR}_of_training"


@dataclass(frozen=True, eq=False)
class Holdout:
    """Each scene's training labels and test labels, on valid pixels and never on the same one.

    Either list is empty where nothing trains or nothing is tested.
    """

    name: str
    train: list[Labels]
    test: list[Labels]
    seed: int | None = None
    buffer: int | None = None

    @classmethod
    def for_training(
        cls,
        scenes: list[Scene],
        labels: list[Labels],
        spec: str | None = None,
        test_labels: list[Labels] | None = None,
        seed: int = 0,
        buffer: int = 3,
    ) -> Holdout:
        """Split ``labels`` by ``spec``, or test on ``test_labels``, or else test nothing."""
        from pyg_hsi.estimators.base import training_labels

        if spec is not None and test_labels is not None:
            raise InputError("Give a split or test labels, not both.")
        in_blocks = spec is not None and SplitSpec.parse(spec).kind == "blocks"
        if buffer != 3 and not in_blocks:
            logger.warning("The buffer applies to blocks splits only.")
        if len(labels) != len(scenes):
            raise InputError(f"Got {len(scenes)} scenes but labels for {len(labels)}.")
        labels = training_labels(scenes, labels)
        if spec is not None:
            used = buffer if in_blocks else None
            holdout = cls(spec, *split(labels, spec, seed, buffer=buffer), seed, used)
        elif test_labels is not None:
            test, untrained = _on_valid(scenes, test_labels), [~one.labelled for one in labels]
            holdout = cls("fixed", labels, _only(test, untrained, "are training labels too"))
        else:
            return cls("none", labels, [])
        holdout._check()
        return holdout

    @classmethod
    def for_scoring(cls, scenes: list[Scene], labels: list[Labels] | None) -> Holdout:
        """Nothing trains, and every label tests."""
        holdout = cls("none", [], _on_valid(scenes, labels) if labels else [])
        if labels and not _counts(holdout.test):
            raise InputError("No label lies on a valid pixel, so there is nothing to score by.")
        return holdout

    def with_unknown(self, classes: ClassTable) -> Holdout:
        """Test every class that did not train as unknown, the last of a map's ``classes``."""
        if not self.test:
            return self
        trained = np.flatnonzero(np.sum([one.counts() for one in self.train], axis=0))
        places = self.train[0].classes.find(self.test[0].classes)
        places = [place if place in trained else len(classes) - 1 for place in places]
        codes = [classes.codes[place] for place in places]
        return replace(self, test=[one.recode(codes, classes) for one in self.test])

    def _check(self) -> None:
        if not _counts(self.test):
            raise InputError(
                "Every test label is also a training label, or lies on an invalid pixel. "
                "Give the training labels alone as the labels."
                if self.name == "fixed"
                else f"The split {self.name} leaves no pixel to test. Train on less, or by "
                "another kind of split; regions needs two regions of a class."
            )
        both = share_classes([*self.train, *self.test])
        trained, tested = _counts(both[: len(self.train)]), _counts(both[len(self.train) :])
        if names := ", ".join(name for name in tested if name not in trained):
            logger.warning(
                "No training pixel of class %s: its test pixels will be wrong, unless --unknown "
                "finds them.",
                names,
            )
        if names := ", ".join(name for name in trained if name not in tested):
            logger.warning("No test pixel of class %s: it is left out of AA.", names)

    @property
    def tested(self) -> list[int]:
        """The positions of the scenes that have test labels."""
        return [place for place, one in enumerate(self.test) if one.labelled.any()]

    @property
    def holds_out_scenes(self) -> bool:
        """Whether several scenes are tested, and others alone train."""
        trained = {place for place, one in enumerate(self.train) if one.labelled.any()}
        return bool(trained) and len(self.tested) > 1 and trained.isdisjoint(self.tested)

    @cached_property
    def facts(self) -> Json:
        """What a report says of the split."""
        trained, tested = _counts(self.train), _counts(self.test)
        train, test = sum(trained.values()), sum(tested.values())
        close = sum(
            int(np.count_nonzero(near(a.labelled, NEAR) & b.labelled))
            for a, b in zip(self.train, self.test)
        )
        return {
            "name": self.name,
            "seed": self.seed,
            "buffer": self.buffer,
            "train_pixels": train,
            "test_pixels": test,
            "train_per_class": trained,
            "test_per_class": tested,
            NEAR_SHARE: close / test if train and test else None,
        }

    def __str__(self) -> str:
        return describe_splits([self.facts])


def near_share(splits: list[Json]) -> float | None:
    """The mean, over several seeds' ``Holdout.facts``, of the share of near test pixels."""
    shares = [facts[NEAR_SHARE] for facts in splits]
    return None if None in shares else float(np.mean(shares))


def describe_splits(splits: list[Json]) -> str:
    """One sentence on a split, from the ``Holdout.facts`` of one or more seeds."""
    train, test = (np.mean([one[f"{key}_pixels"] for one in splits]) for key in ("train", "test"))
    if not train:
        return f"No split: no label trains, and {test:,.0f} score the result."
    if not test:
        return f"No split: all {train:,.0f} labels train, so no accuracy is measured."
    buffer = "" if splits[0]["buffer"] is None else f" with a buffer of {splits[0]['buffer']}"
    return (
        f"Split {splits[0]['name']}{buffer}: {train:,.0f} training and {test:,.0f} test pixels; "
        f"{percent(near_share(splits))}% of the test pixels lie within {NEAR} of a training pixel."
    )


def _counts(each: list[Labels]) -> dict[str, int]:
    """Pixels by class name, for the classes that have any."""
    counts: Counter[str] = Counter()
    for one in each:
        for name, count in zip(one.classes.names, one.counts().tolist()):
            counts[name] += count
    return dict(+counts)


def _on_valid(scenes: list[Scene], labels: list[Labels]) -> list[Labels]:
    each = share_classes(labels)
    shapes, expected = [one.shape for one in each], [scene.shape[:2] for scene in scenes]
    if shapes != expected:
        raise InputError(f"Got labels of shape {shapes} for scenes of shape {expected}.")
    return _only(each, [scene.valid for scene in scenes], "lie on invalid pixels")


def _only(each: list[Labels], keep: list[np.ndarray], reason: str) -> list[Labels]:
    if lost := sum(int((one.labelled & ~kept).sum()) for one, kept in zip(each, keep)):
        logger.warning("%d test labels %s, and are not scored.", lost, reason)
    return [one.where(kept) for one, kept in zip(each, keep)]
