"""Time strokes in a real napari: xvfb-run python -m benchmarks.painting [CUBE] [--screenshot PNG]

CUBE is Indian Pines, or a file that repeats it down and across. The public ground truth decides
where the strokes go: a short one in the largest field of each class.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from qtpy.QtCore import QTimer
from scipy.ndimage import distance_transform_edt

import pyg_hsi
from pyg_hsi.viewer import Painting
from pyg_hsi.viewer.qt.widget import open_window
from tests.viewer.user import User, click, pause, wait_until

CLASSES = 1, 4, 5, 7, 9, 10, 11, 13, 2, 14


def summary(seconds: list[float]) -> str:
    return f"median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s"


def main(cube: str, screenshot: str | None, folder: str) -> None:
    truth, start = pyg_hsi.read_labels("indian_pines"), time.perf_counter()
    panel = open_window(Painting(pyg_hsi.read_scene(cube), Path(folder, "labels.tif"))).panel
    print(f"{panel.painting.scene} opened in {time.perf_counter() - start:.1f} s")
    panel.viewer.window.resize(1280, 760)
    pause(500)
    camera, user = panel.viewer.scene.camera, User(panel)
    camera.center, camera.zoom = (72, 72), min(panel.viewer.canvas.size) / 147
    pause(500)

    ticks, saved, mapped = [], [], []
    clock = QTimer(interval=20, timeout=lambda: ticks.append(time.perf_counter()))
    clock.start()
    for place in CLASSES:
        user.add_class(truth.classes.names[place])
        wait_until(lambda: not panel.map_status.text().startswith("Mapping"))
        depth = distance_transform_edt(np.pad(truth.index == place, 1))[1:-1, 1:-1]
        middle, before = np.argwhere(depth == depth.max())[0], panel.file_status.text()
        user.stroke(middle - 2, middle + 2)
        start = time.perf_counter()
        wait_until(lambda before=before: panel.file_status.text() != before)
        saved.append(time.perf_counter() - start)
        wait_until(lambda: not panel.map_status.text().startswith("Mapping"))
        user.canvas.repaint()
        mapped.append(time.perf_counter() - start)
    clock.stop()
    print("From a stroke's end to the saved labels:", summary(saved))
    print("From a stroke's end to the drawn map:", summary(mapped[1:]))
    print(f"The window's longest pause: {np.diff(ticks).max():.2f} s")
    if screenshot:
        click(panel, "Go to the next")
        wait_until(lambda: len(panel.marker.data))
        pause(1000)
        panel.viewer.screenshot(screenshot, canvas_only=False, flash=False)
    panel.viewer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cube", nargs="?", default="indian_pines")
    parser.add_argument("--screenshot")
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), folder=folder)
