"""Find a cube's unusable bands and pixels, one window at a time."""

from collections import Counter
from functools import reduce
from typing import NamedTuple

import numpy as np

from pyg_hsi.data.cube import Cube, cube_windows, take_bands
from pyg_hsi.data.windows import Window
from pyg_hsi.progress import track

_LARGEST = np.finfo(np.float32).max
# Where reflectance is clipped, and detectors of 10 to 14 bits are full.
_SATURATION = {1, 100, 10_000, 1023, 4095, 16_383}


class Validity(NamedTuple):
    """The valid pixels, and the dropped bands' indices under the reason for dropping them."""

    valid: np.ndarray
    good_bands: np.ndarray
    dropped: dict[str, np.ndarray]


def find_validity(
    cube: Cube, bands: np.ndarray, nodata: float | None, mask: np.ndarray
) -> Validity:
    """Drop those of ``bands`` that are missing or constant, then mask pixels that lack the rest."""
    dropped: dict[str, np.ndarray] = {}
    windows = cube_windows(cube, Window.whole(cube.shape))
    fills: list[float] = []
    while True:
        stats = _BandStatistics(mask, bands, _as_stored(nodata, cube.dtype), fills)
        for window in track(windows, "Checking bands and pixels"):
            stats.add(window, cube[window])
        if found := stats.border_fills():
            fills += found
            continue
        reasons = stats.bad_bands()
        bad = np.any(list(reasons.values()), axis=0)
        for reason, is_bad in reasons.items():
            if is_bad.any():
                dropped[reason] = np.union1d(dropped.get(reason, bands[:0]), bands[is_bad])
        bands = bands[~bad]
        # A band that is absent everywhere shifts every pixel's count alike. Any other dropped
        # band may have decided a pixel's fate, so look again.
        absent = stats.present == 0
        if not (bad & ~absent).any():
            return Validity(stats.has_data & (stats.missing_counts == absent.sum()), bands, dropped)


