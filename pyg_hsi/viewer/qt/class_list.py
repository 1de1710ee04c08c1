"""The table of classes, where they are added, chosen, renamed, recoloured and removed."""

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QColorDialog,
    QGridLayout,
    QHeaderView,
    QLineEdit,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from pyg_hsi.data.classes import ClassTable
from pyg_hsi.viewer.qt.controls import button

_VALUE, _COLOUR = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.DecorationRole


class ClassList(QWidget):
    """Shows the classes of some labels, and signals what the user asks of each by its value."""

    added = Signal(str)
    chosen = Signal(int)
    renamed = Signal(int, str)
    recoloured = Signal(int, object)
    removed = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.name = QLineEdit(placeholderText="Name of a new class")
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setToolTip("Double-click to rename")
        self.table.setHeaderLabels(["Class", "Pixels"])
        self.table.header().setStretchLastSection(False)
        self.table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.addWidget(self.name, 0, 0)
        grid.addWidget(button("Add class", self._add), 0, 1)
        grid.addWidget(self.table, 1, 0, 1, 2)
        grid.addWidget(button("Colour…", self._recolour), 2, 0)
        grid.addWidget(button("Remove class", self._remove), 2, 1)

        self.name.returnPressed.connect(self._add)
        self.table.itemSelectionChanged.connect(self._choose)
        self.table.itemDoubleClicked.connect(lambda item: self.table.editItem(item, 0))
        self.table.itemChanged.connect(lambda item: self.renamed.emit(_value(item), item.text(0)))

    def show_classes(self, classes: ClassTable, counts: list[int], shift: int) -> None:
        table = self.table
        if table.state() == QTreeWidget.State.EditingState:
            return  # the name that is being typed would be lost
        table.blockSignals(True)
        while table.topLevelItemCount() > len(classes):
            table.takeTopLevelItem(len(classes))
        for row, count in enumerate(counts):
            item = table.topLevelItem(row) or QTreeWidgetItem(table)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setData(0, _VALUE, classes.codes[row] + shift)
            item.setData(0, _COLOUR, QColor(*classes.colours[row]))
            item.setText(0, classes.names[row])
            item.setText(1, f"{count:,}")
        table.blockSignals(False)

    def select(self, value: int) -> None:
        items = map(self.table.topLevelItem, range(self.table.topLevelItemCount()))
        self.table.blockSignals(True)
        for item in filter(None, items):
            item.setSelected(_value(item) == value)
        self.table.blockSignals(False)

    def _add(self) -> None:
        self.added.emit(self.name.text())
        self.name.clear()

    def _choose(self) -> None:
        for item in self.table.selectedItems():
            self.chosen.emit(_value(item))

    def _recolour(self) -> None:
        for item in self.table.selectedItems():
            if (colour := QColorDialog.getColor(item.data(0, _COLOUR), self)).isValid():
                self.recoloured.emit(_value(item), (colour.red(), colour.green(), colour.blue()))

    def _remove(self) -> None:
        for item in self.table.selectedItems():
            self.removed.emit(_value(item))


def _value(item: QTreeWidgetItem) -> int:
    return item.data(0, _VALUE)
