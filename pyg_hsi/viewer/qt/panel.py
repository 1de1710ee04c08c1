"""Join a painting and its map to napari's layers and to the controls beside them."""

from collections.abc import Callable, Iterator

import napari
import numpy as np
from napari.utils.notifications import show_error, show_info
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QGridLayout, QLabel, QWidget

from pyg_hsi.data.classes import ClassTable, Colour
from pyg_hsi.data.labels import Labels
from pyg_hsi.data.windows import Window
from pyg_hsi.errors import InputError
from pyg_hsi.plot.spectra import mean_spectra
from pyg_hsi.viewer.layers import legend, pyramid
from pyg_hsi.viewer.live_map import LiveMap
from pyg_hsi.viewer.qt.chart import SpectrumChart
from pyg_hsi.viewer.qt.class_list import ClassList
from pyg_hsi.viewer.qt.controls import button, choose_file
from pyg_hsi.viewer.qt.worker import Worker

_VIEW_CHECK_MS = 200
_LEAST_ZOOM = 3
"""Screen pixels to one of the scene, at a suggested pixel."""


class Panel(QWidget):
    """All reading, writing and fitting is done by workers, whose results come back as signals."""

    def __init__(self, viewer: napari.Viewer, live: LiveMap) -> None:
        super().__init__()
        self.viewer, self.live, self.painting = viewer, live, live.painting
        self._legend: ClassTable | None = None
        self._add_layers()
        self._add_controls()
        self._workers: list[Worker] = []
        self._saver = self._worker(self._show_labels, self._show_unsaved)
        self._mapper = self._worker(self._show_map, self._show_no_map)
        self._averager = self._worker(lambda found: self.chart.show_means(*found))
        self._reader = self._worker(self.chart.show_pixel)
        self._suggester = self._worker(self._go_to)
        self._exporter = self._worker(show_info, latest_only=False)

        # napari tells of a stroke before the array has it, and of an undo only as a redrawing.
        self._edited = QTimer(self, singleShot=True, interval=0)
        self._edited.timeout.connect(self._follow_edit)
        events = self.labels_layer.events
        for event in events.paint, events.set_data, events.data:
            event.connect(self._note_edit)
        events.selected_label.connect(self._show_choice)
        viewer.cursor.events.position.connect(self._read_pixel)
        self._view = self._visible()
        self._moved = QTimer(self, interval=_VIEW_CHECK_MS)
        self._moved.timeout.connect(self._follow_view)
        self._moved.start()
        self._follow_edit()

    def _add_layers(self) -> None:
        self.map_layer = self.viewer.add_labels(pyramid(self.live.values), name="Map", opacity=0.7)
        self.map_layer.editable = False
        self.labels_layer = self.viewer.add_labels(self.painting.values, name="Labels", opacity=1)
        self.marker = self.viewer.add_points(name="Suggested pixel", ndim=2)
        self.labels_layer.brush_size = 3
        self._choose(int(self.painting.values.max()) or 1)

    def _add_controls(self) -> None:
        self.classes, self.chart = ClassList(), SpectrumChart(self.painting.scene)
        self.classes.added.connect(self._add_class)
        self.classes.chosen.connect(self._choose)
        self.classes.renamed.connect(self._set_class)
        self.classes.recoloured.connect(lambda value, rgb: self._set_class(value, colour=rgb))
        self.classes.removed.connect(self._remove_class)
        self.map_status, self.file_status = (
            QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText) for _ in range(2)
        )
        suggest = button("Go to the next suggested pixel", self._suggest)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        parts: list[QWidget] = [
            self.classes,
            self.chart,
            suggest,
            self.map_status,
            self.file_status,
        ]
        for row, part in enumerate(parts):
            grid.addWidget(part, row, 0, 1, 2)
        grid.addWidget(button("Save map…", self._save_map), len(parts), 0)
        grid.addWidget(button("Save model…", self._save_model), len(parts), 1)

    def _worker(
        self,
        on_result: Callable[..., None],
        on_failure: Callable[[str], None] = show_error,
        latest_only: bool = True,
    ) -> Worker:
        self._workers.append(worker := Worker(on_result, on_failure, latest_only))
        return worker

    def stop(self) -> None:
        self.viewer.cursor.events.position.disconnect(self._read_pixel)
        self.labels_layer.events.disconnect(self)
        self._edited.stop()
        self._moved.stop()
        for worker in self._workers:
            worker.stop()
        self.painting.save()

    def remove_layers(self) -> None:
        for layer in self.marker, self.map_layer, self.labels_layer:
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)

    # Labels

    def _note_edit(self) -> None:
        self._edited.start()

    def _follow_edit(self) -> None:
        self.painting.values = self.labels_layer.data  # a console or a plugin may replace it
        self._saver.submit(self._save_labels)
        self._update_map()

    def _save_labels(self) -> Iterator[tuple[Labels, list[int]]]:
        labels = self.painting.save()
        yield labels, labels.counts().tolist()

    def _show_labels(self, saved: tuple[Labels, list[int]]) -> None:
        labels, counts = saved
        self.file_status.setText(f"{sum(counts):,} labels are kept in {self.painting.path.name}.")
        self.classes.show_classes(labels.classes, counts, self.painting.shift)
        self._show_choice()
        self._averager.submit(lambda: [(mean_spectra(self.live.scene, labels), labels.classes)])
        if labels.classes != self._legend:
            self._legend = labels.classes
            for name, value in legend(labels.classes, self.painting.shift).items():
                setattr(self.labels_layer, name, value)
                setattr(self.map_layer, name, value)

    def _show_unsaved(self, reason: str) -> None:
        self.file_status.setText(f"The last strokes are NOT saved. {reason}")
        show_error(reason)

    # Classes

    def _choose(self, value: int) -> None:
        self.viewer.layers.selection.active = self.labels_layer
        self.labels_layer.selected_label = value
        if self.labels_layer.mode not in ("fill", "polygon"):
            self.labels_layer.mode = "paint"

    def _show_choice(self) -> None:
        self.classes.select(self.labels_layer.selected_label)

    def _add_class(self, name: str) -> None:
        try:
            self._choose(self.painting.add_class(name))
        except InputError as error:
            show_error(str(error))
        self._note_edit()

    def _set_class(self, value: int, name: str | None = None, colour: Colour | None = None) -> None:
        try:
            self.painting.set_class(value, name, colour)
        except InputError as error:
            show_error(str(error))
        self._note_edit()

    def _remove_class(self, value: int) -> None:
        self.labels_layer.data_setitem(np.nonzero(self.painting.values == value), 0)
        self.painting.remove_class(value)
        self._note_edit()

    # The map

    def _visible(self) -> Window:
        (top, left), (bottom, right) = self.labels_layer.corner_pixels.tolist()
        return Window(slice(top, bottom + 1), slice(left, right + 1))

    def _follow_view(self) -> None:
        if self._visible() != self._view:
            self._update_map()

    def _update_map(self) -> None:
        self._view = view = self._visible()
        self.map_status.setText("Mapping…")
        self._mapper.submit(lambda: self.live.update(view))

    def _show_map(self, done: float) -> None:
        self.map_status.setText("The map is up to date." if done == 1 else f"Mapping… {done:.0%}")
        if done:
            self.map_layer.refresh()

    def _show_no_map(self, reason: str) -> None:
        self.map_status.setText(reason)
        self.map_layer.refresh()

    def _save_map(self) -> None:
        self._export(self.live.save_map, "Save the map", "map.tif")

    def _save_model(self) -> None:
        self._export(self.live.save_model, "Save the model", "classes.model")

    def _export(self, save: Callable[..., None], title: str, name: str) -> None:
        if (path := choose_file(self, title, self.painting.path.with_name(name))) is None:
            return
        is_confirmed = path.exists()  # the dialog has asked whether to replace it

        def job() -> Iterator[str]:
            save(path, overwrite=is_confirmed)
            yield f"Saved {path.name}."

        self._exporter.submit(job)

    # Single pixels

    def _read_pixel(self) -> None:
        scene = self.painting.scene
        row, column = np.round(self.labels_layer.world_to_data(self.viewer.cursor.position))
        if 0 <= row < scene.height and 0 <= column < scene.width:
            rows, columns = np.array([[row], [column]], int)
            valid = scene.valid[rows, columns]
            self._reader.submit(lambda: [scene.spectra(rows[valid], columns[valid])])

    def _suggest(self) -> None:
        view = self._visible()
        self._suggester.submit(lambda: [self.live.next_pixel(view)])

    def _go_to(self, pixel: tuple[int, int]) -> None:
        camera = self.viewer.scene.camera
        position = self.labels_layer.data_to_world(pixel)
        in_view = all(side.start < at < side.stop - 1 for at, side in zip(pixel, self._visible()))
        if not in_view or camera.zoom < _LEAST_ZOOM:
            camera.center, camera.zoom = position, max(camera.zoom, _LEAST_ZOOM)
        self.marker.data = [position, position]
        self.marker.symbol, self.marker.size = ["disc", "square"], [9, 1.4]
        self.marker.border_width = [0.06, 0.15]
        self.marker.face_color, self.marker.border_color = "transparent", "white"
        self.viewer.cursor.position = position
