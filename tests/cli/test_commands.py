import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image
from sklearn import metrics

import pyg_hsi
from pyg_hsi import ForestClassifier, workflows
from pyg_hsi.workflows import Outputs, Source

FOREST = "classify cube.tif --model forest --set n_estimators=9"
CLASSIFY = f"{FOREST} --labels labels.tif"
SEVERAL = "classify scenes --labels truth --model svm"


def band(path):
    with rasterio.open(path) as file:
        return file.read(1)


def load(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(Path(path).read_text(), parse_constant=refuse)


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_info(data, run):
    facts = json.loads(run("info cube.tif --labels labels.tif --drop-bands 1-2 --json").out)
    expected = {"height": 24, "width": 30, "bands": 12, "good_bands": 9, "valid_pixels": 714}
    assert facts | expected | {"wavelengths_nm": None, "crs": "EPSG:32633"} == facts
    assert [one["pixels"] for one in facts["classes"]] == [282, 289, 143]
    text = run("info cube.tif --drop-bands 1-2 --plot info.png").out
    assert "1-2 (flagged); 5 (nodata)" in text
    assert Image.open("info.png").format == "PNG"
    assert len(json.loads(run("info scenes --json").out)["scenes"]) == 3


def test_classify_reports_what_scikit_learn_finds_in_its_files(data, run, monkeypatch):
    monkeypatch.setattr("pyg_hsi.data.cube._WINDOW_VALUES", 2000)
    printed = run(
        f"{CLASSIFY} --split random:10 --seed 3 -o map.tif --confidence sure.tif --report r.json "
        "--plot map.png --confusion confusion.png"
    )
    cube, codes = data
    valid = np.isfinite(cube[..., 0])
    train, test = map(np.asarray, pyg_hsi.split(codes * valid, "random:10", seed=3))
    class_map, confidence, report = band("map.tif"), band("sure.tif"), load("r.json")
    model = ForestClassifier(9, random_state=3).fit(cube, train)
    np.testing.assert_array_equal(class_map, model.predict(cube))
    np.testing.assert_array_equal(confidence, model.predict_proba(cube).max(-1))
    np.testing.assert_array_equal(class_map > 0, valid)
    pair, sure = (test[test > 0], class_map[test > 0]), confidence[test > 0]
    scores = report["scores"]
    assert scores["oa"] == pytest.approx(metrics.accuracy_score(*pair))
    assert scores["oa"] < 1
    users = [one["user_accuracy"] for one in scores["per_class"]]
    np.testing.assert_allclose(users, metrics.precision_score(*pair, average=None))
    gaps = [(sure - np.equal(*pair))[sure == level].sum() for level in np.unique(sure)]
    assert scores["calibration_error"] == pytest.approx(np.abs(gaps).sum() / len(sure), abs=1e-6)
    areas = {one["code"]: one["area_m2"] for one in report["areas"]}
    pixel = (30 / 0.999723) ** 2  # by UTM's scale factor 100 km from the central meridian
    assert areas == pytest.approx({n: pixel * (class_map == n).sum() for n in (1, 10, 300)}, 1e-5)
    assert report["split"]["train_pixels"] == 30
    assert report["model"]["settings"] == {"n_estimators": 9, "random_state": 3}
    assert {"read", "train", "predict"} <= report["seconds"].keys()
    assert f"OA {100 * scores['oa']:.2f}" in printed.out
    assert "within 7 of a training pixel" in printed.out
    assert "5 (nodata)" in printed.err
    assert all(Image.open(name).format == "PNG" for name in ("map.png", "confusion.png"))


def test_without_a_split_no_accuracy_is_shown(data, run):
    printed = run(f"{CLASSIFY} -o map.npy --report r.json --quiet")
    assert "OA" not in printed.out
    assert not printed.err
    assert load("r.json")["scores"] is None


def test_test_labels_change_no_pixel_and_never_score_training_pixels(data, run):
    codes = data[1]
    np.save("train.npy", codes * (np.arange(30) % 7 == 5))
    np.save("other.npy", np.where(codes == 1, 77, codes))
    for name in "labels.tif", "other.npy":
        run(f"{FOREST} --labels train.npy --test-labels {name} -o {name}.npy --report r.json")
        assert load("r.json")["scores"]["pixels"] == 714 - 4 * 24
    np.testing.assert_array_equal(np.load("labels.tif.npy"), np.load("other.npy.npy"))
    assert load("r.json")["scores"]["per_class"][2]["producer_accuracy"] == 0


@pytest.mark.parametrize("ending", ["tif", "hdr", "npy", "png"])
def test_predict_and_evaluate_repeat_classify(data, run, ending):
    run(f"{CLASSIFY} --split random:10 -o map.tif --save m.model")
    run(f"predict m.model cube.tif -o again.{ending}")
    scores = json.loads(run(f"evaluate again.{ending} --labels labels.tif --json").out)["scores"]
    class_map = band("map.tif")
    expected = metrics.confusion_matrix(data[1][class_map > 0], class_map[class_map > 0])
    assert scores["confusion"] == expected.tolist()
    assert scores["unmapped_pixels"] == 6


def test_zero_as_a_class(data, run):
    np.save("zero.npy", np.where(data[1] == 300, 0, data[1]))
    run(f"{FOREST} --labels zero.npy --zero-is-class -o map.tif --report r.json")
    assert sum(one["pixels"] for one in load("r.json")["areas"]) == 714
    assert "on 714 pixels" in run("evaluate map.tif --labels zero.npy --zero-is-class").out


def test_clusters_are_shared_and_labels_only_score_them(data, run):
    run("cluster scenes -k 3 --model kmeans -o plain")
    run("cluster scenes -k 3 --model kmeans --labels truth -o maps --report r.json --plot p.png")
    maps, truth = ([band(f"{to}/{name}.tif") for name in "abc"] for to in ("maps", "truth"))
    np.testing.assert_array_equal(maps[0], band("plain/a.tif"))
    np.testing.assert_array_equal(maps[0][5:], maps[1][:, :25])
    pair = (np.concatenate([a[b > 0] for a, b in zip(each, maps)]) for each in (truth, maps))
    ari = metrics.adjusted_rand_score(*pair)
    assert load("r.json")["scores"]["ari"] == pytest.approx(ari)
    assert f"ARI {100 * ari:.2f}" in run("evaluate maps --labels truth --clusters").out


def test_a_list_is_split_by_scene(data, run):
    rows = "".join(f"scenes/{name}.tif;truth/{name}.tif\r\n" for name in "abc")
    Path("list.csv").write_text(f"scene;labels\r\n{rows}", "utf-8-sig")
    run(
        "classify list.csv --model svm --split scenes:70% -o maps --report maps/r.json --format npy"
    )
    assert load("maps/r.json")["split"]["test_pixels"] in (594, 570, 360)
    assert [np.load(f"maps/{name}.npy").shape for name in "abc"] == [(24, 25), (19, 30), (15, 24)]


def test_one_broken_scene_does_not_stop_the_others(data, run):
    run(f"{SEVERAL} -o maps --save m.model")
    os.truncate("scenes/b.tif", 3000)
    printed = run("predict m.model scenes -o again --confidence sure --report r.json -q", status=1)
    assert "b was not mapped" in printed.err
    assert list(load("r.json")["failures"]) == ["b"]
    assert sorted(path.name for path in Path("sure").iterdir()) == ["a.tif", "c.tif"]
    for name in "ac":
        np.testing.assert_array_equal(band(f"again/{name}.tif"), band(f"maps/{name}.tif"))
    before = snapshot()
    assert "b.tif" in run(f"{SEVERAL} -o new", status=1).err
    assert snapshot() == before


def test_the_report_is_written_when_no_scene_is_left_to_draw(data, run):
    run(f"{SEVERAL} --save m.model")
    for name in "abc":
        os.truncate(f"scenes/{name}.tif", 3000)
    printed = run("predict m.model scenes -o maps --plot p.png --report r.json", status=1)
    assert "3 of 3 scenes failed" in printed.err
    assert list(load("r.json")["failures"]) == ["a", "b", "c"]
    assert not Path("p.png").exists()


def test_an_output_that_a_job_lacks_is_refused_at_once(data):
    with pytest.raises(pyg_hsi.InputError, match="predict has no confusion"):
        workflows.predict("m.model", Source("cube.tif"), Outputs("map.tif", confusion="c.png"))
    with pytest.raises(pyg_hsi.InputError, match="score has no plot"):
        workflows.score(Source("labels.tif", "labels.tif"), Outputs(plot="p.png"))


def test_areas_on_a_grid_in_degrees_add_up_to_the_earths(data, run, write_tif):
    world = np.ones((180, 360), np.uint8)
    write_tif("world.tif", world, "EPSG:4326", rasterio.Affine(1, 0, -180, 0, -1, 90))
    run("evaluate world.tif --labels world.tif --report r.json")
    assert load("r.json")["areas"][0]["area_m2"] == pytest.approx(5.10065622e14, rel=1e-4)


def test_a_users_network_from_the_current_folder(data, run, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    Path("own_network.py").write_text(
        "import torch, torch_geometric\n"
        "class Net(torch.nn.Linear):\n"
        "    def forward(self, data):\n"
        "        return torch_geometric.nn.global_mean_pool(super().forward(data.x), data.batch)\n"
    )
    common = "cube.tif --labels labels.tif --split random:5 --set epochs=1 --set patch_size=3"
    run(f"benchmark {common} --models svm,own_network:Net --seeds 1 --seed 4 -o results")
    svm, net = load("results/results.json")["models"]
    assert (svm["parameters"]["mean"], net["parameters"]["mean"]) == (None, 12 * 3)
    outputs = "-o a.npy --save m --report r.json --history h.png"
    run(f"classify {common} --model own_network:Net --seed 4 {outputs}")
    assert Image.open("h.png").format == "PNG"
    assert load("r.json")["scores"]["oa"] == net["oa"]["mean"]
    run("predict m cube.tif --network own_network:Net -o b.npy")
    np.testing.assert_array_equal(np.load("a.npy"), np.load("b.npy"))


def test_saved_splits_repeat_a_run_and_are_not_replaced_as_inputs(data, run):
    run("benchmark cube.tif --labels labels.tif --models svm --split random:5 --seeds 1 -o out")
    saved = "--labels out/splits/random_5-seed0-train.npz"
    test = "--test-labels out/splits/random_5-seed0-test.npz"
    run(f"classify cube.tif {saved} {test} --model svm -o map.npy --report r.json")
    assert load("r.json")["scores"]["oa"] == load("out/results.json")["models"][0]["oa"]["mean"]
    again = f"benchmark cube.tif {saved} --models svm --split random:5 -o out"
    assert "is an input" in run(again, status=1).err


MISTAKES = {
    "info nothing.tif": "no file nothing.tif",
    "classify cube.tif -o map.tif": "--labels",
    f"{FOREST} --labels nothing.tif -o map.tif": "no file nothing.tif",
    f"{FOREST} --labels small.npy -o map.tif": "3 x 3",
    f"{FOREST} --labels one.npy -o map.tif": "two classes",
    f"{CLASSIFY} --split half -o map.tif": "random:5%",
    f"{CLASSIFY} --split random:5 --test-labels labels.tif -o map.tif": "not both",
    f"{CLASSIFY} --test-labels labels.tif -o map.tif": "also a training label",
    f"{CLASSIFY} --set trees=3 -o map.tif": "Known: n_estimators, random_state",
    f"{CLASSIFY} --set n_estimators=many -o map.tif": "whole number",
    f"{CLASSIFY} --set n_estimators=0 -o map.tif --save m": "at least 1",
    f"{CLASSIFY} --seed -1 -o map.tif": "seed",
    f"{CLASSIFY} --model kmeans -o map.tif": "pyg-hsi cluster",
    f"{CLASSIFY} --model best -o map.tif": "Choose from diffusion",
    f"{CLASSIFY} -o map.jpg": ".tif, .hdr",
    f"{CLASSIFY} -o nowhere/map.tif": "no folder nowhere",
    f"{CLASSIFY} -o map.tif --plot map.doc": ".png",
    f"{CLASSIFY} -o map.png --plot map.png": "Two outputs",
    f"{CLASSIFY} -o map.tif --confusion c.png": "needs test pixels",
    f"{CLASSIFY} -o map.tif --history h.png": "no history",
    f"{CLASSIFY} --folds 3 --split random:5": "Leave out --split",
    f"{CLASSIFY} -o map.tif --fold-by regions": "--folds",
    f"{CLASSIFY} -o cube.tif": "is an input",
    f"{CLASSIFY} -o link.tif": "is an input",
    f"{CLASSIFY} -o map.tif --report labels.tif": "is an input",
    f"{FOREST} --labels envi.img -o map.tif --save envi.hdr": "is an input",
    f"{SEVERAL} -o truth": "is an input",
    f"{SEVERAL} -o map.tif": "give a folder",
    "cluster cube.tif -k 1 --model kmeans -o map.tif": "from 2",
    "predict cube.tif cube.tif -o map.tif": "not a pyg_hsi model",
    "evaluate map.tif --labels small.npy": "3 x 3",
    "benchmark cube.tif --labels labels.tif --models svm -o results": "give a split",
    "benchmark cube.tif --labels labels.tif --models svm --split random:5 -o map.tif": "folder",
}


@pytest.mark.parametrize(("line", "message"), MISTAKES.items())
def test_a_mistake_gets_one_message_and_changes_no_file(data, run, line, message):
    np.save("small.npy", np.eye(3, dtype=int))
    np.save("one.npy", np.ones((24, 30), int))
    Path("link.tif").symlink_to("labels.tif")
    for name in "map.tif", "envi.hdr":
        pyg_hsi.write_map(name, data[1])
    before = snapshot()
    printed = run(f"{line} --quiet", status=1)
    assert message in printed.err
    assert (printed.err.count("\n"), printed.out) == (1, "")
    assert snapshot() == before


def test_a_wrong_command_line_points_to_the_help(run):
    assert "pyg-hsi cluster --help" in run("cluster cube.tif -o map.tif", status=2).err
    assert "benchmark" in run("", status=2).err


@pytest.mark.parametrize(
    "step", ["ForestClassifier._fit", "ForestClassifier._predict_tile", "plot.Picture.savefig"]
)
def test_ctrl_c_leaves_earlier_outputs_as_they_were(data, run, monkeypatch, step):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    line = f"{CLASSIFY} -o map.tif --save m.model --report r.json --plot p.png"
    run(f"{line} --seed 1")
    before = snapshot()
    monkeypatch.setattr(f"pyg_hsi.{step}", interrupt)
    run(line, status=130)
    assert snapshot() == before


def test_a_gpu_out_of_memory_gets_the_remedy_and_a_bug_its_traceback(data, run, monkeypatch):
    def fail(*_):
        raise RuntimeError(causes.pop())

    causes = ["a bug", "CUDA out of memory. Tried to allocate 2.00 GiB"]
    monkeypatch.setattr("pyg_hsi.ForestClassifier._fit", fail)
    assert "--device cpu" in run(f"{CLASSIFY} -o map.tif", status=1).err
    with pytest.raises(RuntimeError, match="a bug"):
        run(f"{CLASSIFY} -o map.tif")


def test_a_model_can_be_saved_without_a_map_but_something_must_be_kept(data, run):
    before = set(snapshot())
    run(f"{SEVERAL} --save lab.model")
    assert set(snapshot()) - before == {Path("lab.model")}
    assert pyg_hsi.load_model("lab.model").classes_.tolist() == [1, 10, 300]
    assert "--save" in run(SEVERAL, 2).err
    assert "--output" in run("predict lab.model scenes", 2).err


def test_the_picture_says_which_scenes_were_held_out(data, run, monkeypatch):
    titles = []
    monkeypatch.setattr("pyg_hsi.plot.maps.draw_panel", lambda _, panel: titles.append(panel.title))
    run(f"{SEVERAL} --split scenes:70% -o maps --plot maps.png")
    trained = pyg_hsi.split([np.ones((1, 1))] * 3, "scenes:70%")[0]
    assert titles[1::3] == [
        f"{'Training' if one.counts()[0] else 'Test'} labels" for one in trained
    ]


def test_info_gives_wavenumbers_as_they_were_declared(data, run):
    np.savez("ftir.npz", cube=data[0], wavenumbers=np.linspace(900, 1800, 12))
    assert "Wavenumbers    900 to 1800 cm-1" in run("info ftir.npz").out
