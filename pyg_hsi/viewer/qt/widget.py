"""The plugin's widget, which chooses a scene and a file for its labels."""

from pathlib import Path

import napari
from napari.layers import Layer
from napari.utils.notifications import show_error
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import (
    QApplication,
    QFileDialog,
    QLabel,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from pyg_hsi.errors import InputError
from pyg_hsi.estimators.base import Classifier
from pyg_hsi.viewer.layers import scene_layer
from pyg_hsi.viewer.live_map import LiveMap
from pyg_hsi.viewer.painting import Painting
from pyg_hsi.viewer.qt.controls import button, choose_file
from pyg_hsi.viewer.qt.panel import Panel


class PaintWidget(QWidget):
    """Holds the :class:`Panel` of one painting, or else the button that starts one."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self.panel: Panel | None = None
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._start = QWidget()
        hint = QLabel("Open a cube with pyg_hsi's reader. Then choose the file for its labels.")
        hint.setWordWrap(True)
        rows = QVBoxLayout(self._start)
        rows.setAlignment(Qt.AlignmentFlag.AlignTop)
        rows.addWidget(hint)
        rows.addWidget(button("New or earlier labels…", self._choose_labels))
        self._rows = QVBoxLayout(self)
        self._rows.addWidget(self._start)
        if application := QApplication.instance():
            application.aboutToQuit.connect(self.stop)
        napari_viewer.layers.events.removed.connect(self._stop_without_layers)

    def start(self, painting: Painting, model: Classifier | None = None) -> None:
        self.stop()
        self.panel = Panel(self._viewer, LiveMap(painting, model))
        self._rows.addWidget(self.panel)
        self._start.hide()

    def stop(self) -> None:
        """Save the labels, finish any other file that is being written, and drop the rest."""
        panel, self.panel = self.panel, None
        if panel is not None:
            self._start.show()
            panel.hide()
            panel.stop()

    def changeEvent(self, event: QEvent) -> None:
        """A closed dock takes its layers along, so that nobody paints what would not be saved."""
        if event.type() == QEvent.Type.ParentChange and self.parent() is None and self.panel:
            self.panel.remove_layers()
        super().changeEvent(event)

    def _stop_without_layers(self) -> None:
        if self.panel is not None and self.panel.labels_layer not in self._viewer.layers:
            self.stop()

    def _choose_labels(self) -> None:
        layers = [*self._viewer.layers.selection, *reversed(self._viewer.layers)]
        scene = next((one.metadata["scene"] for one in layers if "scene" in one.metadata), None)
        if scene is None:
            show_error("Open a cube first: File > Open with Plugin, and choose pyg_hsi.")
            return
        proposed = Path(scene.name).with_name(f"{Path(scene.name).stem}_labels.tif")
        if path := choose_file(self, "Labels", proposed, QFileDialog.Option.DontConfirmOverwrite):
            try:
                self.start(Painting(scene, path))
            except InputError as error:
                show_error(str(error))


def open_window(painting: Painting, model: Classifier | None = None) -> PaintWidget:
    """A new napari window with the scene, and with the widget at work on the painting."""
    composite = Layer.create(*scene_layer(painting.scene))
    viewer = napari.Viewer(title=f"{painting.path.name} - pyg-hsi")
    widget = PaintWidget(viewer)
    viewer.window.add_dock_widget(widget, name="Paint and map")
    viewer.add_layer(composite)
    widget.start(painting, model)
    return widget
