"""Progress bars on standard error, silent unless asked for."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

_shown = ContextVar("shown", default=False)


@contextmanager
def show_progress(shown: bool = True) -> Iterator[None]:
    """Show a bar with the time left for each long step inside the ``with`` block.

    Args:
        shown: False hides the bars.

    Example:
        >>> with show_progress():
        ...     pass  # fit, predict or benchmark here
    """
    token = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(token)


def is_shown() -> bool:
    """Whether bars are on."""
    return _shown.get()


def track[T](items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Iterate over ``items``, with a bar if bars are on and the loop outlasts half a second."""
    if not is_shown():
        return items
    interval = 0.1 if sys.stderr.isatty() else 10  # a log file keeps every redraw
    return tqdm(items, description, total, leave=False, delay=0.5, mininterval=interval)
