"""Wavelengths in files' units, and bands as users name them."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from pyg_hsi.errors import InputError

_NANOMETRES = {
    r"nm|nano.*": 1.0,
    r"[uμ]m|micro.*": 1e3,
    r"mm|milli.*": 1e6,
    r"cm|centi.*": 1e7,
    r"m|met(er|re)s?": 1e9,
    r"angstroms?": 0.1,
}
_RANGE = re.compile(r"(\d+\.?\d*) ?([^\W\d]*)(?: ?[-\u2013] ?(\d+\.?\d*) ?([^\W\d]*))?")


def unit_in_nm(unit: str) -> float | None:
    """How many nanometres a unit of length is, or None for any other word."""
    unit = unit.strip().casefold()
    return next((nm for name, nm in _NANOMETRES.items() if re.fullmatch(name, unit)), None)


def to_nanometres(values: ArrayLike, unit: str = "") -> np.ndarray | None:
    """Band centres in nm, or None where the values are only band numbers or placeholders.

    Example:
        >>> to_nanometres([0.45, 2.2]).tolist(), to_nanometres([1, 2, 3])
        ([450.0, 2200.0], None)
    """
    centres = np.ravel(values)
    # By way of its digits, a float32 of 1.4 becomes 1.4 and not 1.39999998.
    centres = (centres.astype(str) if centres.dtype == np.float32 else centres).astype(float)
    factor = unit_in_nm(unit)
    if not len(centres) or not np.isfinite(centres).all() or centres.max() <= 0:
        return None
    if len(centres) > 1 and np.ptp(centres) == 0:
        return None
    if re.search(r"wavenumber|cm\^?-1|1/cm", unit.lower()):
        return 1e7 / centres if centres.min() > 0 else None
    if factor is None:
        numbered = centres.min() < 200 and (centres == centres.round()).all()
        if numbered or unit.strip().lower() in ("index", "ghz", "mhz"):
            return None
        factor = 1.0
    # No imager works below 30 nm, so such values are micrometres whatever the file calls them.
    if factor == 1 and centres.max() < 30:
        factor = 1e3
    return (centres * factor).round(9)


def wavelengths_in_names(names: Iterable[str | None]) -> np.ndarray | None:
    """Band centres in nm, if every name is a number or holds one with a unit.

    Example:
        >>> wavelengths_in_names(["band 1 (0.45 Micrometers)", "B2_550nm"]).tolist()
        [450.0, 550.0]
    """
    centres, unit = [], ""
    for name in (name or "" for name in names):
        measures = re.findall(r"(\d+\.?\d*) ?([a-zµμ]+)", name[:200], re.IGNORECASE)
        lengths = [float(n) * nm for n, word in measures if (nm := unit_in_nm(word)) in (1, 1e3)]
        if lengths:
            centres.append(lengths[0])
            unit = "nm"
        elif re.fullmatch(r"\d+\.?\d*", name.strip()):
            centres.append(float(name))
        else:
            return None
    return to_nanometres(centres, unit)


def parse_bands(spec: str | Iterable[int], count: int, wavelengths: np.ndarray | None) -> list[int]:
    """Indices, from 0, of the bands that a user names by number, from 1, or by wavelength.

    Example:
        >>> parse_bands("1-2, 590-720nm", 5, np.array([400, 500, 550, 600, 700]))
        [0, 1, 3, 4]
    """
    parts = re.split("[,;]", spec) if isinstance(spec, str) else map(str, spec)
    chosen = np.zeros(count, bool)
    for part in filter(None, map(str.strip, parts)):
        match = _RANGE.fullmatch(part)
        if not match:
            raise _unreadable(part)
        low, high = sorted([float(match[1]), float(match[3] or match[1])])
        if units := {match[2], match[4]} - {"", None}:
            factor = unit_in_nm(units.pop())
            if factor is None or units or not match[3]:
                raise _unreadable(part)
            chosen |= _between(part, round(low * factor, 9), round(high * factor, 9), wavelengths)
        elif low.is_integer() and high.is_integer() and low >= 1 and high <= count:
            chosen[int(low) - 1 : int(high)] = True
        else:
            raise InputError(
                f"Cannot drop bands {part}: they are numbered 1 to {count}. "
                "For wavelengths add the unit, as in 1350-1450nm."
            )
    return np.flatnonzero(chosen).tolist()


def _between(part: str, low: float, high: float, wavelengths: np.ndarray | None) -> np.ndarray:
    if wavelengths is None:
        raise InputError(f"Cannot drop {part}: the scene has no wavelengths. Give band numbers.")
    return (wavelengths >= low) & (wavelengths <= high)


def _unreadable(part: str) -> InputError:
    return InputError(
        f"Cannot read {part!r} as bands. Give numbers from 1, as in 1-3,104-108, or ranges of "
        "wavelength, as in 1350-1450nm."
    )
