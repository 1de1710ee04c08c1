"""No command costs a file that it did not write, and each can be run again."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pyg_hsi
from tests.cli.test_commands import CLASSIFY, SEVERAL, snapshot
from tests.io.samples import envi

BENCHMARK = "benchmark cube.tif --labels labels.tif --models svm --split random:5 --seeds 1"


@pytest.fixture
def belongings(data, write_tif):
    """Files of the user's that no command below reads."""
    write_tif("other.tif", data[1])
    np.save("other.npy", data[0])
    Image.new("RGB", (4, 4)).save("photo.png")
    Path("notes.json").write_text('{\n  "settings": {}\n}')
    Path("survey.csv").write_text("scene,object,class\na,1,Oak\n")
    Path("page.html").write_text("<h1>Map report</h1>")
    envi(Path()).rename("x.img.hdr")
    pyg_hsi.write_map("drawn.tif", pyg_hsi.Labels.from_codes(data[1]))
    for name in "map.tif", "locked.tif":
        pyg_hsi.write_map(name, data[1])
    Path("locked.tif").chmod(0o444)


REFUSED = {
    f"{CLASSIFY} -o x.hdr": "x.img",
    f"{CLASSIFY} -o other.tif": "other.tif",
    f"{CLASSIFY} -o other.npy": "other.npy",
    f"{CLASSIFY} -o photo.png": "photo.png",
    f"{CLASSIFY} -o drawn.tif": "drawn.tif",
    f"{CLASSIFY} -o locked.tif": "locked.tif is read-only",
    f"{CLASSIFY} --save other.npy": "other.npy",
    f"{CLASSIFY} --save map.tif": "map.tif",
    f"{CLASSIFY} -o new.tif --confidence map.tif": "map.tif",
    "evaluate map.tif --labels labels.tif --report notes.json": "notes.json",
    f"{CLASSIFY} --table survey.csv": "survey.csv",
    f"{CLASSIFY} -o new.tif --report page.html": "page.html",
    "sample map.tif -n 20 -o survey.csv": "survey.csv",
    "info cube.tif --plot photo.png": "photo.png",
}


@pytest.mark.parametrize(("line", "message"), REFUSED.items())
def test_a_users_file_is_replaced_only_on_request(belongings, run, monkeypatch, line, message):
    before = snapshot()
    with monkeypatch.context() as patch:
        patch.setattr(pyg_hsi.Scene, "__init__", lambda *_, **__: pytest.fail("work began"))
        printed = run(line, status=1).err
    assert message in printed
    assert "--overwrite" in printed
    assert snapshot() == before
    run(f"{line} --overwrite")
    named = Path(message.split()[0])
    assert named.read_bytes() != before[named]


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ("-o cube.tif", "is an input"),
        ("-o new.tif --report labels.tif.aux.xml", "is an input"),
        ("--mask x.img.hdr -o x.hdr", "is an input"),
        ("--objects x.img.hdr --save x.img", "is an input"),
        ("-o new.npy --report new.npy.aux.xml", "Two outputs"),
        ("-o new.tif --report new.tif.ovr", "Two outputs"),
        ("-o new.hdr --save new.img.hdr", "Two outputs"),
    ],
)
def test_overwrite_allows_no_input_and_no_clash(belongings, run, outputs, message):
    before = snapshot()
    assert message in run(f"{CLASSIFY} {outputs} --overwrite", status=1).err
    assert snapshot() == before


def test_a_public_scenes_file_is_an_input(run, monkeypatch):
    monkeypatch.setattr("pyg_hsi.workflows.jobs._build", lambda *_: pytest.fail("work began"))
    bundled = Path(pyg_hsi.__file__).parent / "datasets/indian_pines.npz"
    monkeypatch.chdir(bundled.parent)
    line = f"classify indian_pines --save {bundled.name} --overwrite"
    assert "is an input" in run(line, status=1).err


def test_a_folder_of_other_cubes_is_left_alone(data, run):
    run(f"{SEVERAL} --save m")
    Path("day2").mkdir()
    envi(Path("day2")).rename("day2/c.img.hdr")
    Path("day2/x.img").rename("day2/c.img")
    before = snapshot()
    assert "c.img" in run("predict m scenes -o day2 --format hdr", status=1).err
    assert snapshot() == before


