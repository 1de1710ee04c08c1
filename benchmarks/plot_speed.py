"""Every plot, through to a saved PNG, beside plain Matplotlib or scikit-learn, at two sizes.

Each alternative draws the same content on a figure of the same size and resolution. Its margins
are fixed, since a layout engine would draw it twice. Both t-SNEs have the same settings. A scene
finds its valid pixels once, whatever it is used for, and that is not counted here.
"""

import argparse
import tempfile
from collections.abc import Callable
from contextlib import chdir

import numpy as np
import scenes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from measure import heading, race, row
from PIL import Image
from sklearn.manifold import TSNE
from sklearn.metrics import ConfusionMatrixDisplay

import pyg_hsi
from pyg_hsi import ClassTable, Labels, plot

SIDES = 316, 1000
POINTS = 100, 1000
BANDS = 100
SHOWN_BANDS = [25, 60, 12]


def stretch(cube: np.ndarray) -> np.ndarray:
    colour = cube[..., SHOWN_BANDS].astype(np.float32)
    low, high = np.percentile(colour, [2, 98], axis=(0, 1)).astype(np.float32)
    return (40 + 215 * ((colour - low) / (high - low)).clip(0, 1)).astype(np.uint8)


def palette(classes: ClassTable) -> np.ndarray:
    """Black for code 0, then each class's colour."""
    return np.array([(0, 0, 0), *classes.colours]) / 255


def show_codes(axes, codes: np.ndarray, classes: ClassTable) -> None:
    colours = ListedColormap(palette(classes))
    axes.imshow(codes, colours, vmin=0, vmax=len(classes), interpolation="nearest")


def add_legend(figure: Figure, classes: ClassTable) -> None:
    handles = [Patch(color=colour) for colour in palette(classes)[1:]]
    figure.legend(handles, classes.names, loc="upper right")


def plain_maps(figure: Figure, cube, codes, class_map, classes: ClassTable) -> None:
    panels = figure.subplots(1, 3, gridspec_kw={"left": 0.02, "right": 0.8, "wspace": 0.05})
    panels[0].imshow(stretch(cube), interpolation="nearest")
    show_codes(panels[1], codes, classes)
    show_codes(panels[2], class_map, classes)
    for axes, title in zip(panels, ("False colour", "Labels", "Map")):
        axes.set_title(title)
        axes.set_axis_off()
    add_legend(figure, classes)


def plain_scene(figure: Figure, cube, codes, classes: ClassTable) -> None:
    margins = {"left": 0.02, "right": 0.78}
    image, chart = figure.subplots(1, 2, width_ratios=(2, 3), gridspec_kw=margins)
    image.imshow(stretch(cube).mean(-1), "gray", interpolation="nearest")
    show_codes(image, np.ma.masked_equal(codes, 0), classes)
    image.set_title("Labels over the scene")
    image.set_axis_off()
    for code, colour in zip(classes.codes, palette(classes)[1:]):
        chart.plot(cube[codes == code].mean(0), color=colour)
    chart.set(title="Mean spectra", xlabel="Band")
    add_legend(figure, classes)


def plain_confusion(figure: Figure, codes, class_map, classes: ClassTable) -> None:
    ConfusionMatrixDisplay.from_predictions(
        codes[codes > 0],
        class_map[codes > 0],
        normalize="true",
        display_labels=classes.names,
        xticks_rotation="vertical",
        values_format=".0%",
        cmap="Blues",
        colorbar=False,
        ax=figure.add_axes((0.28, 0.26, 0.7, 0.7)),
    )


def plain_tsne(figure: Figure, cube, codes, classes: ClassTable) -> None:
    tsne = TSNE(perplexity=30, max_iter=500, random_state=0)
    x, y = tsne.fit_transform(cube[codes > 0].astype(np.float32)).T
    axes = figure.add_axes((0.02, 0.03, 0.62, 0.9), xticks=[], yticks=[], title="t-SNE")
    axes.scatter(x, y, s=20, c=palette(classes)[codes[codes > 0]], ec="0.25", linewidths=0.3)
    add_legend(figure, classes)


def compare(what: str, ours: Callable, alternative: str, plain: Callable, *data) -> None:
    sizes = []

    def save_ours() -> None:
        picture = ours()
        picture.save("ours.png")
        sizes.append((picture.get_size_inches(), picture.dpi))

    def save_plain() -> None:
        figure = Figure(*sizes[-1])
        plain(figure, *data)
        figure.savefig("plain.png")

    mine, theirs = race(save_ours, save_plain)
    row(what, mine, alternative, theirs)


def rasters(side: int, classes: ClassTable) -> None:
    cube, codes = scenes.enlarge(side, side, BANDS)
    scene, labels = pyg_hsi.Scene(cube), Labels.from_codes(codes).with_classes(classes)
    rng = np.random.default_rng(0)
    wrong = (codes == 0) | (rng.random(codes.shape) < 0.05)
    class_map = np.where(wrong, np.roll(codes, 7, 1) % len(classes) + 1, codes)
    size = f"{side} x {side}"
    mine, theirs = race(
        lambda: Image.fromarray(plot.false_colour(scene)).save("ours.png"),
        lambda: Image.fromarray(stretch(cube)).save("plain.png"),
    )
    row(f"`false_colour`, {size}", mine, "NumPy's `percentile`", theirs)
    compare(
        f"`plot_maps`, {size}",
        lambda: plot.plot_maps(scene, {"Labels": labels, "Map": class_map}),
        "three `imshow` panels",
        *(plain_maps, cube, codes, class_map, classes),
    )
    compare(
        f"`plot_scene`, {size}",
        lambda: plot.plot_scene(scene, labels),
        "`imshow` and `plot`",
        *(plain_scene, cube, codes, classes),
    )
    compare(
        f"`evaluate` and `plot_confusion`, {size}",
        lambda: plot.plot_confusion(pyg_hsi.evaluate(class_map, labels)),
        "`ConfusionMatrixDisplay`",
        *(plain_confusion, codes, class_map, classes),
    )


def embedding(points: int, classes: ClassTable) -> None:
    cube, codes = scenes.enlarge(SIDES[0], SIDES[0], BANDS)
    few = pyg_hsi.split(codes, f"random:{points // len(classes)}")[0].with_classes(classes)
    scene = pyg_hsi.Scene(cube)
    compare(
        f"`sample_features` and `plot_tsne`, {few.counts().sum()} pixels",
        lambda: plot.plot_tsne(plot.sample_features(None, scene, few), classes),
        "`TSNE` and `scatter`",
        *(plain_tsne, cube, np.asarray(few), classes),
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    classes = pyg_hsi.read_labels("indian_pines").classes
    heading("s")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for side in SIDES:
            rasters(side, classes)
        for points in POINTS:
            embedding(points, classes)


if __name__ == "__main__":
    main()
