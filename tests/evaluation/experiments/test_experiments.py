import csv
import importlib
import json
import sys

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import cohen_kappa_score

from pyg_hsi import InputError, Scene, SVMClassifier, benchmark, split
from pyg_hsi.evaluation.experiments.fingerprint import fingerprint

FITS = []


class Majority:
    """An estimator that inherits nothing, and notes what it was trained on."""

    def __init__(self, fail_at: int = -1, width: int = 0, random_state=None):
        self.fail_at, self.random_state = fail_at, random_state

    def fit(self, scene, labels):
        if len(FITS) == self.fail_at:
            FITS.append(None)
            raise KeyboardInterrupt
        FITS.append(np.asarray(labels))
        self.code_ = labels.classes.codes[labels.counts().argmax()]

    def predict(self, scene):
        return np.full(scene.shape[:2], self.code_)


@pytest.fixture
def noisy(fields, monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # most of a tiny run's time
    cube, codes = fields
    FITS.clear()
    return cube + np.random.default_rng(1).normal(0, 1500, cube.shape), codes


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("pyg_hsi.evaluation.experiments.figures.draw_figures", lambda *_: [])


def test_every_form_holds_the_scores_of_separate_runs(noisy, tmp_path):
    cube, codes = noisy
    results = benchmark(cube, codes, ["svm", Majority], "random:10%", seeds=3, folder=tmp_path)
    kappas = []
    for seed in range(3):
        train, test = map(np.asarray, split(codes, "random:10%", seed))
        class_map = SVMClassifier().fit(cube, train).predict(cube)
        kappas.append(cohen_kappa_score(test[test > 0], class_map[test > 0]))
        np.testing.assert_array_equal(FITS[seed], train)
        with np.load(tmp_path / f"splits/random_10pct-seed{seed}-test.npz") as saved:
            np.testing.assert_array_equal(saved["scene_0"], test)
    mean, std = np.mean(kappas), np.std(kappas, ddof=1)
    assert std > 0
    cell = f"{100 * mean:.2f} ± {100 * std:.2f}"
    markdown, latex = ((tmp_path / f"results.{end}").read_text("utf-8") for end in ("md", "tex"))
    assert cell in str(results)
    assert cell in markdown
    assert cell.replace("±", r"$\pm$") in latex
    assert all("within 7 of a training pixel" in text for text in (str(results), markdown, latex))
    svm, majority = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    assert float(svm["kappa % std"]) == pytest.approx(100 * std, abs=1e-3)
    assert (majority["Split"], float(majority["1 % mean"])) == ("random:10%", 100)
    stored = json.loads((tmp_path / "results.json").read_text())["models"][0]
    assert stored["kappa"] == pytest.approx({"mean": mean, "std": std})
    assert stored["train_seconds"]["mean"] > 0
    assert len([*tmp_path.glob("maps.png"), *tmp_path.glob("confusion/*.png")]) == 3


def test_an_interrupted_benchmark_goes_on_where_it_stopped(noisy, tmp_path, no_figures):
    arguments = *noisy, [Majority], "random:5"
    with pytest.raises(KeyboardInterrupt):
        benchmark(*arguments, seeds=4, folder=tmp_path, settings={"fail_at": 2})
    assert not list(tmp_path.glob("results*"))
    results = benchmark(*arguments, seeds=4, folder=tmp_path, settings={"fail_at": 2})
    assert len(FITS) == 5
    assert [run.record["seed"] for run in results["Majority"].runs] == [0, 1, 2, 3]
    next(tmp_path.glob("runs/*.json")).write_text("{")
    benchmark(*arguments, seeds=4, folder=tmp_path, settings={"fail_at": 2})
    assert len(FITS) == 6


def test_no_change_reuses_a_stale_run(noisy, tmp_path, no_figures):
    cube, codes = noisy
    one_value, one_label = cube.copy(), codes.copy()
    one_value[5, 5, 5] += 1
    one_label[0, 0] = 10
    usual = {"scene": cube, "labels": codes, "split": "blocks:30%", "seeds": [0]}
    changes = [
        {},
        {"scene": one_value},
        {"scene": Scene(cube, bad_bands=[3])},
        {"scene": Scene(cube, mask=np.tri(24, 30, 20))},
        {"labels": one_label},
        {"split": "blocks:31%"},
        {"buffer": 1},
        {"seeds": [1]},
        {"settings": {"width": 1}},
    ]
    for count, change in enumerate(changes, 1):
        for _ in range(2):
            benchmark(models=[Majority], folder=tmp_path, **usual | change)
            assert len(FITS) == count, change


OWN_MODEL = """
from sklearn.dummy import DummyClassifier

class Model(DummyClassifier):
    def fit(self, X, y):
        from own_layer import FITS
        FITS.append(1)
        return super().fit(X, y)
"""


def test_editing_a_module_that_a_model_imports_repeats_its_runs(
    noisy, tmp_path, monkeypatch, no_figures
):
    (tmp_path / "own_model.py").write_text(OWN_MODEL)
    (tmp_path / "own_layer.py").write_text("FITS = []")
    monkeypatch.syspath_prepend(tmp_path)
    model = importlib.import_module("own_model").Model

    def fits():
        benchmark(*noisy, [model], "random:5", seeds=1, folder=tmp_path)
        return len(sys.modules["own_layer"].FITS)

    assert (fits(), fits()) == (1, 1)
    (tmp_path / "unused.py").write_text("WIDTH = 2")
    assert fits() == 1
    (tmp_path / "own_layer.py").write_text("FITS = []  # edited")
    assert (fits(), fits()) == (2, 3)  # what ran is still the old module
    del sys.modules["own_model"], sys.modules["own_layer"]
    assert fingerprint(model) != fingerprint(model)


def test_functions_differ_by_their_code_and_closure():
    def scaled(factor):
        return lambda x: factor * x

    assert fingerprint(scaled(2)) == fingerprint(scaled(2)) != fingerprint(scaled(3))
    assert len({fingerprint(one) for one in (lambda: 1, lambda: 2)}) == 2


def test_a_folder_is_written_twice_but_nothing_else_in_it_is_replaced(noisy, tmp_path):
    arguments = *noisy, [Majority], "random:5"
    for _ in range(2):
        benchmark(*arguments, seeds=1, folder=tmp_path)
    written = [one for one in tmp_path.rglob("*.*") if one.parent.name != "runs"]
    assert len(written) == 8
    for file in written:
        ours = file.read_bytes()
        file.write_text("mine")
        with pytest.raises(InputError, match=file.name):
            benchmark(*arguments, seeds=2, folder=tmp_path)
        assert (file.read_text(), len(FITS)) == ("mine", 1)
        file.write_bytes(ours)
    file.write_text("mine")
    with pytest.raises(InputError, match="is an input"):
        benchmark(*arguments, seeds=1, folder=tmp_path, overwrite=True, inputs=[file])
    benchmark(*arguments, seeds=1, folder=tmp_path, overwrite=True)
    assert file.read_bytes() != b"mine"


def test_sweeps_vary_one_thing_at_a_time(noisy, tmp_path):
    sweep = {"C": ["0.01", 100.0], "split": ["random:2", "random:9"]}
    results = benchmark(
        *noisy, ["svm", Majority], "random:9", seeds=1, folder=tmp_path, sweep=sweep
    )
    assert results["svm C=0.01"].runs[0].record["settings"]["C"] == 0.01
    assert results["svm split=random:2"].splits[0]["train_pixels"] == 6
    assert results["svm C=100.0"].runs[0] is results["svm split=random:9"].runs[0]
    assert len(FITS) == 2
    assert (tmp_path / "sweep.png").is_file()


def test_a_models_own_setting_stands_over_the_shared_one(noisy):
    models = {"own": "forest+n-estimators=2", "shared": "forest"}
    results = benchmark(*noisy, models, "random:5", seeds=np.int64(1), settings={"n_estimators": 3})
    trees = [results[name].runs[0].record["settings"]["n_estimators"] for name in models]
    assert trees == [2, 3]


def test_clusterers_are_scored_on_all_labels(fields, tmp_path):
    results = benchmark(*fields, {"mine": "sklearn.cluster:KMeans"}, seeds=2, folder=tmp_path)
    assert results["mine"].values("acc") == [1, 1]
    assert results["mine"].runs[0].record["scores"]["pixels"] == 720
    assert "ARI" in str(results)


def test_several_scenes(noisy):
    cube, codes = noisy
    results = benchmark([cube, cube[4:]], [codes, codes[4:]], ["svm"], "scenes:50%", seeds=1)
    assert results["svm"].runs[0].record["scores"]["pixels"] in (720, 600)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"split": None}, "give a split"),
        ({"split": "half"}, "Cannot understand the split"),
        ({"labels": [np.eye(24, 30) + 1] * 2}, "1 scenes but labels for 2"),
        ({"models": [AgglomerativeClustering()]}, "lacks fit or predict"),
        ({"seeds": 0}, "one seed or more"),
        ({"settings": {"epochs": 1}}, "no setting of Majority"),
        ({"sweep": {"width": ["1", "wide"]}}, "whole number"),
        ({"sweep": {"split": ["random:5", "random:0"]}}, "Cannot understand the split"),
        ({"models": [Majority, Majority]}, "same name"),
        ({"models": [Majority, "sklearn.cluster:KMeans"]}, "clusterers apart"),
    ],
)
def test_mistakes_are_refused_before_any_run(noisy, arguments, message):
    usual = {"scene": noisy[0], "labels": noisy[1], "models": [Majority], "split": "random:5"}
    with pytest.raises(InputError, match=message):
        benchmark(**usual | arguments)
    assert not FITS
