"""Divide labels into a training and a test set."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from pyg_hsi.data.labels import Labels, LabelsLike, share_classes
from pyg_hsi.errors import InputError


class SplitSpec(NamedTuple):
    """A split's kind, and its training amount as a percentage or a count per class."""

    kind: str
    amount: float
    percent: bool

    @classmethod
    def parse(cls, text: str) -> SplitSpec:
        match = re.fullmatch(r"\s*([a-z]+)\s*:\s*(\d*\.?\d+)\s*(%?)\s*", text.lower())
        if match and match[1] in _SPLITS:
            spec = cls(match[1], float(match[2]), bool(match[3]))
            is_count = spec.kind == "random" and spec.amount >= 1 and spec.amount.is_integer()
            if 0 < spec.amount < 100 if spec.percent else is_count:
                return spec
        raise InputError(
            f"Cannot understand the split {text!r}. Use random:30 (pixels per class), or "
            "random:5%, blocks:30%, regions:50% or scenes:50% with a share between 0 and 100."
        )

    def of(self, total: int) -> int:
        """How many of ``total`` items train."""
        wanted = total * self.amount / 100 + 0.5 if self.percent else min(self.amount, total // 2)
        return max(1, int(wanted))


def split(
    labels: LabelsLike | Sequence[LabelsLike], spec: str, seed: int = 0, *, buffer: int = 3
) -> tuple[Any, Any]:
    """Return training and test labels; for a list of scenes' labels, a list of each.

    Args:
        labels: ``Labels``, an array of codes, or a list of either.
        spec: ``random:5%``, ``random:30``, ``blocks:30%``, ``regions:50%`` or ``scenes:50%``.
        seed: The same seed gives the same split.
        buffer: In a ``blocks`` split, pixels this near a training pixel are not tested.

    Example:
        >>> train, test = split(np.repeat([[1], [2]], 20, axis=1), "random:25%")
        >>> train.counts().tolist(), test.counts().tolist()
        ([5, 5], [15, 15])
    """
    parsed = SplitSpec.parse(spec)
    if seed < 0 or buffer < 0:
        raise InputError(f"The seed and buffer cannot be negative; got {seed} and {buffer}.")
    several = isinstance(labels, list | tuple)
    given: Sequence = labels if isinstance(labels, list | tuple) else [labels]
    each = share_classes(given)
    if not any(one.labelled.any() for one in each):
        raise InputError("There are no labelled pixels to split.")
    chosen = _SPLITS[parsed.kind](each, parsed, np.random.default_rng(seed))
    train, test = [], []
    for one, picks in zip(each, np.split(chosen, np.cumsum(_sizes(each))[:-1])):
        trains = np.zeros(one.shape, bool)
        trains[one.labelled] = picks
        train.append(one.where(trains))
        test.append(one.where(~(near(trains, buffer) if parsed.kind == "blocks" else trains)))
    return (train, test) if several else (train[0], test[0])


def near(pixels: np.ndarray, distance: int) -> np.ndarray:
    """True within ``distance`` rows and columns of any true pixel."""
    return maximum_filter(pixels, size=2 * distance + 1, mode="constant")


# Each splitter says, for all scenes' labelled pixels in reading order, which of them train.


def _sizes(each: list[Labels]) -> list[int]:
    return [int(one.labelled.sum()) for one in each]


def _members(each: list[Labels]) -> list[np.ndarray]:
    """For each class that has pixels, their places in that order."""
    classes = np.concatenate([one.index[one.labelled] for one in each])
    groups = np.split(np.argsort(classes, kind="stable"), np.cumsum(np.bincount(classes))[:-1])
    return [group for group in groups if len(group)]


def _random(each: list[Labels], spec: SplitSpec, rng: np.random.Generator) -> np.ndarray:
    chosen = np.zeros(sum(_sizes(each)), bool)
    for members in _members(each):
        chosen[rng.choice(members, spec.of(len(members)), replace=False)] = True
    return chosen


def _blocks(each: list[Labels], spec: SplitSpec, rng: np.random.Generator) -> np.ndarray:
    parts = []
    for one in each:
        positions = np.argwhere(one.labelled)
        chosen = np.zeros(len(positions), bool)
        for members in _members([one]):
            angle = rng.uniform(0, 2 * np.pi)
            order = np.argsort(positions[members] @ [np.sin(angle), np.cos(angle)], kind="stable")
            chosen[members[order[: spec.of(len(members))]]] = True
        parts.append(chosen)
    return np.concatenate(parts)


def _regions(each: list[Labels], spec: SplitSpec, rng: np.random.Generator) -> np.ndarray:
    regions = np.concatenate(
        [one.regions().astype(np.int64) * len(each) + number for number, one in enumerate(each)]
    )
    chosen = np.zeros(len(regions), bool)
    for members in _members(each):
        chosen[members] = np.isin(regions[members], _some(np.unique(regions[members]), spec, rng))
    return chosen


def _scenes(each: list[Labels], spec: SplitSpec, rng: np.random.Generator) -> np.ndarray:
    labelled = np.flatnonzero(_sizes(each))
    if len(labelled) < 2:
        raise InputError("A scenes split needs two labelled scenes or more. Try blocks:30%.")
    return np.repeat(np.isin(np.arange(len(each)), _some(labelled, spec, rng)), _sizes(each))


def _some(units: np.ndarray, spec: SplitSpec, rng: np.random.Generator) -> np.ndarray:
    """The share of ``units`` that trains, leaving one to test if there are two."""
    return rng.choice(units, min(spec.of(len(units)), max(len(units) - 1, 1)), replace=False)


_SPLITS = {"random": _random, "blocks": _blocks, "regions": _regions, "scenes": _scenes}
