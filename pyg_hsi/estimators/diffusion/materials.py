"""Find the materials of a plain scene, however few pixels they cover.

K-means would sooner halve a large, unevenly lit background than keep a small object apart. But the
halves touch in feature space, while the object lies beyond a gap.
"""

import warnings
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.ndimage import value_indices
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from pyg_hsi.estimators.diffusion.embedding import Features

_GROUPS = 40
_FEWEST_ROWS = 5  # in a material, so that stray pixels make none
_GAP = 5.0  # in standard deviations. The halves of an even spread are 3.5 apart
_MOST_TEXTURE = 0.15  # the share of variance that diffusion leaves: of noise, about 0.02
_APART = 1000.0  # far more than any distance in an embedding
_ROUNDING = 1e-6  # as a share of the variance


def plain_materials(sample: Features, most: int, seed: int | None) -> np.ndarray:
    """Number from 0 the materials of a sample of pixels, or give all 0 if they are not plain.

    A material is plain if it varies only by noise and in one direction, as it does with the light.
    The nearest materials are joined until there are no more than ``most``.
    """
    smooth = sample["middle_spectrum"].astype(np.float64)
    raw = sample["spectrum"][:, : smooth.shape[1]].astype(np.float64)
    x = _whiten(raw + 2 * smooth)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of equal rows
        groups = KMeans(min(_GROUPS, len(x)), max_iter=10, random_state=seed).fit_predict(x)
    parts = [rows for (rows,) in value_indices(groups).values() if len(rows) >= _FEWEST_ROWS]
    materials = np.zeros(len(x), int)
    if len(parts) < 2:
        return materials
    parts = sorted(_join(x, parts, most), key=len, reverse=True)
    before = np.median(np.concatenate([_off_line(raw[rows]) for rows in parts]))
    after = np.median(np.concatenate([_off_line(smooth[rows]) for rows in parts]))
    if after <= _MOST_TEXTURE * before + _ROUNDING * raw.var(0).sum():
        for number, rows in enumerate(parts):
            materials[rows] = number
    return materials


def kept_apart(x: np.ndarray, materials: np.ndarray) -> np.ndarray:
    """The rows of an embedding, with more columns by which k-means mixes no two materials."""
    return np.hstack([x, _APART * np.eye(materials.max() + 1)[materials]])


class _Group(NamedTuple):
    rows: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, rows: np.ndarray) -> _Group:
        mean = x[rows].mean(0)
        return cls(rows, mean, (x[rows] - mean).T @ (x[rows] - mean))

    def gap(self, other: _Group, ridge: np.ndarray) -> float:
        """The Mahalanobis distance between two groups, under their pooled covariance."""
        covariance = (self.scatter + other.scatter) / (len(self.rows) + len(other.rows)) + ridge
        offset = self.mean - other.mean
        return float(offset @ np.linalg.solve(covariance, offset)) ** 0.5


def _join(x: np.ndarray, parts: list[np.ndarray], most: int) -> list[np.ndarray]:
    """Join the nearest two parts, until at most ``most`` are left and gaps lie between them all."""
    groups = dict(enumerate(_Group.of(x, rows) for rows in parts))
    ridge = sum(group.scatter for group in groups.values()) / len(x) + _ROUNDING * np.eye(
        x.shape[1]
    )
    gaps = np.full((len(parts), len(parts)), np.inf)
    for one, other in combinations(groups, 2):
        gaps[one, other] = groups[one].gap(groups[other], ridge)
    while len(groups) > most or gaps.min() < _GAP:
        kept, gone = divmod(int(gaps.argmin()), len(gaps))
        joined = _Group.of(x, np.concatenate([groups.pop(kept).rows, groups.pop(gone).rows]))
        gaps[[kept, gone]] = gaps[:, [kept, gone]] = np.inf
        gaps[kept, list(groups)] = [joined.gap(other, ridge) for other in groups.values()]
        groups[kept] = joined
    return [group.rows for group in groups.values()]


def _whiten(x: np.ndarray) -> np.ndarray:
    """Equal variance in all directions, so that the light's does not hide a faint material."""
    x = x - x.mean(0)
    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    return x @ axes / np.sqrt(variances + (_ROUNDING * variances[-1] or 1))


def _off_line(x: np.ndarray) -> np.ndarray:
    """Each row's squared distance from the line that fits the rows best."""
    x = x - x.mean(0)
    return np.square(x @ np.linalg.eigh(x.T @ x).eigenvectors[:, :-1]).sum(1)
