"""Compare a scene with the training scenes: correct its gain and offset, or refuse it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar

from pyg_hsi.data.scene import Scene, sample_spectra
from pyg_hsi.errors import InputError
from pyg_hsi.transforms.whitening import PartialWhitening, squared_distances

logger = logging.getLogger(__name__)

type Adapt = Literal["auto", "on", "off"]

_KEPT_PIXELS = 1024
_COMPARED_SCENES = 16
_MOMENT_PIXELS = 8192
_ODD_SHARE = 0.2  # of the pixels: clouds and their shadows fill that much
_BANDWIDTH_QUANTILE = 0.03  # of the distances between training pixels
# A correction must shrink the divergence this many times. For a crop, or a tile with another mix
# of classes, it seldom reaches 2.
_EVIDENCE = 5.0
_LEAST_VARIATIONS = 2.0
_SAMPLING_ERROR = 6.0  # of a divergence, times the number of pixels compared
_MOST_GAIN_RATIO = 5.0  # between bands. Seasons and haze stay below; the sun's spectrum does not
_SAME_MIX = 1.0  # moments of bands match only between scenes that end up this near
_FAR = 8.0  # in distances between a training pixel and its nearest other


class Correction(NamedTuple):
    """For each band, the ``gain`` and ``offset`` that bring a scene to the training scenes."""

    gain: np.ndarray
    offset: np.ndarray

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        return spectra * self.gain + self.offset

    @property
    def gain_range(self) -> np.ndarray:
        """The lowest and highest gain, but for a few bands."""
        return np.quantile(self.gain, [0.05, 0.95])

    @property
    def complexity(self) -> int:
        """0 for one gain, 1 for a gain for each band, and 2 with offsets."""
        return int(np.ptp(self.gain) > 0) + int(self.offset.any())


class _Trial(NamedTuple):
    correction: Correction
    divergence: float

    @property
    def is_plausible(self) -> bool:
        """Whether another date or lamp could be the cause."""
        low, high = self.correction.gain_range
        same_mix = self.divergence < _SAME_MIX or not self.correction.complexity
        return bool(same_mix and high <= _MOST_GAIN_RATIO * low)


class Moments(NamedTuple):
    """Each band's mean and standard deviation."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, spectra: np.ndarray, odd_share: float = _ODD_SHARE) -> Moments:
        """The moments of all but the oddest ``spectra``, whatever each band's gain and offset."""
        low, middle, high = np.quantile(_some(spectra, _KEPT_PIXELS), [0.2, 0.5, 0.8], axis=0)
        oddness = np.abs(spectra - middle.astype(np.float32)) @ _ratio(
            high - low, (high - low) ** 2
        )
        usual = spectra[oddness <= np.quantile(oddness, 1 - odd_share, method="higher")]
        return cls(usual.mean(0, dtype=float), usual.std(0, dtype=float))


