"""Tell wild values, such as cosmic rays and corrupt numbers, from tall spectral lines."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_TAIL = 0.02
_LEAST_REPEATS = 3
_HEADROOM = 10  # a line may be this many times as tall as it usually is
_TALLEST = 1e7  # in widths of the usual range: more than any detector resolves
_NARROW_BANDS = 16  # with fewer, one band can be far brighter than the next for good reason


@dataclass(frozen=True, eq=False)
class Fences:
    """For each band, the limits beyond which a value is taken for a fault, not a measurement."""

    low: np.ndarray
    high: np.ndarray
    lines: np.ndarray
    """True for the bands in which some material has a tall line."""

    @classmethod
    def around(cls, spectra: np.ndarray, reach: np.ndarray | float) -> Self:
        """Fences at ``reach`` beyond the usual range of ``spectra``, and beyond their lines.

        Faults strike any band alike, or repeat one number. So a band that holds far more narrow
        peaks than the other bands do, and of varied heights, holds a material's line.
        """
        low, high = usual_range(spectra)
        fences = cls(low - reach, high + reach, np.zeros(len(low), bool))
        outside = fences.outside(spectra)
        outside[outside.sum(1) > max(1, len(low) // 4)] = False
        counts = outside.sum(0)
        chance = np.median(counts) if len(counts) > 2 else counts.min()
        peaks = np.tile((low + high) / 2, (2, 1))
        for band in np.flatnonzero(counts >= _LEAST_REPEATS + chance + 4 * np.sqrt(chance)):
            heights = spectra[outside[:, band], band]
            if len(np.unique(heights)) >= _LEAST_REPEATS:
                peaks[:, band] = np.quantile(heights, [0.25, 0.75], method="nearest")
        return fences.including(peaks)

    def including(self, spectra: np.ndarray) -> Self:
        """These fences, moved out where ``spectra`` that are known to be real pass them."""
        centre, width = (self.low + self.high) / 2, self.high - self.low
        heights = spectra - centre
        real = self.outside(spectra) & (np.abs(heights) < _TALLEST * width)
        limits = centre + _HEADROOM * np.where(real, heights, 0)
        low, high = np.minimum(self.low, limits.min(0)), np.maximum(self.high, limits.max(0))
        return type(self)(low.astype(np.float32), high.astype(np.float32), self.lines | real.any(0))

    def outside(self, spectra: np.ndarray) -> np.ndarray:
        """Which values of ``[pixels, bands]`` lie beyond the fences."""
        return (spectra < self.low) | (spectra > self.high)

    def repair(self, spectra: np.ndarray) -> None:
        """In place, give a lone wild value the mean of the bands beside it, and clip all others."""
        wild = self.outside(spectra)
        if not wild.any():
            return
        pixels = np.flatnonzero(wild.any(1))
        wild, clipped = wild[pixels], spectra[pixels].clip(self.low, self.high)
        if spectra.shape[1] >= _NARROW_BANDS:
            values, flags = (np.pad(one, [(0, 0), (1, 1)], "reflect") for one in (clipped, wild))
            lone = wild & ~flags[:, :-2] & ~flags[:, 2:] & ~self.lines
            clipped = np.where(lone, (values[:, :-2] + values[:, 2:]) / 2, clipped)
        spectra[pixels] = clipped


def usual_range(spectra: np.ndarray) -> np.ndarray:
    """``[2, bands]``: the values between which all but a few percent of each band lie."""
    some = spectra[:: len(spectra) // 2048 + 1]
    return np.quantile(some, [_TAIL, 1 - _TAIL], axis=0, method="nearest").astype(float)
