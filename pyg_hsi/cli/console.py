"""Notes on standard error, and signals that end a command tidily."""

import logging
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyg_hsi.strings import one_line


def say(message: str) -> None:
    """Print one line on standard error, over any progress bar."""
    erase = "\r\x1b[K" if sys.stderr.isatty() else ""
    with suppress(OSError):  # the terminal may have been closed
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
    logger.setLevel(logging.INFO)  # a report lists the warnings, shown or not
    handler.setLevel(logging.CRITICAL if not shown else logging.ERROR if quiet else logging.INFO)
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
    """Treat a scheduler's SIGTERM and a closed terminal like Ctrl-C, which removes hidden files."""
    numbers = [one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP")]
    # Only the main thread may set handlers, and nohup's choice to ignore SIGHUP must stand.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [one for one in numbers if is_main and signal.getsignal(one) == signal.SIG_DFL]

    def stop(number: int, _: object) -> None:
        for one in numbers:  # a terminal may hang up twice, which must not stop the tidying
            signal.signal(one, signal.SIG_IGN)
        raise KeyboardInterrupt(number)

    for one in numbers:
        signal.signal(one, stop)
    try:
        yield
    finally:
        for one in numbers:
            signal.signal(one, signal.SIG_DFL)
