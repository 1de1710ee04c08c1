"""Work a real napari window by mouse and keyboard."""

import time

import numpy as np
from qtpy.QtCore import QEventLoop, QPoint, Qt, QTimer
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QLineEdit, QPushButton

LEFT = Qt.MouseButton.LeftButton


def pause(milliseconds):
    """Unlike QTest.qWait, this lets Python's other threads run."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


def wait_until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "the window never came to the expected state"
        pause(5)


def click(widget, text):
    [button] = (one for one in widget.findChildren(QPushButton) if one.text().startswith(text))
    QTest.mouseClick(button, LEFT)


def click_and_name_file(widget, text, path):
    def answer():
        dialog = QApplication.activeModalWidget()
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    QTimer.singleShot(0, answer)
    click(widget, text)


class User:
    def __init__(self, panel):
        self.panel, self.viewer = panel, panel.viewer
        self.canvas = panel.window().findChild(QOpenGLWidget)

    def point(self, pixel):
        camera = self.viewer.scene.camera
        down, right = (np.array(pixel) - camera.center[1:]) * camera.zoom
        return QPoint(
            round(self.canvas.width() / 2 + right), round(self.canvas.height() / 2 + down)
        )

    def stroke(self, start, end):
        QTest.mousePress(self.canvas, LEFT, pos=self.point(start))
        for pixel in np.linspace(start, end, 4):
            pause(20)
            QTest.mouseMove(self.canvas, self.point(pixel))
        QTest.mouseRelease(self.canvas, LEFT, pos=self.point(end))

    def add_class(self, name):
        self.panel.classes.name.setText(name)
        QTest.keyClick(self.panel.classes.name, Qt.Key.Key_Return)
        wait_until(lambda: name in self.rows())

    def rows(self):
        table = self.panel.classes.table
        items = map(table.topLevelItem, range(table.topLevelItemCount()))
        return {item.text(0): item for item in items}

    def choose(self, name):
        table = self.panel.classes.table
        table.scrollToItem(item := self.rows()[name])
        QTest.mouseClick(table.viewport(), LEFT, pos=table.visualItemRect(item).center())

    def rename(self, name, new):
        table = self.panel.classes.table
        middle = table.visualItemRect(self.rows()[name]).center()
        for act in QTest.mousePress, QTest.mouseDClick, QTest.mouseRelease:
            act(table.viewport(), LEFT, pos=middle)
        editor = table.findChild(QLineEdit)
        assert editor.selectedText() == name
        QTest.keyClicks(editor, new)
        QTest.keyClick(editor, Qt.Key.Key_Return)
