"""Buttons and file dialogs."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QPushButton, QWidget


def button(text: str, action: Callable[[], None]) -> QPushButton:
    made = QPushButton(text)
    made.clicked.connect(action)
    return made


def choose_file(
    parent: QWidget, title: str, proposed: Path, *options: QFileDialog.Option
) -> Path | None:
    """Ask for a file to write. A name without an ending gets that of ``proposed``."""
    dialog = QFileDialog(parent, title, str(proposed))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(proposed.suffix)
    for option in options:
        dialog.setOption(option)
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None
