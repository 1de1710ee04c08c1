"""Write the pixels that are most worth labelling as points to fill in."""

from pathlib import Path

from pyg_hsi.errors import InputError
from pyg_hsi.io.maps.points import check_points, write_points
from pyg_hsi.workflows.info import log_left_out
from pyg_hsi.workflows.source import Source


def suggest(
    source: Source,
    points: str | Path,
    count: int,
    *,
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
) -> str:
    """Write the pixels that :func:`pyg_hsi.suggest` chooses, with an empty class column.

    Args:
        source: One scene, and the labels so far if any. A public scene does not bring its own.
        points: The file to write: ``.gpkg``, ``.geojson`` or ``.csv``.
        count, seed, device: As for :func:`pyg_hsi.suggest`.
        overwrite: Replace a file even if it is not earlier points that nobody has filled in.

    Returns:
        What was written and what to do with it, to print.

    Example:
        >>> print(suggest(Source("indian_pines"), "first.csv", 24))
        Wrote 24 points to first.csv, chosen with no labels.
        Fill in their class column, and give the file to --labels.
    """
    if source.several:
        raise InputError(f"{source.scene} is several scenes. Suggest pixels in one at a time.")
    check_points(points, source.files(), overwrite)
    log_left_out(scene := source.open(source.entries[0]))
    labels = source.read_labels([scene])[0] if source.labels else None

    from pyg_hsi.estimators import suggestions  # imports torch, which a refusal need not wait for

    rows, columns = suggestions.suggest(scene, labels, count, seed=seed, device=device).T
    write_points(points, scene, rows, columns, overwrite=overwrite)
    known = f"{labels.labelled.sum():,}" if labels else "no"
    return (
        f"Wrote {count} points to {points}, chosen with {known} labels.\n"
        "Fill in their class column, and give the file to --labels."
    )
