"""Present any scene to a model in the bands and units that it was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene, sample_spectra
from pyg_hsi.data.spectral_axis import SpectralUnit
from pyg_hsi.errors import InputError
from pyg_hsi.transforms.outliers import Fences, usual_range
from pyg_hsi.transforms.sampling import SAMPLE_PIXELS, sample_classes

_CLASS_PIXELS = 101
_MAX_SHIFT = 10.0  # nm, cm-1 or eV
# A tile of open water is some ten times darker than land; units differ by 40 times or more.
_DARKER, _BRIGHTER = 25.0, 15.0


@dataclass(frozen=True, eq=False)
class BandProfile:
    """The bands that a model reads, and the values that it expects in them."""

    count: int
    """How many bands the training scene had, dropped ones included."""
    bands: np.ndarray
    wavelengths: np.ndarray | None
    """The centres of all the training scene's bands, in ``unit``."""
    scale: np.ndarray
    offset: np.ndarray
    level: float
    """A typical bright value, by which other units are noticed."""
    fences: Fences
    """Beyond which a value is wild."""
    unit: SpectralUnit = "nm"

    @classmethod
    def fit(cls, scenes: Sequence[Scene], labels: Sequence[Labels] = ()) -> Self:
        """Keep the bands that are good in every scene, in the first scene's order and units.

        What is usual in a class of ``labels`` is never taken for wild, however rare the class.
        """
        for scene in scenes:
            if not scene.valid.any():
                raise InputError(f"{scene.name} has no valid pixels. Check its nodata and mask.")
        first = scenes[0]
        profile = cls._of(first, first.good_bands, first.sample())
        shared = np.all([np.isin(profile._locate(s), _usable(s)) for s in scenes], axis=0)
        if not shared.any():
            raise InputError("The scenes have no good band in common.")
        profile = cls._of(first, first.good_bands[shared], first.sample()[:, shared])
        views = [profile.align(scene) for scene in scenes]
        profile = cls._of(first, profile.bands, sample_spectra(views, SAMPLE_PIXELS))
        if labels:
            spectra, targets = sample_classes(views, labels, _CLASS_PIXELS)
            medians = [
                np.quantile(spectra[targets == target], 0.5, axis=0, method="lower")
                for target in np.unique(targets)
            ]
            profile = replace(profile, fences=profile.fences.including(np.array(medians)))
        return profile

    @classmethod
    def _of(cls, scene: Scene, bands: np.ndarray, sample: np.ndarray) -> Self:
        level = _level(sample)
        fences = Fences.around(sample, max(4 * np.diff(usual_range(sample), axis=0).max(), level))
        scale, offset = scene.scale[bands], scene.offset[bands]
        unit = scene.spectral_unit or "nm"
        return cls(scene.bands, bands, scene.band_centres, scale, offset, level, fences, unit)

    def match(self, scene: Scene, check_units: bool = True) -> Scene:
        """A view of ``scene`` that reads as the training scenes did, its wild values repaired."""
        return self.repaired(self.align(scene, check_units))

    def repaired(self, view: Scene) -> Scene:
        """An aligned ``view`` with its wild values repaired, unless it is in other units."""
        if view.valid.any() and not self._fits(_level(view.sample())):
            return view
        bands = view.good_bands
        return view.view(bands, view.scale[bands], view.offset[bands], repair=self.fences.repair)

    def align(self, scene: Scene, check_units: bool = True) -> Scene:
        """A view of ``scene`` in the model's bands and units."""
        bands = self._locate(scene)
        declared = scene.view(bands, scene.scale[bands], scene.offset[bands])
        if not scene.valid.any():
            return declared
        lost = ~np.isin(bands, _usable(scene))
        if lost.any():
            numbers = ", ".join(map(str, bands[lost][:10] + 1))
            raise InputError(
                f"The model needs {lost.sum()} bands that are bad or empty in {scene.name} "
                f"(counted from 1: {numbers}). Train it again with those bands dropped."
            )
        level = _level(scene.sample()[:, np.isin(scene.good_bands, bands)])
        if self._fits(level):
            return declared
        # One product, with its scale declared in only one of the two files.
        as_trained = scene.view(bands, self.scale, self.offset)
        if self._fits(_level(as_trained.sample())):
            return as_trained
        if check_units:
            raise InputError(
                f"{scene.name} holds values up to about {level:.4g}, but the model's reach about "
                f"{self.level:.4g}, so the units seem to differ. Convert the scene or declare its "
                "scale; to predict it as it is, pass --no-check-units (check_units=False)."
            )
        return declared

    def _fits(self, level: float) -> bool:
        return self.level / _DARKER <= level <= self.level * _BRIGHTER

    def _locate(self, scene: Scene) -> np.ndarray:
        """The scene's band for each of the model's."""
        axis, unit = scene.spectral_axis, self.unit
        if self.wavelengths is None or axis is None:
            if scene.bands != self.count:
                raise InputError(
                    f"{scene.name} has {scene.bands} bands but the model's scene has {self.count}, "
                    "and without wavelengths in both they cannot be matched."
                )
            return self.bands
        centres = axis.to(unit)
        if centres is None:  # Raman shifts, say, which pass through 0
            centres = np.full(scene.bands, np.inf)
        if np.array_equal(self.wavelengths, centres):
            return self.bands
        wanted = self.wavelengths[self.bands]
        shift = np.abs(wanted[:, None] - centres)
        spacing = np.diff(np.unique(self.wavelengths))
        allowed = min(0.6 * np.median(spacing), _MAX_SHIFT) if len(spacing) else _MAX_SHIFT
        uncovered = shift.min(1) > allowed
        if uncovered.any():
            raise InputError(
                f"The model reads {_extent(wanted, unit)}, but {scene.name} has "
                f"{_extent(axis.centres, axis.unit)} and none within {allowed:.3g} {unit} of "
                f"{wanted[uncovered][0]:g} {unit} ({uncovered.sum()} such bands). "
                "Train again on the bands that both cover."
            )
        return shift.argmin(1)


def _usable(scene: Scene) -> np.ndarray:
    """Bands that hold data. A constant band says nothing about its own scene, yet can be read."""
    return np.union1d(scene.good_bands, scene.dropped_bands.get("constant", []))


def _level(sample: np.ndarray) -> float:
    return float(np.quantile(np.abs(sample).max(1), 0.9, method="nearest"))


def _extent(centres: np.ndarray, unit: str) -> str:
    return f"{len(centres)} bands from {centres.min():g} to {centres.max():g} {unit}"
