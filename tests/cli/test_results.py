"""Objects and their table, a minimum area, and polygons."""

import csv
import json
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import rasterio
import shapely
from rasterio.features import rasterize
from scipy import ndimage

import pyg_hsi
from tests.cli.test_commands import CLASSIFY, SEVERAL, band, load, snapshot
from tests.io.maps.test_maps import room_for
from tests.postprocess.test_sieve import region_sizes

pyogrio = pytest.importorskip("pyogrio")

FEW = f"{CLASSIFY} --split random:3"


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def features(path):
    meta, _, wkb, columns = pyogrio.raw.read(path)
    return shapely.from_wkb(wkb), dict(zip(meta["fields"], columns)), meta["crs"]


@pytest.fixture
def plots(data, write_tif):
    """Squares of 6 x 5 pixels, with none in the last rows."""
    row, column = np.indices(data[1].shape)
    ids = np.where(row < 18, 100 * (row // 6 + 1) + column // 5, 0).astype(np.int32)
    write_tif("plots.tif", ids)
    return ids


def test_each_object_gets_its_most_probable_class(data, plots, run, monkeypatch):
    monkeypatch.setattr("pyg_hsi.data.cube._WINDOW_VALUES", 2000)
    run(f"{FEW} --objects plots.tif -o map.tif --confidence sure.tif --table t.csv --save m")
    model = pyg_hsi.load_model("m")
    expected, probabilities = model.predict(data[0]), model.predict_proba(data[0])
    sure = probabilities.max(-1)
    assert [int(row["object"]) for row in rows("t.csv")] == np.unique(plots)[1:].tolist()
    for row in rows("t.csv"):
        inside = (plots == int(row["object"])) & (expected > 0)
        mean = probabilities[inside].mean(0)
        assert float(row["share_10"]) == pytest.approx((expected[inside] == 10).mean(), abs=1e-6)
        expected[inside], sure[inside] = model.classes_[mean.argmax()], mean.max()
        assert (row["scene"], int(row["pixels"])) == ("cube", inside.sum())
        assert int(row["class"]) == expected[inside][0]
        assert float(row["confidence"]) == pytest.approx(mean.max(), abs=1e-5)
    np.testing.assert_array_equal(band("map.tif"), expected)
    np.testing.assert_allclose(band("sure.tif"), sure, 1e-5)
    run("predict m cube.tif --objects plots.tif --table again.csv --report r.json")
    assert rows("again.csv") == rows("t.csv")
    counts = {one["name"]: one["objects"] for one in load("r.json")["areas"]}
    assert counts == Counter(row["class"] for row in rows("t.csv"))


def test_a_split_by_regions_keeps_objects_whole_and_scores_them(data, plots):
    source = pyg_hsi.workflows.Source("cube.tif", "labels.tif")
    outputs = pyg_hsi.workflows.Outputs()
    report = pyg_hsi.workflows.classify(
        source, outputs, "svm", split="regions:50%", objects="plots.tif"
    )
    pure = [n for n in np.unique(plots)[1:] if len(set(data[1][plots == n])) == 1]
    trained, tested = (
        set(plots[one[0].labelled]) for one in (report.holdout.train, report.holdout.test)
    )
    assert not trained & tested & set(pure)
    assert report.scores.by_object.confusion.sum() == len(tested - {0})


def test_regions_and_scenes_as_objects(data, run):
    np.save("mask.npy", np.broadcast_to(np.arange(30) % 10 > 0, (24, 30)))
    run(f"{FEW} --mask mask.npy --objects regions -o map.tif --table t.csv")
    assert [row["pixels"] for row in rows("t.csv")] == ["212", "216", "216"]
    assert all(len(set(band("map.tif")[2:, at + 1 : at + 10].flat)) == 1 for at in (0, 10, 20))
    run(f"{SEVERAL} --objects scenes -o maps --table t.csv")
    for row in rows("t.csv"):
        assert set(band(f"maps/{row['scene']}.tif").flat) - {0} == {int(row["class"])}


def test_without_objects_the_table_has_each_scenes_cover(data, run):
    run(f"{SEVERAL} --split random:3 --min-area 9 -o maps --table t.csv")
    for name, row in zip("abc", rows("t.csv"), strict=True):
        codes = band(f"maps/{name}.tif")
        assert (row["scene"], row["object"], int(row["pixels"])) == (name, "", (codes > 0).sum())
        assert float(row["share_300"]) == pytest.approx((codes[codes > 0] == 300).mean(), abs=1e-6)


def test_a_minimum_area_knows_no_tiles_and_is_what_is_scored(data, run, monkeypatch):
    run(f"{FEW} -o plain.tif")
    run(f"{FEW} --min-area 6 -o whole.tif")
    monkeypatch.setattr("pyg_hsi.data.cube._WINDOW_VALUES", 500)
    run(f"{FEW} --min-area 0.5ha -o tiled.tif --report r.json")  # 5.6 pixels of 30 m
    assert region_sizes(band("plain.tif")).min() == 1
    sieved = band("tiled.tif")
    assert region_sizes(sieved).min() >= 6
    np.testing.assert_array_equal(sieved, band("whole.tif"))
    test = np.asarray(pyg_hsi.split(data[1] * (sieved > 0), "random:3")[1])
    assert load("r.json")["scores"]["oa"] == pytest.approx((sieved == test)[test > 0].mean())
    assert load("r.json")["areas"][0]["pixels"] == (sieved == 1).sum()


def test_polygons_hold_the_map_with_its_legend_and_areas(data, plots, run, monkeypatch):
    monkeypatch.setattr("pyg_hsi.postprocess.polygons._BATCH", 20)
    Path("legend.csv").write_text("code,name,colour\n1,=Rye,#ff0000\n10,Lärche,#00ff00\n", "utf-8")
    run(f"{FEW} --save m -o map.tif")
    for _ in range(2):
        run("predict m cube.tif --classes legend.csv -o map.gpkg --report r.json")
    shapes, fields, crs = features("map.gpkg")
    with rasterio.open("map.tif") as file:
        drawn = rasterize(zip(shapes, fields["class"]), file.shape, transform=file.transform)
    np.testing.assert_array_equal(drawn, band("map.tif"))
    assert (crs, shapely.is_valid(shapes).all()) == ("EPSG:32633", True)
    assert len(shapes) == sum(ndimage.label(drawn == code)[1] for code in (1, 10, 300))
    assert {*zip(fields["name"], fields["colour"])} > {("=Rye", "#ff0000"), ("Lärche", "#00ff00")}
    for one in load("r.json")["areas"]:
        area = fields["area_m2"][fields["name"] == one["name"]].sum()
        assert area == pytest.approx(one["area_m2"])

    run("predict m cube.tif --classes legend.csv --objects plots.tif -o map.gpkg --table t.csv")
    ids = [one for one in features("map.gpkg")[1]["object"] if one]
    assert sorted(ids) == [row["object"] for row in rows("t.csv")]
    assert {row["class"] for row in rows("t.csv")} == {"'=Rye", "Lärche", "300"}


def test_a_folder_of_polygons_and_one_without_a_place(data, run):
    run(f"{SEVERAL} -o maps --confidence maps --format gpkg")
    assert {path.suffix for path in Path("maps").iterdir()} == {".gpkg", ".tif"}
    pyg_hsi.write_map("plain.gpkg", [[1, 1, 0, 2]])
    assert "as a .tif" in run("sample plain.gpkg -n 4 -o check.csv", status=1).err
    shapes, fields, crs = features("plain.gpkg")
    assert (shapely.area(shapes).tolist(), crs) == ([2, 1], None)
    assert np.isnan(fields["area_m2"]).all()


def test_files_that_the_user_added_to_are_kept(data, run):
    line = f"{FEW} -o map.gpkg --table t.csv"
    run(line)
    run(line)
    text = Path("t.csv").read_text()
    Path("t.csv").write_text(text.replace("\n", ",checked\n"))
    assert "t.csv is not known" in run(line, status=1).err
    Path("t.csv").write_text(text)
    with closing(sqlite3.connect("map.gpkg")) as file, file:
        file.execute(
            "INSERT INTO gpkg_contents (table_name, data_type) VALUES ('mine', 'features')"
        )
    assert "map.gpkg is not known" in run(line, status=1).err


@pytest.mark.parametrize("size", [5000, 60_000, 97_000])
def test_a_full_disk_leaves_no_polygons(data, size):
    before = snapshot()
    with pytest.raises(pyg_hsi.InputError, match="Cannot write"), room_for(size):
        pyg_hsi.write_map("map.gpkg", np.random.default_rng(0).integers(1, 3, (30, 30)))
    assert snapshot() == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FEW} -o map.tif --min-area 5m", "minimum area"),
        (f"{FEW} -o map.tif --objects crowns.gpkg", "no file crowns.gpkg"),
        (f"{FEW} -o map.tif --objects empty.npy", "No object"),
        (f"{FEW} -o plots.tif --objects plots.tif --overwrite", "is an input"),
        (f"{FEW} -o map.tif --confidence sure.gpkg", "cannot hold a confidence map"),
        (f"{FEW} --table t.xlsx", "in .csv"),
        ("cluster bare.npy --band-axis 2 -k 2 --model kmeans -o m.tif --min-area 1ha", "no coord"),
    ],
)
def test_mistakes_are_met_before_training(data, plots, run, monkeypatch, line, message):
    for model in pyg_hsi.ForestClassifier, pyg_hsi.KMeansClusterer:
        monkeypatch.setattr(model, "fit", lambda *_: pytest.fail("training began"))
    np.save("empty.npy", 0 * plots)
    np.save("bare.npy", data[0])
    before = snapshot()
    assert message in run(line, status=1).err
    assert snapshot() == before


def test_the_report_has_the_command_and_the_warnings_even_when_quiet(data, run):
    assert not run(line := f"{FEW} --buffer 5 -o map.tif --report r.json -q").err
    report = json.loads(Path("r.json").read_text())
    assert report["command"] == f"pyg-hsi {line}"
    assert "The buffer applies to blocks splits only." in report["warnings"]