@dataclass(frozen=True, eq=False)
class Reference:
    """A sample of the training scenes, labelled or not, with which other scenes are compared.

    Two samples are compared by the Cauchy-Schwarz divergence of their kernel density estimates.
    It is 0 for one distribution, about 1 for another mix of the same materials, and grows with
    the square of the distance once the samples stop overlapping.
    """

    spectra: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    variation: float = 0.0
    """How far one of the training scenes may diverge from them all."""

    @classmethod
    def fit(cls, scenes: Sequence[Scene]) -> Self:
        """Keep some spectra of the training ``scenes``, and the moments of their bands."""
        spectra = sample_spectra(scenes, _MOMENT_PIXELS)
        pooled = cls(_some(spectra, _KEPT_PIXELS), *Moments.of(spectra))
        if len(scenes) == 1:
            return pooled
        some = scenes[:: -(-len(scenes) // _COMPARED_SCENES)]
        each = [pooled._divergence(_some(scene.sample(), 128)) for scene in some]
        return replace(pooled, variation=max(each))

    def adapt(self, scene: Scene, adapt: Adapt, refuse: bool) -> Scene:
        """A view of ``scene``, which has the training bands, corrected as ``adapt`` asks.

        With ``refuse``, a scene that stays unlike the training scenes is an ``InputError``.
        """
        if not scene.valid.any() or (adapt == "off" and not refuse):
            return scene
        spectra = _some(scene.sample(), int(np.clip(scene.valid.sum() // 8, 128, 512)))
        before, error = self._divergence(spectra), _SAMPLING_ERROR / len(spectra)
        if adapt != "on" and before < _EVIDENCE * error:
            return scene

        def explains(after: float) -> bool:
            return before > _EVIDENCE * (after + error)

        trials = self._trials(Moments.of(sample_spectra([scene], _MOMENT_PIXELS)), spectra, before)
        trials.sort(key=lambda trial: trial.divergence + error * trial.correction.complexity)
        reverse = self._divergence(spectra[:, ::-1])
        if refuse and explains(reverse) and reverse < trials[0].divergence:
            raise _unlike(scene, "but would be like them with its bands in reverse order")
        if adapt == "on":
            return _corrected(scene, trials[0].correction)
        if before < _LEAST_VARIATIONS * self.variation:
            return scene
        fitting = [trial for trial in trials if explains(trial.divergence)]
        if self._is_among(spectra):  # where another mix of classes explains all but an exact match
            fitting = [trial for trial in fitting if trial.divergence < 2 * error]
        if plausible := [trial.correction for trial in fitting if trial.is_plausible]:
            return _corrected(scene, plausible[0]) if adapt == "auto" else scene
        if refuse and fitting and fitting[0].divergence < _SAME_MIX:
            low, high = fitting[0].correction.gain_range
            cause = f"as radiance is unlike reflectance: its bands need gains from {low:.2g} to "
            raise _unlike(scene, f"{cause}{high:.2g}, which --adapt on (adapt='on') applies")
        if refuse and self._is_far(spectra):
            raise _unlike(scene, "and no gain or offset brings it near. Check its sensor and bands")
        return scene

    def _trials(self, scene: Moments, spectra: np.ndarray, before: float) -> list[_Trial]:
        """One gain, a gain for each band, and a gain and offset for each band."""
        zeros, gains = np.zeros_like(self.mean), _ratio(self.spread, scene.spread)
        gain = float(_ratio(self.mean.sum(keepdims=True), scene.mean.sum(keepdims=True))[0])
        if before > 3 * _SAME_MIX:  # the ratio of the means may owe much to the mix of classes
            gain *= minimize_scalar(
                lambda factor: self._divergence(spectra * np.float32(gain * factor)),
                bounds=(0.7, 1.4),
                options={"xatol": 3e-3},
            ).x
        corrections = (
            Correction(zeros + gain, zeros),
            Correction(_ratio(self.mean, scene.mean), zeros),
            Correction(gains, self.mean - gains * scene.mean),
        )
        return [_Trial(one, self._divergence(one(spectra))) for one in corrections]

    @cached_property
    def _whiten(self) -> PartialWhitening:
        return PartialWhitening.fit(self.spectra, *Moments.of(self.spectra, odd_share=0.02))

    @cached_property
    def _points(self) -> np.ndarray:
        return self._whiten(self.spectra)

    @cached_property
    def _scales(self) -> tuple[float, float, float]:
        """The kernel's squared bandwidth, the log of its mean, and the square of far."""
        squares = _between(self._points)
        apart = np.where(squares > 1e-4, squares, np.inf)  # repeated spectra give no scale
        finite = apart[::4][np.isfinite(apart[::4])]
        if not len(finite):
            return 1.0, 0.0, 1.0
        bandwidth = float(np.quantile(finite, _BANDWIDTH_QUANTILE))
        far = max(_FAR**2 * np.median(apart.min(1)), np.median(finite))
        return bandwidth, _log_mean_kernel(squares, bandwidth), float(far)

    def _divergence(self, spectra: np.ndarray) -> float:
        points, (bandwidth, own, _) = self._whiten(spectra), self._scales
        across = _log_mean_kernel(squared_distances(points, self._points), bandwidth)
        return max(0, own + _log_mean_kernel(_between(points), bandwidth) - 2 * across)

    def _is_among(self, spectra: np.ndarray) -> bool:
        """Whether most pixels are nearer to a training pixel than its own third neighbour is."""
        squares = squared_distances(self._whiten(spectra), self._points)
        reach = np.sort(_between(self._points), axis=1)[:, :3].max(1)
        return bool(np.mean(squares.min(1) < reach[squares.argmin(1)]) > 0.5)

    def _is_far(self, spectra: np.ndarray) -> bool:
        """Whether nine pixels in ten are far from all training pixels."""
        nearest = squared_distances(self._whiten(spectra), self._points).min(1)
        return bool(np.quantile(nearest, 0.1) > self._scales[2])


def _corrected(scene: Scene, correction: Correction) -> Scene:
    (gain, offset), (low, high) = correction, correction.gain_range
    how = f"gains of {low:.3g} to {high:.3g}" if correction.complexity else f"a gain of {low:.3g}"
    how += " and an offset for each band" if offset.any() else ""
    logger.warning("Adapted %s to the training scenes by %s (see --adapt).", scene.name, how)
    bands = scene.good_bands
    return scene.view(bands, scene.scale[bands] * gain, scene.offset[bands] * gain + offset)


def _ratio(wanted: np.ndarray, found: np.ndarray) -> np.ndarray:
    return np.divide(wanted, found, out=np.ones_like(found), where=wanted * found > 0)


def _unlike(scene: Scene, cause: str) -> InputError:
    return InputError(
        f"{scene.name} is unlike the model's training scenes, {cause}. To map it as it is, pass "
        "--no-check-units (check_units=False)."
    )


def _some(spectra: np.ndarray, count: int) -> np.ndarray:
    return spectra[np.random.default_rng(0).permutation(len(spectra))[:count]]


def _between(points: np.ndarray) -> np.ndarray:
    """The squared distances from each point to every other, or to itself if it is alone."""
    squares = squared_distances(points, points)
    np.fill_diagonal(squares, np.inf if len(points) > 1 else 0)
    return squares


def _log_mean_kernel(squares: np.ndarray, bandwidth: float) -> float:
    least = squares.min()
    kernel = np.exp((least - squares) / np.float32(bandwidth))
    return float(np.log(kernel.mean()) - least / bandwidth)
