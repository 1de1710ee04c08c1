"""Notes on standard error, and signals that end a command tidily."""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyg_hsi.evaluation.tables import one_line


def say(message: str) -> None:
    """Print one line on standard error, over any progress bar."""
    erase = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(erase + one_line(message), file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    """Prints each different message once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        kind = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        message = kind + record.getMessage()
        if message not in self._said:
            self._said.add(message)
            say(message)


@contextmanager
def notes(shown: bool, quiet: bool) -> Iterator[None]:
    """Show the package's log and libraries' warnings; if ``quiet``, only errors."""
    logger, handler = logging.getLogger("pyg_hsi"), _Notes()
    level = logger.level
    logger.setLevel(logging.CRITICAL if not shown else logging.ERROR if quiet else logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)  # meant for developers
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
