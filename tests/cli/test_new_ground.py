"""Other dates, unseen classes and backgrounds, from the command line."""

from pathlib import Path

import numpy as np
import pytest

import pyg_hsi
from pyg_hsi.evaluation.holdout import Holdout
from pyg_hsi.evaluation.report import Report
from tests.cli.test_commands import SEVERAL, band, load, snapshot
from tests.cli.test_results import rows

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

TRAIN = "classify cube.npy --labels known.npy --model lda"


@pytest.fixture
def ground(fields, tmp_path, monkeypatch):
    """Writes cube.npy, and known.npy with half of the labels of two of its three classes."""
    monkeypatch.chdir(tmp_path)
    cube, codes = fields
    cube[0, 0] = np.nan
    trains = (codes < 300) & (np.arange(24) % 2 == 0)[:, None]
    np.save("cube.npy", cube)
    np.save("known.npy", codes * trains)
    np.save("test.npy", codes * ~trains)
    return cube, codes


def test_a_brighter_date_is_adapted_and_the_report_says_so(ground, run):
    run(f"{TRAIN} --save m -o first.tif")
    np.save("bright.npy", 1.6 * ground[0])
    assert "Adapted bright.npy" in run("predict m bright.npy -o map.tif --report r.json").err
    assert "Adapted bright.npy" in load("r.json")["warnings"][0]
    assert np.mean((band("map.tif") == band("first.tif"))[ground[1] < 300]) == 1
    assert "Adapted" not in run("predict m bright.npy -o map.tif --adapt off").err
    assert "Adapted" not in run("predict m cube.npy -o map.tif").err
    assert "Adapted" in run("predict m cube.npy -o map.tif --adapt on").err


def test_reversed_bands_are_mapped_only_if_the_user_insists(ground, run):
    run(f"{TRAIN} --save m")
    np.save("reversed.npy", ground[0][..., ::-1])
    assert "--no-check-units" in run("predict m reversed.npy -o map.tif", status=1).err
    assert not Path("map.tif").exists()
    run("predict m reversed.npy -o map.tif --no-check-units")


def test_an_unseen_class_is_novel_and_is_scored_as_unknown(ground, run):
    cube, codes = ground
    line = f"{TRAIN} --test-labels test.npy --unknown --novelty novel.tif -o map.tif --save m"
    for _ in range(2):
        run(f"{line} --report r.json --plot map.png")
    found, tested = band("map.tif"), np.load("test.npy") > 0
    np.testing.assert_allclose(band("novel.tif"), pyg_hsi.load_model("m").novelty(cube), 1e-5)
    assert np.isnan(band("novel.tif")[0, 0])
    assert (found[codes == 300] == 11).all()
    assert np.mean(found[codes < 300] == 11) < 0.15
    assert pyg_hsi.io.read_map("map.tif")[0].classes.names == ("1", "10", "unknown")
    right = found == np.minimum(codes, 11)
    assert load("r.json")["scores"]["oa"] == pytest.approx(right[tested].mean())

    np.save("fields.npy", codes)
    run("predict m cube.npy --unknown 1% --objects fields.npy --table t.csv")
    assert [row["class"] for row in rows("t.csv")] == ["1", "10", "unknown"]


def test_folds_list_the_unknown_area_that_they_do_not_score(ground, run):
    printed = run(f"{TRAIN} --folds 2 --buffer 0 --unknown -o map.tif").out
    [row] = [line.split() for line in printed.splitlines() if line.startswith("unknown")]
    assert row == ["unknown", "-", "-", "-", "0", str((band("map.tif") == 11).sum())]


def test_novelty_beside_pictures_of_maps_is_a_geotiff(data, run):
    run(f"{SEVERAL} --split random:5 -o maps --novelty maps --format png")
    assert {path.name for path in Path("maps").glob("a.???")} == {"a.png", "a.tif"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{TRAIN} -o map.tif --unknown 5", "such as 5% or 0.05"),
        (f"{TRAIN} --novelty novel.png", "cannot hold a novelty map"),
        (f"{TRAIN} --novelty test.npy", "not known as an earlier novelty map"),
        (f"{TRAIN} --novelty cube.npy --overwrite", "is an input"),
        ("predict clusters cube.npy --novelty novel.tif", "is a clusterer"),
    ],
)
def test_mistakes_change_no_file(ground, run, line, message):
    pyg_hsi.KMeansClusterer(2).fit(ground[0]).save("clusters")
    before = snapshot()
    assert message in run(line, status=1).err
    assert snapshot() == before


def test_predict_leaves_out_the_tray_as_training_did(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    tray, rye, oat = rng.uniform(0.1, 0.9, (3, 8))
    for name, grains in {"rye": [rye], "oat": [oat], "mixed": [oat, rye, oat]}.items():
        cube = np.tile(tray, (20, 20 * len(grains), 1))
        for place, grain in enumerate(grains):
            cube[5:15, 20 * place + 5 : 20 * place + 15] = grain
        np.save(name, cube + rng.normal(0, 0.003, cube.shape))
    Path("list.csv").write_text("scene,class\nrye.npy,Rye\noat.npy,Oat\n")
    run("classify list.csv --model lda --save m")
    run("predict m mixed.npy --objects regions --table t.csv")
    found = [(row["class"], row["pixels"]) for row in rows("t.csv")]
    assert found == [("Oat", "100"), ("Rye", "100"), ("Oat", "100")]
    run("predict m mixed.npy --background keep --no-check-units -o map.tif")
    assert band("map.tif").all()


def test_the_models_own_estimate_is_printed_unless_folds_measure_it():
    class Model:
        def describe(self):
            return {
                "expected accuracy away from the labels": 0.714,
                "share of the map decided by position": 0.25,
            }

    report = Report({}, model=Model(), holdout=Holdout("none", [], []))
    assert str(report).splitlines() == [
        "Away from the labels, expect about 71% of the map to be right.",
        "25% of the map was decided by position, and not by spectrum.",
    ]
    report.folds = "5 folds"
    assert "expect" not in str(report)
