"""The commands of the manual's recipes, as they stand there, on real scenes."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from pyg_hsi import load_model
from pyg_hsi.io import read_map
from tests.cli.test_commands import band
from tests.cli.test_results import rows

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text("utf-8")
TREES, GRAINS, HECTARES = (
    [line.removeprefix("pyg-hsi ") for line in block.splitlines()]
    for block in re.findall(r"^```sh\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
)


@pytest.fixture
def scenes(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shared_data / "scenes"


def copy(files, folder):
    Path(folder).mkdir()
    for file in files:
        shutil.copy(file, folder)


def test_a_species_for_every_crown(scenes, run):
    names = sorted(path.name for path in (scenes / "trees/cubes").iterdir())
    old, new = names[::8], names[4::16]
    folders = {"plots": "cubes", "species": "labels", "crowns": "objects"}
    for folder, source in folders.items():
        copy([scenes / "trees" / source / name for name in old], folder)
        copy([scenes / "trees" / source / name for name in new], f"new_{folder}")
    assert "objects" in run(TREES[0]).out
    run(TREES[1])
    crowns = {name[:-4]: np.load(f"new_crowns/{name}") for name in new}
    table, truth = rows("crowns.csv"), []
    assert len(table) == sum(len(np.unique(ids[ids > 0])) for ids in crowns.values())
    for row in table:
        inside = crowns[row["scene"]] == int(row["object"])
        assert set(band(f"maps/{row['scene']}.tif")[inside]) == {int(row["class"])}
        truth.append(np.load(f"new_species/{row['scene']}.npy")[inside][0])
    right = np.equal(truth, [int(row["class"]) for row in table])
    assert right.mean() > np.bincount(truth).max() / len(truth)


def test_a_variety_for_every_grain(scenes, run):
    for file in (scenes / "grains/cubes").iterdir():
        np.save(file.name, np.load(file)[::3, ::3])  # a ninth of the pixels is quicker
    files = sorted(Path().iterdir())
    listed = "".join(f"{file},{file.name[:4]}\n" for file in files[1::3])
    Path("grains.csv").write_text(f"scene,class\n{listed}")
    copy(files[::3], "trays")
    for line in GRAINS:
        run(line)
    table = rows("varieties.csv")
    assert [row["scene"] for row in table] == [file.stem for file in files[::3]]
    model = load_model("grains.model")
    for row in table[::3]:
        votes = model.predict_proba(np.load(f"{row['scene']}.npy")).sum((0, 1))
        assert row["class"] == ("var1", "var4")[votes.argmax()]
    for row in table:
        grain = np.load(scenes / f"grains/labels/{row['scene']}.npy") > 0
        assert int(row["pixels"]) == pytest.approx(grain[::3, ::3].sum(), rel=0.2)


def test_hectares_with_intervals(scenes, run):
    pytest.importorskip("pyogrio")
    folder = scenes / "chiapas/original"
    shutil.copy(folder / "LE70220491999322EDC01_stack.gtif", "landsat.tif")
    for file in folder.glob("training_data.*"):
        shutil.copy(file, f"training{file.suffix}")
    run(HECTARES[0])
    run(HECTARES[1])
    # Nobody has checked this scene, so another model's map stands in for the ground.
    run("classify landsat.tif --labels training.shp --field class --model lda -o truth.tif")
    truth, _ = read_map("truth.tif")
    points = rows("check.csv")
    for point in points:
        point["class"] = truth.classes.names[truth.index[int(point["row"]), int(point["column"])]]
    with Path("check.csv").open("w", newline="") as file:
        csv.writer(file).writerows([points[0], *(point.values() for point in points)])
    found = json.loads(run(f"{HECTARES[2]} --json").out)["estimates"]
    page = Path("areas.html").read_text("utf-8")
    for one, pixels in zip(found["per_class"], truth.counts(), strict=True):
        assert one["area_m2_interval"][0] < 900 * pixels < 1.1 * one["largest_area_m2"]
        assert f"{one['area_m2'] / 1e4:,.2f} ±" in page
