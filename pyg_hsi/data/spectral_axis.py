"""The centres of a cube's bands: wavelengths, wavenumbers or energies."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

type SpectralUnit = Literal["nm", "cm-1", "eV"]

# Each unit times a wavelength in nm is a constant.
_TIMES_NM = {"cm-1": 1e7, "eV": 1239.841984}
_UNITS: dict[str, tuple[SpectralUnit, float]] = {
    r"nm|nano.*": ("nm", 1.0),
    r"[uμ]m|micro.*": ("nm", 1e3),
    r"mm|milli.*": ("nm", 1e6),
    r".*(wave ?numbers?|cm[ ^{*]*[-\u2212⁻][1¹]|1 ?/ ?cm).*": ("cm-1", 1.0),
    r"cm|centi.*": ("nm", 1e7),
    r"m|met(er|re)s?": ("nm", 1e9),
    r"angstroms?|å": ("nm", 0.1),
    r"ev|electron ?volts?": ("eV", 1.0),
    r"kev": ("eV", 1e3),
}
# What files call their lists of band centres, and the unit that the name implies.
_LIST_NAMES = {
    r"wave_?n(umber|um|o)s?|wns?|(raman_?)?shifts?": "cm-1",
    r"energy|energies": "eV",
    r"wave_?lengths?|wavelen|waves?|wls?|wvls?|wv|wav|lambdas?|bands?|band_?cent(er|re)s?": "",
}


@dataclass(frozen=True, eq=False)
class SpectralAxis:
    """Band centres, in any order, and their unit."""

    centres: np.ndarray
    unit: SpectralUnit = "nm"

    def __len__(self) -> int:
        return len(self.centres)

    def to(self, unit: SpectralUnit) -> np.ndarray | None:
        """The centres in another unit, or None if some have no value in it.

        Example:
            >>> SpectralAxis(np.array([4000, 1000]), "cm-1").to("nm").tolist()
            [2500.0, 10000.0]
        """
        if unit == self.unit:
            return self.centres
        if self.centres.min() <= 0:
            return None
        nm = self.centres if self.unit == "nm" else _TIMES_NM[self.unit] / self.centres
        return nm if unit == "nm" else _TIMES_NM[unit] / nm


def parse_unit(text: str) -> tuple[SpectralUnit, float] | None:
    """The unit that we keep such centres in and the factor to it, or None for any other word."""
    text = text.strip().casefold()
    return next((unit for name, unit in _UNITS.items() if re.fullmatch(name, text)), None)


def unit_of_list(name: str) -> str | None:
    """The unit, perhaps empty, that an array's name implies. None if it lists no band centres."""
    for names, implied in _LIST_NAMES.items():
        pattern = rf"(?!good_|bad_)(.*_)?({names})(_3d|_?(?P<unit>[nu]m|k?ev|cm-?1))?"
        if match := re.fullmatch(pattern, name.lower()):
            return match["unit"] if parse_unit(match["unit"] or "") else implied
    return None


def spectral_axis(values: ArrayLike, unit: str = "") -> SpectralAxis | None:
    """A file's band centres, or None where the values are only band numbers or placeholders.

    Example:
        >>> spectral_axis([0.45, 2.2]).centres.tolist(), spectral_axis([1, 2, 3])
        ([450.0, 2200.0], None)
    """
    centres = np.ravel(values)
    if centres.dtype.kind not in "iuf":
        return None
    # By way of its digits, a float32 of 1.4 becomes 1.4 and not 1.39999998.
    centres = (centres.astype(str) if centres.dtype == np.float32 else centres).astype(float)
    if not len(centres) or not np.isfinite(centres).all() or centres.max() <= 0:
        return None
    if len(centres) > 1 and np.ptp(centres) == 0:
        return None
    known = parse_unit(unit)
    is_numbering = centres.min() < 200 and (centres == centres.round()).all()
    if known is None and (is_numbering or unit.strip().lower() in ("index", "ghz", "mhz")):
        return None
    kept, factor = known or ("nm", 1.0)
    # No imager works below 30 nm, so such values are micrometres whatever the file calls them.
    if kept == "nm" and factor == 1 and centres.max() < 30:
        factor = 1e3
    return SpectralAxis((centres * factor).round(9), kept)
