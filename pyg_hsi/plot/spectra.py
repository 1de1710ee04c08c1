"""Labels over a scene, and each class's mean spectrum."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels, LabelsLike
from pyg_hsi.data.scene import Scene, SceneLike, as_scene
from pyg_hsi.plot.checks import labels_on
from pyg_hsi.plot.maps import Panel, draw_panel, panel_size
from pyg_hsi.plot.paint import paint_labels
from pyg_hsi.plot.picture import Picture, add_legend, colours
from pyg_hsi.plot.preview import false_colour

_CHART_WIDTH, _CHART_HEIGHT = 6.9, 4.2
_MOST_MARKED_BANDS = 15
_AXES = {None: "Band", "nm": "Wavelength (nm)", "cm-1": "Wavenumber (cm⁻¹)", "eV": "Energy (eV)"}


def mean_spectra(scene: Scene, labels: Labels) -> np.ndarray:
    """``[classes, good bands]`` means over valid labelled pixels; NaN for a class with none."""
    sums = np.zeros((len(labels.classes), len(scene.good_bands)))
    counts = np.zeros((len(sums), 1))
    for window in scene.windows():
        index = np.where(scene.valid[window], labels.index[window], -1)
        present = np.unique(index[index >= 0])
        if len(present):
            values = scene.read(window)
            for place in present:
                members = values[index == place]
                sums[place] += members.sum(0, dtype=float)
                counts[place] += len(members)
    return sums / np.where(counts > 0, counts, np.nan)


def plot_scene(scene: SceneLike, labels: LabelsLike | None = None) -> Picture:
    """Draw labels over the scene, beside each class's mean spectrum.

    Args:
        scene: A ``Scene`` or a ``[height, width, bands]`` array.
        labels: ``Labels`` or ``[height, width]`` codes. Without any, the scene's mean is drawn.

    Example:
        >>> picture = plot_scene(np.random.default_rng(0).random((2, 2, 50)), [[1, 1], [0, 2]])
    """
    scene = as_scene(scene)
    image = false_colour(scene)
    if labels is None:
        panel = Panel("False colour", image)
        everywhere = np.broadcast_to(np.int16(0), scene.shape[:2])
        labels = Labels(everywhere, ClassTable.from_codes([1], {1: "All valid pixels"}))
    else:
        labels = labels_on(scene, labels)
        grey = (0.7 * image.mean(-1, keepdims=True)).astype(np.uint8)  # red classes vanish on red
        panel = Panel("Labels over the scene", paint_labels(labels, grey))
    width, height = panel_size(image.shape)
    picture = Picture(width + _CHART_WIDTH, max(height + 0.4, _CHART_HEIGHT))
    left, right = picture.subplots(1, 2, width_ratios=(width, _CHART_WIDTH))
    draw_panel(left, panel)
    draw_spectra(right, scene, mean_spectra(scene, labels), labels.classes)
    add_legend(picture, {"": labels.classes})
    return picture


def along_bands(scene: Scene, spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of lines through ``[n, good bands]`` spectra, with NaN wherever they break."""
    y = np.full((len(spectra), scene.bands), np.nan)
    y[:, scene.good_bands] = spectra
    x = np.arange(1, scene.bands + 1) if scene.band_centres is None else scene.band_centres
    order = np.argsort(x, kind="stable")
    x, y = x[order].astype(float), y[:, order]
    if scene.bands <= _MOST_MARKED_BANDS:
        return x, y
    gaps = np.flatnonzero(np.diff(x) > 8 * np.median(np.diff(x))) + 1
    return np.insert(x, gaps, np.nan), np.insert(y, gaps, np.nan, axis=1)


def draw_spectra(axes: Axes, scene: Scene, spectra: np.ndarray, classes: ClassTable) -> None:
    """Draw ``[classes, good bands]`` spectra in the classes' colours."""
    x, lines = along_bands(scene, spectra)
    marker = "o" if scene.bands <= _MOST_MARKED_BANDS else ""
    outline = [withStroke(linewidth=2, foreground="0.45")]  # pale classes would vanish on white
    for y, colour in zip(lines, colours(classes)):
        axes.plot(x, y, color=colour, lw=1.4, marker=marker, path_effects=outline)
    axes.set_xlabel(_AXES[scene.spectral_unit])
    axes.set_title("Mean spectra", size=11)


def draw_mean_spectra(axes: Axes, pairs: list[tuple[Scene, Labels]]) -> None:
    """Draw each class's mean spectrum over the scenes that have the bands of the first."""
    first, labels = pairs[0]
    sums, counts = np.zeros((2, len(labels.classes), first.bands))
    for scene, one in pairs:
        if scene.bands == first.bands and np.all(scene.band_centres == first.band_centres):
            pixels = one.counts()[:, None]
            sums[:, scene.good_bands] += np.nan_to_num(mean_spectra(scene, one)) * pixels
            counts[:, scene.good_bands] += pixels
    means = (sums / np.where(counts > 0, counts, np.nan))[:, first.good_bands]
    draw_spectra(axes, first, means, labels.classes)
