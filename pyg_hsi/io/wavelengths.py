"""Bands as files' descriptions and users name them."""

import re
from collections.abc import Iterable

import numpy as np

from pyg_hsi.data.spectral_axis import SpectralAxis, parse_unit, spectral_axis
from pyg_hsi.errors import InputError

_NUMBER = r"(\d+\.?\d*)"
_UNIT = r"(cm-1|1/cm|[^\W\d_]*)"
_RANGE = re.compile(rf"{_NUMBER} ?{_UNIT}(?: ?[-\u2013] ?{_NUMBER} ?{_UNIT})?")
_MEASURE = re.compile(rf"{_NUMBER}[ _]?(cm\^?-1|k?ev|[nuµμ]m|nano|micro)(?![a-df-kn-z])", re.I)


def centres_in_names(names: Iterable[str | None]) -> SpectralAxis | None:
    """Band centres, if every name holds a number with a unit, or is a number such as ``Band_505``.

    Example:
        >>> centres_in_names(["band 1 (0.45 Micrometers)", "B2_550nm"]).centres.tolist()
        [450.0, 550.0]
    """
    names = [(name or "")[:200].strip() for name in names]
    measures = [match for name in names if (match := _MEASURE.search(name))]
    if names and len(measures) == len(names):
        units = [unit for match in measures if (unit := parse_unit(match[2]))]
        centres = [float(match[1]) * factor for match, (_, factor) in zip(measures, units)]
        return (
            spectral_axis(centres, units[0][0]) if len({unit for unit, _ in units}) == 1 else None
        )
    bare = [re.fullmatch(rf"(?i)(band|b|wl|x)?[ _]?{_NUMBER}", name) for name in names]
    centres = [float(match[2]) for match in bare if match]
    # Bands 201, 202 and 203 of a larger cube are numbered, not measured.
    is_numbering = any(match and match[1] for match in bare) and 1 in np.diff(centres)
    return spectral_axis(centres) if all(bare) and not is_numbering else None


def parse_bands(spec: str | Iterable[int], count: int, axis: SpectralAxis | None) -> list[int]:
    """Indices, from 0, of the bands that a user names by number, from 1, or by wavelength.

    Example:
        >>> parse_bands("1-2, 590-720nm", 5, SpectralAxis(np.array([400, 500, 550, 600, 700])))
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
            known = parse_unit(units.pop())
            if known is None or units or not match[3]:
                raise _unreadable(part)
            unit, factor = known
            if (centres := axis.to(unit) if axis else None) is None:
                raise InputError(
                    f"Cannot drop {part}: the scene has no wavelengths. Give band numbers."
                )
            chosen |= (centres >= round(low * factor, 9)) & (centres <= round(high * factor, 9))
        elif low.is_integer() and high.is_integer() and low >= 1 and high <= count:
            chosen[int(low) - 1 : int(high)] = True
        else:
            raise InputError(
                f"Cannot drop bands {part}: they are numbered 1 to {count}. "
                "For wavelengths add the unit, as in 1350-1450nm."
            )
    return np.flatnonzero(chosen).tolist()


def _unreadable(part: str) -> InputError:
    return InputError(
        f"Cannot read {part!r} as bands. Give numbers from 1, as in 1-3,104-108, or ranges of "
        "wavelength, as in 1350-1450nm."
    )
