"""Bring a partition to an exact number of groups."""

import heapq

import numpy as np
from scipy.ndimage import value_indices
from scipy.spatial.distance import cdist

from pyg_hsi.errors import InputError


def exactly(count: int, labels: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Renumber ``labels`` as exactly ``count`` groups from 0, none of them empty.

    Surplus groups are merged by Ward's rule on the rows of ``x``. Missing ones come from cutting
    the most scattered group in two, across its longest axis.

    >>> exactly(2, np.array([5, 7, 9]), np.array([[0.0], [8.0], [1.0]])).tolist()
    [0, 1, 0]
    """
    groups = [rows for (rows,) in value_indices(labels).values()]
    if len(groups) != count:
        groups = (_merge if len(groups) > count else _split)(groups, x, count)
    out = np.empty(len(labels), np.int64)
    for number, group in enumerate(groups):
        out[group] = number
    return out


def _merge(groups: list[np.ndarray], x: np.ndarray, count: int) -> list[np.ndarray]:
    means = [x[group].mean(0, np.float64) for group in groups]
    while len(groups) > count:
        sizes = np.array([len(group) for group in groups])
        costs = cdist(means, means, "sqeuclidean") / (1 / sizes[:, None] + 1 / sizes)
        np.fill_diagonal(costs, np.inf)
        first, second = sorted(divmod(int(costs.argmin()), len(groups)))
        means[first] = np.average([means[first], means.pop(second)], 0, sizes[[first, second]])
        groups[first] = np.concatenate([groups[first], groups.pop(second)])
    return groups


def _split(groups: list[np.ndarray], x: np.ndarray, count: int) -> list[np.ndarray]:
    def entry(group: np.ndarray) -> tuple[float, int, np.ndarray]:
        return -len(group) * x[group].var(0, np.float64).sum(), group[0], group

    heap = sorted(map(entry, groups))
    while len(heap) < count:
        group = heapq.heappop(heap)[2]
        centred = x[group] - x[group].mean(0, np.float64)
        side = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
        if side.all() or not side.any():
            raise InputError(
                f"Cannot make {count} clusters: only {len(heap) + 1} groups of pixels can be told "
                "apart. Ask for fewer clusters."
            )
        heapq.heappush(heap, entry(group[side]))
        heapq.heappush(heap, entry(group[~side]))
    return [group for _, _, group in heap]
