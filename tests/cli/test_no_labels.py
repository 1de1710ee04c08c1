"""From a cube with no labels: clusters, and suggested points that come back as labels."""

import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyg_hsi

NAMES = {1: "water", 10: "blé", 300: "bare soil"}


def fill_in(path, codes, count):
    """Give the first points their classes, as a GIS would, and return all points' pixels."""
    path = Path(path)
    if path.suffix == ".gpkg":
        with closing(sqlite3.connect(path)) as base, base:
            pixels = base.execute(f'SELECT "row", "column" FROM {path.stem}').fetchall()
            for (trigger,) in base.execute(
                "SELECT name FROM sqlite_master WHERE type='trigger'"
            ).fetchall():
                base.execute(f"DROP TRIGGER {trigger}")  # they call GDAL's own functions
            for number, pixel in enumerate(pixels[:count], 1):
                update = f"UPDATE {path.stem} SET class = ? WHERE id = ?"
                base.execute(update, (NAMES[codes[pixel]], number))
        return pixels
    if path.suffix == ".geojson":
        content = json.loads(path.read_text())
        records = [feature["properties"] for feature in content["features"]]
    else:
        records = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    pixels = [(int(record["row"]), int(record["column"])) for record in records]
    for record, pixel in zip(records[:count], pixels):
        record["class"] = NAMES[codes[pixel]]
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".geojson":
            json.dump(content, file)
        else:
            csv.writer(file).writerows([records[0], *(record.values() for record in records)])
    return pixels


def test_suggested_points_come_back_as_labels_in_every_format(data, run):
    pytest.importorskip("pyogrio")
    (_, codes), given, labelled = data, "", []
    for path in "a.gpkg", "b.geojson", "c.csv":
        printed = run(f"suggest cube.tif{given} -n 12 -o {path}").out
        assert f"chosen with {len(labelled) or 'no'} labels" in printed
        pixels = fill_in(path, codes, 9)
        assert len(set(pixels) - set(labelled)) == 12
        given, labelled = f"{given} --labels {path}", labelled + pixels[:9]
    run(f"classify cube.tif{given} -o map.tif")
    found = pyg_hsi.read_labels("map.tif", pyg_hsi.read_scene("cube.tif"))
    names = np.take(found.classes.names, found.index)
    assert (names == np.vectorize(NAMES.get)(codes))[2:].mean() > 0.9


def test_suggest_keeps_points_that_were_filled_in(data, run):
    run("suggest cube.tif -n 4 -o a.csv")
    run("suggest cube.tif -n 5 -o a.csv")
    assert len(fill_in("a.csv", data[1], 5)) == 5
    filled = Path("a.csv").read_bytes()
    assert "--overwrite" in run("suggest cube.tif -n 4 -o a.csv", status=1).err
    run("suggest cube.tif --labels a.csv -n 4 -o a.csv --overwrite", status=1)
    assert Path("a.csv").read_bytes() == filled


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scenes -n 4 -o a.csv", "one at a time"),
        ("cube.tif -n 4 -o a.shp", ".gpkg, .geojson or .csv"),
        ("cube.tif -n 0 -o a.csv", "1 to 1,000"),
        ("cube.tif -n 4 --seed -1 -o a.csv", "seed"),
        ("cube.tif -n 4 --labels labels.tif -o a.csv", "only 0 are"),
    ],
)
def test_suggest_says_what_it_cannot_do(data, run, line, message):
    assert message in run(f"suggest {line}", status=1).err


def test_the_picture_of_clusters_has_their_spectra(data, run, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "pyg_hsi.plot.picture.Picture.save", lambda picture, *_, **__: drawn.append(picture)
    )
    run("cluster cube.tif -k 3 --model kmeans -o map.npy --plot p.png")
    means = [data[0][np.load("map.npy") == code].mean(0) for code in (1, 2, 3)]
    assert_allclose([line.get_ydata() for line in drawn[0].axes[-1].lines], means, rtol=1e-4)


def test_cluster_says_which_context_it_used(data, run):
    assert "Context: none" in run("cluster cube.tif -k 3 --context none -o map.tif").out
    assert "Context: fields" in run("cluster cube.tif -k 3 --context fields -o map.tif").out
    assert "context" in run("cluster cube.tif -k 3 --context none --model kmeans -o a.tif", 1).err
