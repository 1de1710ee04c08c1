"""Notes on standard error, and signals that end a command tidily."""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from pyg_hsi.evaluation.tables import one_line


class _Notes(logging.Handler):
    """Prints each different message once, above any progress bar."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        kind = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        message = kind + one_line(record.getMessage())
        if message not in self._said:
            self._said.add(message)
            tqdm.write(message, sys.stderr)


@contextmanager
def notes(shown: bool, quiet: bool) -> Iterator[None]:
    """Show the package's log and libraries' warnings; if ``quiet``, only errors."""
    logger, handler = logging.getLogger("pyg_hsi"), _Notes()
    level = logger.level
    logger.setLevel(logging.CRITICAL if not shown else logging.ERROR if quiet else logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("%s", message)
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """Treat a scheduler's SIGTERM like Ctrl-C, so that unfinished files are removed."""

    def stop(number: int, _: Any) -> None:
        raise KeyboardInterrupt(number)

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
