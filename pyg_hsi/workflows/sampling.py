"""Draw points of a map to check, and estimate areas and accuracies from the checked points."""

import logging
from contextlib import suppress
from pathlib import Path

import numpy as np

from pyg_hsi.api import read_labels
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.evaluation.estimates import estimate_areas
from pyg_hsi.evaluation.report import Report
from pyg_hsi.evaluation.sampling import stratified_sample
from pyg_hsi.evaluation.tables import Table
from pyg_hsi.io.labels.points import read_points
from pyg_hsi.io.maps.points import check_points, write_points
from pyg_hsi.io.maps.rasters import read_map
from pyg_hsi.plot.preview import thin
from pyg_hsi.workflows.extras import write_results
from pyg_hsi.workflows.outputs import Outputs, job, refuse
from pyg_hsi.workflows.source import Source

logger = logging.getLogger(__name__)


def sample(
    class_map: str | Path,
    points: str | Path,
    count: int,
    *,
    minimum: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Table:
    """Write a stratified random sample of a map's pixels, with an empty class column to fill in.

    Args:
        class_map: The map's file.
        points: The file to write: ``.gpkg``, ``.geojson`` or ``.csv``.
        count, minimum, seed: As for :func:`~pyg_hsi.evaluation.stratified_sample`.
        overwrite: Replace a file even if it is not earlier points that nobody has filled in.

    Returns:
        A table of the points in each class, to print.

    Example:
        >>> from pyg_hsi import write_map
        >>> write_map("map.tif", np.repeat([[1, 1, 1, 2]], 50, axis=0))
        >>> print(sample("map.tif", "check.csv", 20))
        Class  Code  Map pixels  Points
        1         1         150      15
        2         2          50       5
    """
    check_points(points, Source(class_map).files(), overwrite)
    found, grid = read_map(class_map)
    drawn = stratified_sample(found, count, grid.georeference, minimum=minimum, seed=seed)
    rows, columns = drawn.T
    strata, classes = found.index[rows, columns], found.classes
    write_points(
        points, grid, rows, columns, {"stratum": np.take(classes.codes, strata)}, overwrite
    )
    counts = found.counts(), np.bincount(strata, minlength=len(classes))
    cells = zip(classes.names, classes.codes, *([f"{n:,}" for n in one] for one in counts))
    return Table(["Class", "Code", "Map pixels", "Points"], list(cells))


def estimate(source: Source, outputs: Outputs) -> Report:
    """Estimate each class's area and the map's accuracy, with intervals, from checked points.

    Args:
        source: Its ``scene`` is the map, and its ``labels`` are the points that :func:`sample`
            drew from that map, with their classes filled in.
        outputs: May have a ``report``.

    Returns:
        A report of the ``estimates``, which prints as a table.

    Example:
        >>> from pyg_hsi import write_map
        >>> write_map("map.tif", [[1] * 8 + [2] * 4])
        >>> _ = Path("checked.csv").write_text("row,column,class\\n0,1,1\\n0,6,2\\n0,8,2\\n0,11,2")
        >>> estimate(Source("map.tif", "checked.csv"), Outputs()).estimates
        AreaEstimates(OA 66.67 ± 65.33  from 4 points)
    """
    settings = {"map": source.scene, "labels": source.labels, "field": source.field}
    if not isinstance(source.labels, str | Path):
        raise InputError(f"Give the checked points of {source.scene} as one file of labels.")
    refuse(outputs, "estimate", "map", "confidence", "save", "plot", "confusion", "tsne", "table")
    with job(source, outputs, settings) as report:
        with report.watch.stage("read"):
            found, grid = read_map(source.scene)
            has_zero = 0 in found.classes.codes
            checked = read_labels(source.labels, grid, field=source.field, zero_is_class=has_zero)
            _check_sample(Path(source.labels).expanduser(), checked, found, grid)
        with report.watch.stage("estimate"):
            report.estimates = estimate_areas(found, checked, grid.georeference)
        report.areas = report.estimates.mapped
        write_results(report, outputs, source, None, {0: thin(np.asarray(found))})
    return report


def _check_sample(path: Path, checked: Labels, found: Labels, grid: Scene) -> None:
    """The estimates hold only for points that were drawn at random from this very map."""
    if checked.polygons is not None and np.bincount(checked.regions()).max() > 1:
        raise InputError(
            f"{path} holds polygons, which are no random sample of the map. Draw points with "
            "pyg-hsi sample, or score the map on the polygons with pyg-hsi evaluate."
        )
    points = None
    with suppress(InputError):  # the checked pixels may be a raster
        points = read_points(path, grid)
    if points is None or "stratum" not in points.fields:
        logger.warning(
            "%s has no stratum column. The estimates hold only if its points were drawn at "
            "random, from the whole map or from each of its classes, and did not train the model.",
            path,
        )
        return
    pixels, count = (points.rows, points.columns), len(points.rows)
    codes = found.classes.to_codes(np.where(points.rows < 0, -1, found.index[pixels]))
    strata = (str(one).removesuffix(".0") for one in points.fields["stratum"])
    if moved := sum(stratum != str(code) for stratum, code in zip(strata, codes)):
        raise InputError(
            f"At {moved} of the {count} points of {path}, the code of {grid.name} is not their "
            "stratum. Give the map that they were drawn from, and do not move or add points."
        )
    if unchecked := np.count_nonzero(~checked.labelled[pixels]):
        logger.warning(
            "%d of the %d points have no class yet. If they are the hard ones, the estimates "
            "are too favourable.",
            unchecked,
            count,
        )
