"""Samples, estimates and HTML reports, from the command line."""

import base64
import csv
import io
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from pyproj import Transformer

from pyg_hsi import Labels, read_labels, read_scene, write_map
from pyg_hsi.evaluation import stratified_sample

NAMES = {1: "Forêt <b>", 10: "</table><script>alert(1)</script>", 300: "=1+1 \a{{ 7 * 7 }}"}


@pytest.fixture
def truth(data):
    """Writes map.tif, in which a strip of class 1 is wrongly class 10."""
    codes = data[1].copy()
    codes[:, 8:12] = 10
    names = {1: "Water", 10: "Forest", 300: "Town"}
    write_map("map.tif", Labels.from_codes(codes, names=names), read_scene("cube.tif"))
    return data[1]


def fill_in(path, truth, leave=0):
    """Type each point's true code, having found the pixel from the point's coordinates."""
    with rasterio.open("labels.tif") as grid:
        to_grid = Transformer.from_crs(4326, grid.crs, always_xy=True).transform

        def look(*degrees):
            return str(truth[grid.index(*to_grid(*degrees))])

        if path.endswith(".csv"):
            rows = list(csv.DictReader(Path(path).read_text().splitlines()))
            for row in rows[leave:]:
                row["class"] = look(float(row["longitude"]), float(row["latitude"]))
            with Path(path).open("w", newline="") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        elif path.endswith(".geojson"):
            content = json.loads(Path(path).read_text())
            for point in content["features"][leave:]:
                point["properties"]["class"] = look(*point["geometry"]["coordinates"])
            Path(path).write_text(json.dumps(content))
        else:
            import pyogrio
            import shapely

            meta, _, points, fields = pyogrio.raw.read(path)
            places = shapely.get_coordinates(shapely.from_wkb(points))
            fields[1][leave:] = [str(truth[grid.index(*place)]) for place in places[leave:]]
            options = {"geometry_type": "Point", "crs": meta["crs"]}
            pyogrio.raw.write(path, points, fields, meta["fields"], **options)


@pytest.mark.parametrize("points", ["check.csv", "check.geojson", "check.gpkg"])
def test_a_checked_sample_corrects_the_areas_and_is_never_overwritten(truth, run, points):
    if points.endswith("gpkg"):
        pytest.importorskip("pyogrio")
    for _ in range(2):
        assert "Town" in run(f"sample map.tif -n 300 -o {points}").out
    fill_in(points, truth, leave=3)
    checked = Path(points).read_bytes()
    assert "--overwrite" in run(f"sample map.tif -n 300 -o {points}", 1).err
    assert Path(points).read_bytes() == checked
    printed = run(line := f"estimate map.tif --labels {points} --json")
    report = json.loads(printed.out)
    assert "3 of the 300 points have no class" in printed.err
    assert "3 of the 300 points have no class" in report["warnings"][0]
    assert report["command"] == f"pyg-hsi {line}"
    estimates = report["estimates"]
    assert estimates["points"] == 297
    water = estimates["per_class"][0]
    low, high = water["area_m2_interval"]
    assert water["map_area_m2"] < low < 900 * np.sum(truth == 1) < high


def test_points_of_another_map_are_refused(truth, run):
    run("sample map.tif -n 60 -o check.csv")
    fill_in("check.csv", truth)
    assert "drawn from" in run("estimate labels.tif --labels check.csv", 1).err
    assert "is an input" in run("estimate map.tif --labels check.csv --report check.csv", 1).err
    assert ".gpkg, .geojson or .csv" in run("sample map.tif -n 60 -o check.shp", 1).err


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.rows, self.text = set(), [], [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for key, value in attributes if key in ("src", "href")]
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
        self.in_cell = tag in ("td", "th", "bdi", "b", "svg", "rect") and bool(self.rows)

    def handle_data(self, text):
        self.text += text
        if getattr(self, "in_cell", False) and self.rows[-1] and text.strip():
            self.rows[-1][-1] += text


def test_the_html_report_holds_the_run_and_needs_nothing_else(data, run):
    write_map("named.tif", Labels.from_codes(data[1], names=NAMES), read_scene("cube.tif"))
    line = "classify cube.tif --labels named.tif --model svm --split random:5 -o map.tif --report"
    run(f"{line} report.json")
    for _ in range(2):
        run(f"{line} report.html")
    facts, page = json.loads(Path("report.json").read_text()), Page("report.html")
    assert not page.tags & {"script", "link", "iframe", "a"}
    assert all(address.startswith("data:image/") for address in page.addresses)
    assert not re.search(r"url\(|@import", Path("report.html").read_text("utf-8"))
    for name in NAMES.values():
        assert name.replace("\a", " ") in page.text
    assert f"OA {100 * facts['scores']['oa']:.2f}" in page.text
    assert f"{facts['areas'][0]['area_m2'] / 1e4:.2f}" in page.rows[1]
    assert [[int(n or 0) for n in row[1:4]] for row in page.rows[5:8]] == facts["scores"][
        "confusion"
    ]
    assert facts["versions"]["numpy"] in page.text
    drawn = Image.open(io.BytesIO(base64.b64decode(page.addresses[2].split(",")[1])))
    assert sorted(n for n, _ in drawn.getcolors()) == sorted(
        [6, *(a["pixels"] for a in facts["areas"])]
    )


@pytest.mark.parametrize(
    ("line", "sections"),
    [
        ("cluster scenes --labels truth -k 4 --model kmeans -o maps", ["Confusion", "Spectra"]),
        ("evaluate maps --labels truth", ["Confusion"]),
    ],
)
def test_other_commands_write_html_too(data, run, line, sections):
    shutil.copytree("truth", "maps" if line.startswith("evaluate") else "unused")
    run(f"{line} --report report.html")
    text = Page("report.html").text
    assert [one for one in ("Confusion", "Spectra") if one in text] == sections
    assert "3 scenes" in text
    assert f"pyg-hsi {line}" in text


@pytest.mark.parametrize("points", ["check.csv", "check.geojson", "check.gpkg"])
def test_points_of_a_map_without_georeference_come_back_on_their_pixels(data, run, points):
    if points.endswith("gpkg"):
        pytest.importorskip("pyogrio")
    write_map("bare.npy", data[1])
    run(f"sample bare.npy -n 40 -o {points}")
    rows, columns = stratified_sample(data[1], 40).T
    found = read_labels(points, np.ones((24, 30, 2)), field="id")
    np.testing.assert_array_equal(np.asarray(found)[rows, columns], np.arange(1, 41))


def test_a_test_field_alone_is_read_from_the_labels_file(data, run):
    even = np.arange(30) % 2 == 0
    np.savez("both.npz", first=data[1] * even, second=data[1] * ~even)
    line = "classify cube.tif --labels both.npz --field first --test-field second --model lda"
    assert "356 training and 358 test pixels" in run(f"{line} -o map.tif").out
