"""A job's report as one HTML file, which opens offline and prints."""

import base64
import io
from importlib.resources import files
from typing import NamedTuple

import jinja2
import numpy as np
from PIL import Image

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.scores import Scores
from pyg_hsi.io.marks import Kind, mark
from pyg_hsi.plot.confusion import plot_confusion
from pyg_hsi.plot.picture import Picture
from pyg_hsi.plot.spectra import draw_mean_spectra
from pyg_hsi.strings import one_line
from pyg_hsi.workflows.overview import Shown, overview_panels

_PAGE_LETTERS = 170  # digits across a printed page in the smallest type that can be read


class Matrix(NamedTuple):
    """A confusion matrix, with a row for each true class."""

    counted: str
    rows: ClassTable
    columns: ClassTable
    counts: np.ndarray
    letters: int
    """About how many digits wide it is."""
    picture: str | None = None
    """Stands in for a table that would not fit the page."""


def html_report(report: Report, shown: Shown) -> str:
    """The page's text."""
    rows, legends = overview_panels(report, shown)
    labelled, mapped = next(iter(legends.values())), next(reversed(legends.values()))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, finalize=_printable, trim_blocks=True
    )
    environment.filters["png"] = _png
    template = files("pyg_hsi.workflows").joinpath("report.html").read_text("utf-8")
    return environment.from_string(template).render(
        mark=mark(Kind.REPORT),
        report=report,
        facts=report.to_dict(),
        scene_count=len(shown.names),
        rows=rows,
        legends=legends,
        colours=dict(zip(labelled.names + mapped.names, labelled.colours + mapped.colours)),
        matrices=_matrices(report),
        spectra=_spectra(report, shown, labelled, mapped),
    )


def _matrices(report: Report) -> list[Matrix]:
    if estimates := report.estimates:
        classes = estimates.mapped.classes
        return [_matrix("points", classes, classes, estimates.counts.T)]
    each = filter(None, [report.scores, report.scores and report.scores.by_object])
    return [_matrix(one.counted, one.classes, one.columns, one.confusion, one) for one in each]


def _matrix(
    counted: str,
    rows: ClassTable,
    columns: ClassTable,
    counts: np.ndarray,
    scores: Scores | None = None,
) -> Matrix:
    digits = sum(max(len(str(total)), 2) + 1 for total in counts.sum(0))
    letters = digits + min(max(map(len, rows.names)), 24) + 16
    picture = _svg(plot_confusion(scores)) if scores and letters > _PAGE_LETTERS else None
    return Matrix(counted, rows, columns, counts, letters, picture)


def _spectra(
    report: Report, shown: Shown, labelled: ClassTable, mapped: ClassTable
) -> tuple[str, ClassTable, str] | None:
    """Which pixels the chart of spectra averages, its legend, and the chart."""
    if not (shown.open_scene and shown.previews):
        return None
    if report.holdout and report.holdout.train:
        each = enumerate(report.holdout.train)
        pairs = [(shown.open_scene(at), one.with_classes(labelled)) for at, one in each]
        return "training labels", labelled, _chart(pairs)
    return "mapped pixels shown above", mapped, _chart(shown.mapped(mapped))


def _chart(pairs: list[tuple[Scene, Labels]]) -> str:
    picture = Picture(8, 3.4)
    draw_mean_spectra(picture.add_subplot(), pairs)
    return _svg(picture)


def _png(image: np.ndarray) -> str:
    Image.fromarray(image).save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _svg(picture: Picture) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.render('svg')).decode()}"


def _printable(value: object) -> object:
    return one_line(value) if type(value) is str else value
