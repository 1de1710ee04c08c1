"""A benchmark's figures, drawn from its records. Maps and matrices are of the first seed."""

from pathlib import Path

import numpy as np

from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.experiments.results import Entry, Results
from pyg_hsi.evaluation.files import file_name, make_folder
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.plot.confusion import plot_confusion
from pyg_hsi.plot.embedding import plot_tsne
from pyg_hsi.plot.features import Features, sample_features
from pyg_hsi.plot.maps import Panel, plot_panels
from pyg_hsi.plot.paint import matched_colours, paint, paint_labels
from pyg_hsi.plot.picture import Picture
from pyg_hsi.plot.preview import false_colour
from pyg_hsi.plot.sweep import Curves, plot_sweep


def write_figures(
    folder: Path,
    results: Results,
    scenes: list[Scene],
    holdouts: dict[str | None, Holdout],
    tsne: bool,
) -> None:
    """Draw the maps, then the sweep or else each confusion matrix, and t-SNE if asked."""
    _maps(results, scenes, holdouts).save(folder / "maps.png")
    if results.sweeps:
        _sweep(results).save(folder / "sweep.png")
    for place, entry in enumerate(results.entries, 1):
        name, holdout = entry.variant.name, holdouts[entry.variant.split]
        file = f"{place}-{file_name(name)}.png"
        if not results.sweeps:
            picture = plot_confusion(entry.runs[0].scores, name)
            picture.save(make_folder(folder / "confusion") / file)
        if tsne:
            picture = plot_tsne(_features(entry, scenes, holdout), holdout.test[0].classes, name)
            picture.save(make_folder(folder / "tsne") / file)


def _maps(results: Results, scenes: list[Scene], holdouts: dict[str | None, Holdout]) -> Picture:
    first = holdouts[results.entries[0].variant.split]
    shown, clusters = first.tested[0], results.entries[0].variant.recipe.clusters
    panels = [
        Panel("False colour", false_colour(scenes[shown])),
        Panel("Test labels" if first.train else "Labels", paint_labels(first.test[shown])),
    ]
    classes = (first.test if clusters else first.train)[0].classes
    for run, variant in ((entry.runs[0], entry.variant) for entry in results.entries):
        if holdouts[variant.split].tested[0] != shown:
            continue
        table = matched_colours(run.scores, classes) if clusters else classes
        title = f"{variant.name}\n{run.scores.printed()[0]}"
        panels.append(Panel(title, paint(run.arrays["map"], table)))
    return plot_panels(panels, {"": classes})


def _sweep(results: Results) -> Picture:
    score, name = next(iter(results.scores.items()))
    models = list(dict.fromkeys(entry.variant.recipe.name for entry in results.entries))
    found = {
        (entry.variant.recipe.name, entry.variant.key, entry.variant.value): entry
        for entry in results.entries
    }
    curves = {}
    for key, values in results.sweeps.items():
        grid = [found.get((m, key, v)) or found[m, None, None] for m in models for v in values]
        numbers = 100 * np.nan_to_num([(entry.mean(score), entry.std(score)) for entry in grid])
        curves[key] = Curves(values, *numbers.T.reshape(2, len(models), len(values)))
    return plot_sweep(curves, models, f"{name} (%)", results.captions()[0])


def _features(entry: Entry, scenes: list[Scene], holdout: Holdout) -> Features:
    arrays, shown = entry.runs[0].arrays, holdout.tested[0]
    if "features" in arrays:
        return Features(arrays["features"], arrays["classes"], "features")
    return sample_features(None, scenes[shown], holdout.test[shown])
