"""What test_window.py runs: open cube.npy with the plugin, paint it, and end without warning."""

import os
from pathlib import Path

import napari
import npe2
import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from user import User, click, click_and_name_file, pause, wait_until

import pyg_hsi.viewer


def saved():
    return np.asarray(pyg_hsi.io.read_map("labels.tif")[0])


def wait_until_saved(panel):
    pause(20)
    wait_until(lambda: f"{np.count_nonzero(panel.labels_layer.data)} " in panel.file_status.text())
    np.testing.assert_array_equal(saved(), panel.labels_layer.data)


def start(viewer):
    dock, widget = viewer.window.add_plugin_dock_widget("pyg-hsi")
    click_and_name_file(widget, "New or earlier labels", Path("labels").absolute())
    pause(100)
    viewer.fit_to_view()
    return dock, widget.panel, User(widget.panel)


plugins = npe2.PluginManager.instance()
plugins.discover()
if "pyg-hsi" not in plugins:  # as in a checkout that is not installed
    plugins.register(npe2.PluginManifest.from_file(Path(pyg_hsi.viewer.__path__[0], "napari.yaml")))
viewer = napari.Viewer()
viewer.window.resize(1200, 760)
viewer.open("cube.npy", plugin="pyg-hsi")
dock, panel, user = start(viewer)

strokes = {"Water": [(4, 3), (18, 7)], "Corn": [(4, 16), (6, 26)], "Town": [(17, 21), (20, 26)]}
for name, ends in strokes.items():
    user.add_class(name)
    user.stroke(*ends)
    wait_until_saved(panel)
wait_until(lambda: panel.map_layer.data[[0, 0, -1], [0, -1, -1]].tolist() == [1, 2, 3])
assert saved()[[4, 4, 17], [3, 16, 21]].tolist() == [1, 2, 3]
assert np.allclose(
    panel.map_layer.get_color(2)[:3] * 255, panel.painting.labels().classes.colours[1]
)

# Erase, undo, remove a class, and undo that.
before = saved()
panel.labels_layer.mode = "erase"
user.stroke((4, 3), (6, 3))
wait_until_saved(panel)
assert saved()[4, 3] == 0
QTest.keyClick(user.canvas, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
wait_until_saved(panel)
user.choose("Town")
click(panel, "Remove class")
wait_until(lambda: "Town" not in user.rows() and panel.map_layer.data[-1, -1] != 3)
panel.labels_layer.undo()
wait_until(lambda: "Town" in user.rows() and panel.map_layer.data[-1, -1] == 3)
np.testing.assert_array_equal(saved(), before)

user.rename("Corn", "Rye")
wait_until(lambda: "Rye" in panel.painting.labels().classes.names)

QTest.mouseMove(user.canvas, user.point((11, 14)))
cube = np.load("cube.npy")
wait_until(lambda: np.array_equal(panel.chart.cursor_line.get_ydata(), cube[11, 14]))
click(panel, "Go to the next")
wait_until(lambda: len(panel.marker.data))
assert before[tuple(panel.marker.data[0].astype(int))] == 0

click_and_name_file(panel, "Save map", Path("map.tif").absolute())
click_and_name_file(panel, "Save model", Path("fields").absolute())
wait_until(Path("fields.model").exists)

# A closed dock leaves nothing to paint on, and a new one continues.
dock.destroyOnClose()
assert [layer.name for layer in viewer.layers] == ["cube"]
dock, panel, user = start(viewer)
wait_until(lambda: list(user.rows()) == ["Water", "Rye", "Town"])
user.choose("Water")
user.stroke((22, 1), (22, 4))
wait_until_saved(panel)
print("crashing", flush=True)
os._exit(1)
