"""Find a cube's unusable bands and pixels, one window at a time."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pyg_hsi.data.windows import Window

_LARGEST = float(np.finfo(np.float32).max)


class Survey(NamedTuple):
    """The valid pixels, and the dropped bands' indices under the reason for dropping them."""

    valid: np.ndarray
    good_bands: np.ndarray
    dropped: dict[str, np.ndarray]


def survey(
    read: Callable[[Window], np.ndarray],
    windows: Callable[[], Iterable[Window]],
    bands: np.ndarray,
    nodata: float | None,
    mask: np.ndarray,
) -> Survey:
    """Drop those of ``bands`` that are missing or constant, then mask pixels that lack the rest."""
    dropped: dict[str, np.ndarray] = {}
    while True:
        tally = _Tally(mask, bands, nodata)
        for window in windows():
            tally.add(window, read(window))
        reasons = tally.bad_bands()
        bad = np.any(list(reasons.values()), axis=0)
        for reason, found in reasons.items():
            if found.any():
                dropped[reason] = np.union1d(dropped.get(reason, bands[:0]), bands[found])
        bands = bands[~bad]
        # A band that is absent everywhere, or zero everywhere, shifts every pixel's tally
        # alike. Any other dropped band may have decided a pixel's fate, so look again.
        absent = tally.present == 0
        if not (bad & ~absent & ~(reasons["zero"] & (tally.present == tally.occupied.sum()))).any():
            return Survey(tally.occupied & (tally.gaps == absent.sum()), bands, dropped)


class _Tally:
    """Counts of missing values by band and by pixel, and each band's range."""

    def __init__(self, mask: np.ndarray, bands: np.ndarray, nodata: float | None) -> None:
        self.bands = bands
        self.occupied = mask.copy()
        self.gaps = np.zeros(mask.shape, np.uint16)
        self.present = np.zeros(len(bands), np.int64)
        self.low = np.full(len(bands), np.inf)
        self.high = np.full(len(bands), -np.inf)
        # Dark bands of good pixels reach 0, so 0 marks nodata only when it fills the spectrum.
        self.nodata = nodata or None

    def add(self, window: Window, stored: np.ndarray) -> None:
        values = take_bands(stored, self.bands)
        if self._is_plain(values) and self._all_vary(values, self.occupied[window]):
            self.present += self.occupied[window].sum()
            return
        low, high = values.min(-1), values.max(-1)
        missing = self._missing(values, low, high)
        if missing is not None:
            values = np.where(missing, np.float32("nan"), values)
            low, high = np.fmin.reduce(values, -1), np.fmax.reduce(values, -1)
        fill = _is_fill(low, high, len(self.bands))
        if self.nodata is not None:
            # Zeros beside bands marked as nodata were measured: dark water, clipped at 0.
            zero = fill & (low == 0)
            fill[zero] = ~(stored[zero] == self.nodata).any(-1)
        occupied = self.occupied[window]
        occupied &= ~np.isnan(low) & ~fill
        if not occupied.any():
            return
        self.present += occupied.sum()
        if missing is not None:
            self.gaps[window] = missing.sum(-1, dtype=np.uint16)
            self.present -= missing[occupied].sum(0, dtype=np.int32)
        if not self._all_vary(values, occupied):
            unsettled = np.flatnonzero(~(self.low < self.high))
            self._widen(unsettled, values[..., unsettled][occupied])

    def _all_vary(self, values: np.ndarray, occupied: np.ndarray) -> bool:
        """Look at a few pixels, which nearly always shows that every band varies."""
        if not (self.low < self.high).all() and occupied.any():
            some = np.flatnonzero(occupied)[:: occupied.size // 64 + 1]
            self._widen(slice(None), values[np.divmod(some, occupied.shape[1])])
        return bool((self.low < self.high).all())

    def _is_plain(self, values: np.ndarray) -> bool:
        """Whether two quick passes show that no value is missing and no pixel is fill."""
        low, high = float(values.min()), float(values.max())
        if not -_LARGEST < low <= high < _LARGEST:
            return False
        if self.nodata is not None and low - 1e-6 * abs(low) <= self.nodata <= high + 1e-6 * abs(
            high
        ):
            return False
        middle = values[..., values.shape[-1] // 2]
        unsure = values[_is_fill(middle, middle, values.shape[-1])]
        return bool((unsure != unsure[:, :1]).any(1).all())

    def _widen(self, bands: np.ndarray | slice, spectra: np.ndarray) -> None:
        self.low[bands] = np.fmin(self.low[bands], np.fmin.reduce(spectra))
        self.high[bands] = np.fmax(self.high[bands], np.fmax.reduce(spectra))

    def _missing(self, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray | None:
        """Which values are missing, or None where the pixels' ranges show that none can be."""
        missing = None
        nodata = self.nodata
        if values.dtype.kind == "f":
            limit = np.float32(_LARGEST)
            if not ((low > -limit) & (high < limit)).all():
                missing = ~(np.abs(values) < limit)
            if nodata is not None and abs(nodata) < _LARGEST:
                nodata = values.dtype.type(nodata)
            else:
                nodata = None
        elif nodata is not None:
            nodata = int(nodata) if float(nodata).is_integer() else None
        if nodata is not None and not ((low > nodata) | (high < nodata)).all():
            missing = values == nodata if missing is None else missing | (values == nodata)
        return missing

    def bad_bands(self) -> dict[str, np.ndarray]:
        varying = self.low < self.high
        usual = np.median(self.present[varying]) if varying.any() else self.present.max()
        missing = self.present < usual / 2
        # In a single pixel or a flat scene no band varies, and none is to blame.
        constant = (self.low == self.high) & ~missing & varying.any()
        zero = constant & (self.low == 0)
        return {"nodata": missing, "zero": zero, "constant": constant & ~zero}


def _is_fill(low: np.ndarray, high: np.ndarray, bands: int) -> np.ndarray:
    """Pixels that repeat a customary fill value in every band, declared or not."""
    fill = (low == 0) | (low <= -999)
    if bands > 4:  # in a photograph, the largest integer is simply white
        fill |= low >= 32767
    return fill & (low == high)


def take_bands(values: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """``values[..., bands]``, as a view where the bands are consecutive."""
    if (np.diff(bands) == 1).all():
        return values[..., bands[0] : bands[-1] + 1]
    # Each is several times faster than the other on its own layout.
    by_pixel = values.strides[-1] == values.itemsize
    return values.take(bands, axis=-1) if by_pixel else values[..., bands]
