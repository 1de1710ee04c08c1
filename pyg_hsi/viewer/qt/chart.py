"""The spectrum under the cursor, beside the classes' means."""

import numpy as np
from matplotlib.backend_bases import Event
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.scene import Scene
from pyg_hsi.plot.spectra import along_bands

_PAPER, _INK = "#262930", "#f0f1f2"


class SpectrumChart(FigureCanvasQTAgg):
    """Its axes are drawn once and the lines over them, which is quick enough to follow a mouse."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(Figure((3.2, 2.2), facecolor=_PAPER, layout="constrained"))
        self.setMinimumHeight(180)
        self._scene, self._background = scene, None
        self._axes = axes = self.figure.add_subplot(facecolor=_PAPER)
        axes.set_xlabel("Band" if scene.wavelengths is None else "Wavelength (nm)", size=8)
        axes.xaxis.label.set_color(_INK)
        axes.tick_params(colors=_INK, labelsize=8)
        axes.spines[:].set_color("0.5")
        x, usual = along_bands(scene, np.percentile(scene.sample(), [0.1, 99.9], axis=0))
        self._means = LineCollection([], linewidths=1.2, animated=True)
        axes.add_collection(self._means, autolim=False)
        axes.update_datalim([(np.nanmin(x), np.nanmin(usual)), (np.nanmax(x), np.nanmax(usual))])
        [self.cursor_line] = axes.plot([], [], color=_INK, linewidth=1.2, animated=True)
        self.mpl_connect("draw_event", self._keep_background)

    def show_means(self, means: np.ndarray, classes: ClassTable) -> None:
        x, spectra = along_bands(self._scene, means)
        self._means.set_segments([np.column_stack([x, spectrum]) for spectrum in spectra])
        self._means.set_color([tuple(np.divide(colour, 255)) for colour in classes.colours])
        self._redraw()

    def show_pixel(self, spectra: np.ndarray) -> None:
        """``spectra`` is ``[1, good bands]``, or has no row if the pixel has no data."""
        x, values = along_bands(self._scene, spectra)
        self.cursor_line.set_data(x if len(values) else [], values.ravel())
        self._redraw()

    def _keep_background(self, _: Event) -> None:
        self._background = self.copy_from_bbox(self._axes.bbox)
        self._redraw()

    def _redraw(self) -> None:
        if self._background is not None:
            self.restore_region(self._background)
            self._axes.draw_artist(self._means)
            self._axes.draw_artist(self.cursor_line)
            self.update()
