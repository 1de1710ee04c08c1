"""A map that follows the painted labels, and the pixel to label next."""

from collections.abc import Iterator
from pathlib import Path
from threading import Lock

import numpy as np
from sklearn.base import clone

import pyg_hsi
from pyg_hsi.data.labels import Labels
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Classifier
from pyg_hsi.estimators.diffusion.classifier import DiffusionClassifier
from pyg_hsi.io.maps.rasters import map_output, write_band
from pyg_hsi.io.marks import Kind
from pyg_hsi.io.outputs import Output, check_outputs
from pyg_hsi.viewer.painting import Painting

_SMALL_SCENE_PIXELS = 256**2
_SUGGESTIONS = 8


class LiveMap:
    """The map of a :class:`Painting`, fitted again whenever its labels have changed.

    Args:
        painting: The scene and its labels.
        model: A classifier, of which a copy is fitted each time. By default, the default one.

    Attributes:
        values: ``[height, width]``, the map in the painting's values, and 0 where there is none.

    Example:
        >>> sides = np.repeat([[1] * 6 + [2] * 6], 8, axis=0)
        >>> cube = sides[..., None] + np.random.default_rng(0).normal(0, 0.05, (8, 12, 5))
        >>> painting = Painting(cube, "labels.tif")
        >>> painting.values[:, 0], painting.values[:, -1] = 1, 2
        >>> live = LiveMap(painting)
        >>> steps = list(live.update())
        >>> live.values[0].tolist()
        [1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2]
    """

    def __init__(self, painting: Painting, model: Classifier | None = None) -> None:
        self.painting, self.scene = painting, painting.scene
        self.values = np.zeros_like(painting.values)
        self._template = DiffusionClassifier() if model is None else model
        self._fitted: tuple[Labels, Classifier] | None = None
        self._fitting = Lock()
        self._mapped: tuple[np.ndarray, Classifier] | None = None
        self._is_current = np.zeros(self.values.shape, bool)
        self._suggested_for: Labels | None = None
        self._suggestions: list[tuple[int, int]] = []
        self._not_offered = np.ones(self.values.shape, bool)

    def model(self) -> Classifier:
        """The model of the labels as they are now."""
        return self._fit(self.painting.labels())

    def _fit(self, labels: Labels) -> Classifier:
        with self._fitting:
            if self._fitted is None or self._fitted[0] is not labels:
                if np.count_nonzero(labels.counts()) < 2:
                    raise InputError("Paint two classes to see a map.")
                self._fitted = labels, clone(self._template).fit(self.scene, labels)
            return self._fitted[1]

    def update(self, view: tuple[slice, slice] | None = None) -> Iterator[float]:
        """Bring ``values`` up to date. The caller may stop after any step, and call again later.

        Args:
            view: The rows and columns to map; by default, and on a small scene, all of them.
                Elsewhere, what earlier labels gave is cleared.

        Yields:
            The share of the work that is done, from 0 to 1.
        """
        painted = np.asarray(labels := self.painting.labels())
        # A new name, colour or empty class leaves the map as it is.
        if self._mapped is None or not np.array_equal(painted, self._mapped[0]):
            self._is_current[:], self._mapped = False, None
            try:
                self._mapped = painted, self._fit(labels)
            except InputError:
                self.values[:] = 0
                raise
        wanted = self._in_view(view) & ~self._is_current
        self.values *= wanted | self._is_current
        done, total = 0, np.count_nonzero(wanted)
        yield 0.0 if total else 1.0
        model = self._mapped[1]
        for part in model.predict_windows(self.scene, where=wanted, check_units=False, adapt="off"):
            if (mask := wanted[part.window]).any():
                codes = part.codes[mask].astype(self.values.dtype)
                self.values[part.window][mask] = codes + self.painting.shift
                self._is_current[part.window] |= mask
                done += len(codes)
                yield done / total

    def _in_view(self, view: tuple[slice, slice] | None) -> np.ndarray:
        if view is None or self.values.size <= _SMALL_SCENE_PIXELS:
            return self.scene.valid
        inside = np.zeros_like(self.scene.valid)
        inside[view] = self.scene.valid[view]
        return inside

    def next_pixel(self, view: tuple[slice, slice] | None = None) -> tuple[int, int]:
        """The row and column most worth labelling, among those that were not offered before.

        Args:
            view: The rows and columns to choose from, as for :meth:`update`.
        """
        labels = self.painting.labels()
        left = self._in_view(view) & self._not_offered & ~labels.labelled
        self._suggestions = [pixel for pixel in self._suggestions if left[pixel]]
        if labels is not self._suggested_for or not self._suggestions:
            if not (count := min(_SUGGESTIONS, int(left.sum()))):
                raise InputError("Every pixel in view is labelled, or has been suggested.")
            model = self.model() if np.count_nonzero(labels.counts()) > 1 else None
            pixels = pyg_hsi.suggest(self.scene, labels, count, where=left, model=model)
            self._suggestions = [(row, column) for row, column in pixels.tolist()]
            self._suggested_for = labels
        pixel = self._suggestions.pop(0)
        self._not_offered[pixel] = False
        return pixel

    def save_map(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Map the whole scene into ``path``. ``overwrite`` is as for ``pyg_hsi.write_map``."""
        output = map_output(Path(path), Kind.PREDICTION)
        self._check(output, overwrite)
        model = self.model()
        write_band(output, model.predict(self.scene), model.class_table_, self.scene.georeference)

    def save_model(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model at ``path``. Without ``overwrite``, only an earlier one is replaced."""
        self._check(Output(Path(path), Kind.MODEL), overwrite)
        self.model().save(path, overwrite=overwrite)

    def _check(self, output: Output, overwrite: bool) -> None:
        check_outputs([output], [*self.painting.inputs, *self.painting.files], overwrite)