class _BandStatistics:
    """Counts of missing values by band and by pixel, each band's range, and the flat pixels.

    A flat pixel has one value, its level, in every band: it is fill, or else saturated.
    """

    def __init__(
        self, mask: np.ndarray, bands: np.ndarray, nodata: float | None, fills: list[float]
    ) -> None:
        self.bands, self.nodata, self.fills = bands, nodata, fills
        self.has_data = mask.copy()
        self.missing_counts = np.zeros(mask.shape, np.uint16)
        self.present = np.zeros(len(bands), np.int64)
        self.low = np.full(len(bands), np.inf)
        self.high = np.full(len(bands), -np.inf)
        self.brightest = -np.inf  # of the pixels that are not flat
        self.side_shares: Counter[tuple[float, int]] = Counter()  # by level and side of the scene

    def add(self, window: Window, stored: np.ndarray) -> None:
        values, has_data = take_bands(stored, self.bands), self.has_data[window]
        if not has_data.any():
            return
        missing = self._missing(values)
        if missing is not None:
            counts = self.missing_counts[window] = missing.view(np.uint8).sum(-1, dtype=np.uint16)
            has_data &= counts < len(self.bands)
        self._mask_fill(window, stored, missing)
        self.present += np.count_nonzero(has_data)
        if missing is not None:
            self.present -= missing[has_data & (counts > 0)].view(np.uint8).sum(0, dtype=np.int32)
        # A few pixels nearly always show that a band varies. Only the other bands need them all.
        if not self.varying.all():
            some = np.flatnonzero(has_data)[:: has_data.size // 64 + 1]
            self._update_range(
                slice(None), _with_nan(values, missing, np.divmod(some, has_data.shape[1]))
            )
        if len(flat := np.flatnonzero(~self.varying & (self.present > 0))):
            self._update_range(flat, _with_nan(values, missing, (..., flat))[has_data])

    @property
    def varying(self) -> np.ndarray:
        return self.low < self.high

    def _missing(self, values: np.ndarray) -> np.ndarray | None:
        """Which values are missing, or None where their type or range shows that none can be."""
        nodata = self.nodata
        if nodata is None and values.dtype.kind != "f":
            return None
        low, high = values.min(), values.max()
        missing = None
        if not (low > -_LARGEST and high < _LARGEST):
            missing = ~((values > -_LARGEST) & (values < _LARGEST))
        if nodata is not None and not (low > nodata or high < nodata):
            missing = values == nodata if missing is None else missing | (values == nodata)
        return missing

    def _mask_fill(self, window: Window, stored: np.ndarray, missing: np.ndarray | None) -> None:
        """Clear the flat pixels that are surely fill, and count the others along the sides."""
        values, has_data = take_bands(stored, self.bands), self.has_data[window]
        count = len(self.bands)
        # Three bands show nearly every pixel not to be flat.
        some = [_with_nan(values, missing, (..., count * n // 4)) for n in (1, 2, 3)]
        highest = reduce(np.fmax, some)
        varies = highest > reduce(np.fmin, some)
        if (has_data & varies).any():
            self.brightest = max(self.brightest, float(highest[has_data & varies].max()))
        rows, columns = (has_data & ~varies).nonzero()
        spectra = _with_nan(values, missing, (rows, columns))
        levels = np.fmin.reduce(spectra, -1)
        is_flat = levels == np.fmax.reduce(spectra, -1)
        fill = is_flat & (_is_surely_fill(levels, count) | np.isin(levels, self.fills))
        if self.nodata is not None:
            # Zeros beside bands marked as nodata were measured: dark water, clipped at 0.
            zero = fill & (levels == 0)
            fill[zero] = ~(stored[rows[zero], columns[zero]] == self.nodata).any(-1)
        has_data[rows[fill], columns[fill]] = False
        height, width = self.has_data.shape
        rows, columns = rows + window.top, columns + window.left
        sides = rows == 0, rows == height - 1, columns == 0, columns == width - 1
        for side, (is_on, length) in enumerate(zip(sides, (width, width, height, height))):
            found = Counter(levels[is_flat & ~fill & is_on].tolist())
            self.side_shares.update({(level, side): n / length for level, n in found.items()})

    def border_fills(self) -> list[float]:
        """The levels that line a side of the scene, and that no measurement would give."""
        if self.brightest == -np.inf or len(self.bands) < 3:
            return []
        lining = {level for (level, _), share in self.side_shares.items() if share >= 0.25}
        high = {level for level in lining if level >= 32767 or level > self.brightest}
        # Far above all else, even a corner is enough.
        high |= {level for level, _ in self.side_shares if level >= max(32767, 2 * self.brightest)}
        # In a photograph, the largest integer is simply white.
        high = high - _SATURATION if len(self.bands) > 4 else set()
        return [*high, *(level for level in lining if level < 0)]

    def _update_range(self, bands: np.ndarray | slice, spectra: np.ndarray) -> None:
        if len(spectra):
            self.low[bands] = np.fmin(self.low[bands], np.fmin.reduce(spectra))
            self.high[bands] = np.fmax(self.high[bands], np.fmax.reduce(spectra))

    def bad_bands(self) -> dict[str, np.ndarray]:
        varying = self.varying
        usual = np.median(self.present[varying]) if varying.any() else self.present.max()
        missing = self.present < usual / 2
        # In a single pixel or a flat scene no band varies, and none is to blame.
        constant = (self.low == self.high) & ~missing & varying.any()
        zero = constant & (self.low == 0)
        return {"nodata": missing, "zero": zero, "constant": constant & ~zero}


def _with_nan(values: np.ndarray, missing: np.ndarray | None, index: tuple) -> np.ndarray:
    """``values[index]``, with NaN for those that are missing."""
    if missing is None:
        return values[index]
    return np.where(missing[index], np.float32("nan"), values[index])


def _is_surely_fill(levels: np.ndarray, bands: int) -> np.ndarray:
    levels = levels.astype(float)
    # In a few bands, dark water may be flat by chance.
    return (levels == 0) | (levels >= 1e9) | (levels < 0 if bands > 4 else levels <= -999)


def _as_stored(nodata: float | None, dtype: np.dtype) -> float | None:
    """``nodata`` as values of that type would hold it, or None if it can mark none of them."""
    if nodata is None or np.isnan(nodata):
        return None
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return dtype.type(nodata)
    return int(nodata) if float(nodata).is_integer() else None
