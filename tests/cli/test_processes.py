"""What only a real process shows: imports, signals, a full disk, and two ranks."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and loopback's name")

CLASSIFY = "classify cube.tif --labels labels.tif --model svm --split random:10"


def python(*arguments):
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=300, env=environment
    )


def two_ranks(*arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    return python(*launch.split(), *arguments)


def test_a_quiet_run_of_the_default_model_writes_nothing_to_standard_error(data):
    command = "classify cube.tif --labels labels.tif -o map.tif --quiet"
    done = python("-m", "pyg_hsi", *command.split())
    assert (done.returncode, done.stderr) == (0, "")


def test_help_and_info_import_neither_torch_nor_scikit_learn(data):
    done = python(
        "-c",
        "import contextlib, sys\n"
        "from pyg_hsi.cli.main import main\n"
        "with contextlib.suppress(SystemExit): main(['classify', '--help'])\n"
        "assert 'numpy' not in sys.modules\n"
        "assert main('info cube.tif --labels labels.tif --plot p.png'.split()) == 0\n"
        "assert main('evaluate labels.tif --labels labels.tif'.split()) == 0\n"
        "assert not {'torch', 'sklearn'} & sys.modules.keys()",
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("number", "status"), [("SIGTERM", 143), ("SIGHUP", 129), ("SIGKILL", -9)])
def test_a_killed_prediction_leaves_nothing_that_looks_finished(data, number, status):
    number = signal.Signals[number]
    Path("map.hdr").write_text("earlier")
    before = set(Path().iterdir())
    done = python(
        "-c",
        "import os, signal, pyg_hsi.cli.main, pyg_hsi.evaluation.areas as areas\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"  # nohup's children ignore it
        f"areas.Areas.add = lambda *_: os.kill(os.getpid(), {int(number)})\n"
        "raise SystemExit(pyg_hsi.cli.main.main())",
        *f"{CLASSIFY} -o map.hdr --confidence sure.npy --save m --overwrite".split(),
    )
    assert done.returncode == status, done.stderr
    assert Path("map.hdr").read_text() == "earlier"
    left = set(Path().iterdir()) - before
    assert all(path.suffix == ".partial" and number == signal.SIGKILL for path in left)


@pytest.mark.parametrize(
    "outputs", ["-o map.tif", "-o map.hdr --save m", "-o map.npy --plot p.png"]
)
def test_a_full_disk_leaves_no_output(data, run, outputs):
    import resource

    before = set(Path().iterdir())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1900, limits[1]))
    try:
        printed = run(f"{CLASSIFY} {outputs} -q", status=1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot write" in printed.err
    assert set(Path().iterdir()) == before


def test_two_ranks_share_scenes_and_agree_on_a_broken_one(data, run):
    run("classify scenes --labels truth --model svm -o one --format npy --save m")
    Path("scenes/a2.tif").write_text("broken")
    done = two_ranks("-m", "pyg_hsi", *["predict", "m", "scenes", "-o", "two", "--format", "npy"])
    assert done.returncode
    assert done.stderr.count("a2 was not mapped") == done.stdout.count("Map pixels") == 1
    for name in "abc":
        np.testing.assert_array_equal(np.load(f"two/{name}.npy"), np.load(f"one/{name}.npy"))


RANKS = """
import os, pyg_hsi.data.cube
from pyg_hsi import SVMClassifier, workflows
from pyg_hsi.estimators.training.parallel import share_work
from pyg_hsi.evaluation.experiments import figures

class Noted(SVMClassifier):
    def describe(self):
        return {"rank": os.environ["RANK"]}

    def _predict_tile(self, *arguments):
        open(f"tiles of rank {os.environ['RANK']}", "a").close()
        return super()._predict_tile(*arguments)

pyg_hsi.data.cube._WINDOW_VALUES = 2000
figures.draw_figures = lambda *_: []
source = workflows.Source("cube.tif", "labels.tif")
with share_work():
    outputs = workflows.Outputs("two.npy", report="two.json")
    workflows.classify(source, outputs, Noted, split="random:10")
    assert os.path.exists(f"tiles of rank {os.environ['RANK']}")
    workflows.compare(source, [Noted], "results", split="random:10", seeds=3)
"""


def test_two_ranks_share_tiles_and_benchmark_runs(data, run):
    run(f"{CLASSIFY} -o one.npy --report one.json")
    Path("ranks.py").write_text(RANKS)
    done = two_ranks("ranks.py")
    assert done.returncode == 0, done.stderr
    np.testing.assert_array_equal(np.load("one.npy"), np.load("two.npy"))
    one, two, results = (
        json.loads(Path(f"{name}.json").read_text()) for name in ("one", "two", "results/results")
    )
    runs = results["models"][0]["runs"]
    assert [record["choices"]["rank"] for record in runs] == ["0", "1", "0"]
    assert one["scores"]["oa"] == two["scores"]["oa"] == runs[0]["scores"]["oa"]


def test_numpy_files_are_clustered_with_no_format_library(fields, tmp_path):
    np.save(tmp_path / "cube.npy", fields[0])
    barred = [
        "rasterio",
        "charset_normalizer",
        "shapely",
        "h5py",
        "pooch",
        "matplotlib",
        "safetensors",
        "pyogrio",
    ]
    code = f"import sys; sys.modules |= dict.fromkeys({barred}); import runpy; "
    code += "runpy.run_module('pyg_hsi', run_name='__main__')"
    words = "cluster cube.npy -k 3 --model jsrl --set epochs=2 -o map.npy -q"
    subprocess.run([sys.executable, "-c", code, *words.split()], cwd=tmp_path, check=True)
    pairs = set(zip(np.load(tmp_path / "map.npy").ravel(), fields[1].ravel()))
    assert len({cluster for cluster, _ in pairs}) == len(pairs) == 3
