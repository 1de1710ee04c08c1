"""The uncertainty of an accuracy whose pixels come in scenes, objects or regions."""

import numpy as np
from numpy.typing import ArrayLike

_DRAWS = 4000
_BATCHES = 20  # all draws at once would fill the memory if there are very many units


def accuracy_interval(right: ArrayLike, tested: ArrayLike) -> tuple[float, float]:
    """A 95% interval for an overall accuracy, from resampling whole units.

    Each draw gives every unit a random weight (the Bayesian bootstrap). A plain bootstrap is far
    too sure when units are few, unequal or all right, so half a right and half a wrong unit join
    them, each as large as the unit that a pixel lies in on average. For units of one pixel this
    is the Jeffreys interval.

    Args:
        right: For each unit, the number of its pixels that the map has right.
        tested: For each unit, the number of its pixels.

    Returns:
        The lower and the upper limit, as fractions.

    Example:
        >>> low, high = accuracy_interval(right=[90, 10, 200, 45], tested=[100, 50, 200, 50])
        >>> round(low, 1), round(high, 1)
        (0.4, 1.0)
    """
    units = np.column_stack([right, tested]).astype(float)
    hits, sizes = units.T
    accuracy, typical = hits.sum() / sizes.sum(), sizes @ sizes / sizes.sum()
    # Equal units are weighted at once: a sum of n exponential weights has a gamma distribution.
    units, counts = np.unique(units, axis=0, return_counts=True)
    units, repeats = np.r_[units, [(typical, typical), (0, typical)]], np.r_[counts, 0.5, 0.5]
    rng = np.random.default_rng(0)
    batch = _DRAWS // _BATCHES, len(units)
    draws = np.concatenate([rng.gamma(repeats, size=batch) @ units for _ in range(_BATCHES)])
    low, high = np.quantile(draws[:, 0] / draws[:, 1], [0.025, 0.975])
    return float(min(low, accuracy)), float(max(high, accuracy))
