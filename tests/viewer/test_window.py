"""The plugin in a real napari, in a process of its own on a virtual screen."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import pyg_hsi
from pyg_hsi.cli.main import main


@pytest.mark.skipif(
    not (find_spec("napari") and shutil.which("xvfb-run")), reason="needs napari and Xvfb"
)
def test_a_user_paints_and_the_labels_outlive_a_crash(fields, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("cube.npy", fields[0])
    script = Path(__file__).with_name("paint_three_fields.py")
    screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1280x800x24"]
    settings = {"QT_QPA_PLATFORM": "xcb", "XDG_CONFIG_HOME": str(tmp_path)}
    done = subprocess.run(
        [*screen, sys.executable, script], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.stdout.endswith("crashing\n") and "Traceback" not in done.stderr, done.stderr

    assert main(["classify", "cube.npy", "--labels", "labels.tif", "-o", "again.tif"]) == 0
    for path in "map.tif", "again.tif":
        found, _ = pyg_hsi.io.read_map(path)
        assert found.classes.names == ("Water", "Rye", "Town")
        np.testing.assert_array_equal(found.index, np.searchsorted([1, 10, 300], fields[1]))
    assert pyg_hsi.load_model("fields.model").class_table_ == found.classes
    assert pyg_hsi.read_labels("labels.tif").index[22, 1] == 0, "the last stroke was lost"
