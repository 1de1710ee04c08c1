"""A benchmark's figures, drawn from its records. Maps and matrices are of the first seed."""

import textwrap
from collections.abc import Iterator

import numpy as np

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.experiments.results import Results
from pyg_hsi.evaluation.experiments.variants import Variant
from pyg_hsi.evaluation.files import file_name
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.plot.confusion import plot_confusion
from pyg_hsi.plot.embedding import Features, plot_tsne, sample_features
from pyg_hsi.plot.history import plot_history
from pyg_hsi.plot.maps import Panel, plot_panels
from pyg_hsi.plot.paint import matched_colours, paint, paint_labels
from pyg_hsi.plot.picture import Picture, add_legend, colours, shorten
from pyg_hsi.plot.preview import false_colour
from pyg_hsi.strings import one_line


def figure_names(variants: list[Variant], tsne: bool) -> list[str]:
    """The files, within a benchmark's folder, of what :func:`draw_figures` yields."""
    each = [f"{place}-{file_name(one.name)}.png" for place, one in enumerate(variants, 1)]
    confusion = [f"confusion/{name}" for name in each]
    scores = ["sweep.png"] if any(one.key for one in variants) else confusion
    curves = [f"history/{name}" for name, one in zip(each, variants) if one.recipe.has_history]
    return ["maps.png", *scores, *curves, *(f"tsne/{name}" for name in each if tsne)]


def draw_figures(
    results: Results, scenes: list[Scene], holdouts: dict[str | None, Holdout], tsne: bool
) -> Iterator[Picture]:
    """The maps, then the sweep or else each confusion matrix, the curves and any t-SNE."""
    yield _maps(results, scenes, holdouts)
    if results.sweeps:
        yield _sweep(results)
    else:
        yield from (plot_confusion(one.runs[0].scores, one.variant.name) for one in results.entries)
    for entry in results.entries:
        if entry.variant.recipe.has_history:
            yield plot_history(entry.runs[0].record["history"], entry.variant.name)
    for entry in results.entries if tsne else []:
        arrays, holdout = entry.runs[0].arrays, holdouts[entry.variant.split]
        shown = holdout.tested[0]
        if "features" in arrays:
            features = Features(arrays["features"], arrays["classes"], "features")
        else:
            features = sample_features(None, scenes[shown], holdout.test[shown])
        yield plot_tsne(features, holdout.test[0].classes, entry.variant.name)


def _maps(results: Results, scenes: list[Scene], holdouts: dict[str | None, Holdout]) -> Picture:
    first = holdouts[results.entries[0].variant.split]
    shown, clusters = first.tested[0], results.entries[0].variant.recipe.clusters
    classes = (first.test if clusters else first.train)[0].classes
    labels = first.test[shown].with_classes(classes)
    panels = [
        Panel("False colour", false_colour(scenes[shown])),
        Panel("Test labels" if first.train else "Labels", paint_labels(labels)),
    ]
    for run, variant in ((entry.runs[0], entry.variant) for entry in results.entries):
        if holdouts[variant.split].tested[0] == shown:
            table = matched_colours(run.scores, classes) if clusters else classes
            title = f"{variant.name}\n{run.scores.printed()[0]}"
            panels.append(Panel(title, paint(run.arrays["map"], table)))
    return plot_panels(panels, {"": classes})


def _sweep(results: Results) -> Picture:
    """One chart for each swept setting, with a line and error bars for each model."""
    score, name = next(iter(results.scores.items()))
    found = {(e.variant.recipe.name, e.variant.key, e.variant.value): e for e in results.entries}
    models = list(dict.fromkeys(model for model, _, _ in found))
    legend = ClassTable.from_codes(range(len(models)), dict(enumerate(models)))
    picture = Picture(5.4 * len(results.sweeps), 4.6)
    caption = textwrap.fill(one_line(results.captions()[0]), 45 * len(results.sweeps))
    picture.suptitle(caption, size=10, parse_math=False)
    for place, (key, values) in enumerate(results.sweeps.items(), 1):
        axes = picture.add_subplot(1, len(results.sweeps), place, xlabel=key, ylabel=f"{name} (%)")
        for model, colour in zip(models, colours(legend)):
            line = [found.get((model, key, value)) or found[model, None, None] for value in values]
            mean, std = 100 * np.nan_to_num([(one.mean(score), one.std(score)) for one in line]).T
            axes.errorbar(range(len(values)), mean, std, color=colour, marker="o", capsize=3)
        axes.set_xticks(range(len(values)), [*map(shorten, values)], parse_math=False)
        axes.tick_params("x", labelrotation=90 if len("".join(values)) > 40 else 0)
        axes.grid(axis="y", alpha=0.3)
    add_legend(picture, {"": legend})
    return picture
