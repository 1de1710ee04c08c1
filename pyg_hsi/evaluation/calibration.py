"""How well a model's confidence foretells whether it is right."""

import numpy as np

_BINS = 15


class Calibration:
    """Collects confidences window by window.

    Example:
        >>> calibration = Calibration()
        >>> calibration.add(np.array([0.75, 0.75, 1.0, 1.0]), np.array([True, False, True, True]))
        >>> calibration.error
        0.125
    """

    def __init__(self) -> None:
        self._excess = np.zeros(_BINS)
        self._pixels = 0

    def add(self, confidence: np.ndarray, right: np.ndarray) -> None:
        """Take test pixels' confidences, and whether the map is right at each."""
        bins = np.clip(np.ceil(confidence * _BINS).astype(np.int8) - 1, 0, _BINS - 1)
        self._excess += np.bincount(bins, confidence - right, _BINS)
        self._pixels += len(bins)

    @property
    def error(self) -> float:
        """Expected calibration error: the gap between confidence and accuracy in 15 equal bins."""
        return float(np.abs(self._excess).sum() / self._pixels)