@pytest.mark.parametrize(
    ("raster", "picture"), [("tif", "png"), ("hdr", "svg"), ("npy", "pdf"), ("png", "jpg")]
)
def test_the_same_command_runs_again(data, run, raster, picture):
    rasters = f"-o map.{raster} --confidence sure.{raster}"
    line = f"{CLASSIFY} --split random:5 {rasters} --save m --report r --confusion c.{picture}"
    run(line)
    files = set(snapshot())
    run(f"{line} --seed 1")
    assert json.loads(Path("r").read_text())["settings"]["seed"] == 1
    if raster != "hdr":  # the sidecars of a deleted map are known by themselves
        for name in "map", "sure":
            Path(f"{name}.{raster}").unlink()
    run(f"predict m cube.tif {rasters}")
    assert set(snapshot()) == files


def test_a_benchmark_keeps_a_users_table(data, run):
    Path("out").mkdir()
    Path("out/results.csv").write_text("plot,yield\n")
    assert "results.csv" in run(f"{BENCHMARK} -o out", status=1).err
    assert os.listdir("out") == ["results.csv"]  # noqa: PTH208
    run(f"{BENCHMARK} -o out --overwrite")
    run(f"{BENCHMARK} -o out")


def test_a_failed_scene_keeps_no_earlier_map(data, run):
    run(f"{SEVERAL} -o maps --confidence sure --format hdr --save m")
    os.truncate("scenes/b.tif", 3000)
    printed = run("predict m scenes -o maps --confidence sure --format hdr", status=1).err
    assert "Removed maps/b.hdr" in printed
    for folder in "maps", "sure":
        assert {path.stem for path in Path(folder).iterdir()} == {"a", "c"}


def test_a_failed_scene_costs_no_file_of_the_users(data, run):
    run(f"{SEVERAL} --save m")
    os.truncate("scenes/b.tif", 3000)
    before = Path("truth/b.tif").read_bytes()
    run("predict m scenes -o truth --overwrite", status=1)
    assert Path("truth/b.tif").read_bytes() == before


@pytest.mark.parametrize("locked", ["map.tif", "sure.img", "m", "r.json"])
def test_a_rename_that_fails_leaves_all_as_it_was(data, run, monkeypatch, locked):
    line = f"{CLASSIFY} -o map.tif --confidence sure.hdr --save m --report r.json"
    run(line)
    Path("map.tif.ovr").write_text("overviews")
    before = snapshot()

    def guard(rename):
        def guarded(source, target):
            if locked in (Path(source).name, Path(target).name):  # as Windows does to an open file
                raise PermissionError(13, "Permission denied")
            rename(source, target)

        return guarded

    for name in "rename", "replace":
        monkeypatch.setattr(os, name, guard(getattr(os, name)))
    assert f"Cannot write {locked}" in run(f"{line} --seed 1", status=1).err
    assert snapshot() == before


@pytest.mark.parametrize("ending", ["tif", "hdr", "npy", "png"])
def test_a_map_of_clusters_is_matched_unasked(data, run, ending):
    run(f"cluster cube.tif -k 3 --model kmeans --labels labels.tif -o c.{ending} --report r")
    scores = json.loads(run(f"evaluate c.{ending} --labels labels.tif --json").out)["scores"]
    assert scores["acc"] == json.loads(Path("r").read_text())["scores"]["acc"] > 0.8
    assert "oa" not in scores


@pytest.mark.parametrize("folder", ["truth", "scenes"])
def test_maps_among_the_inputs_are_not_read_by_the_next_run(data, run, folder):
    for path in list(Path("truth").iterdir()):
        path.rename(path.with_stem(f"{path.stem}_gt"))
    line = f"{SEVERAL} --split random:3 -o {folder} --format npy --report r"
    scores = []
    for _ in range(2):
        run(line)
        scores.append(json.loads(Path("r").read_text())["scores"])
    assert scores[0] == scores[1]
    assert scores[0]["oa"] < 1
    scored = json.loads(run(f"evaluate {folder} --labels truth --json").out)["scores"]
    assert scored["oa"] == pytest.approx(scores[0]["oa"], abs=0.01)
