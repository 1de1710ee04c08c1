"""A thread for one kind of work, so that the window never waits for it."""

import logging
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from qtpy.QtCore import QObject, Signal

from pyg_hsi.errors import InputError

logger = logging.getLogger(__name__)

type Job = Callable[[], Iterable[object]]


class Worker(QObject):
    """Runs jobs one at a time, and sends what they yield to the window's thread.

    napari's own workers share a pool of one thread a core, where saving would wait for a fit.

    Args:
        on_result: Called in the window's thread with each thing that a job yields.
        on_failure: Likewise, with the message of a job that fails.
        latest_only: A new job drops those that wait, and ends the running one at its next yield.
    """

    _finished = Signal(object)

    def __init__(
        self, on_result: Callable[..., None], on_failure: Callable[[str], None], latest_only: bool
    ) -> None:
        super().__init__()
        self._on_result, self._on_failure = on_result, on_failure
        self._finished.connect(self._call)
        self._thread = ThreadPoolExecutor(1)
        self._latest_only, self._latest, self._is_stopped = latest_only, 0, False

    def submit(self, job: Job) -> None:
        self._latest += 1
        self._thread.submit(self._run, job, self._latest)

    def stop(self) -> None:
        """End the work as a new job would. Where every job counts, wait for them."""
        self._latest, self._is_stopped = -1, True
        self._thread.shutdown(wait=not self._latest_only)

    def _call(self, report: Callable[[], None]) -> None:
        if not self._is_stopped:
            report()

    def _is_wanted(self, number: int) -> bool:
        return number == self._latest or not self._latest_only

    def _run(self, job: Job, number: int) -> None:
        try:
            for result in job() if self._is_wanted(number) else ():
                self._finished.emit(partial(self._on_result, result))
                if not self._is_wanted(number):
                    break
        except InputError as error:
            self._finished.emit(partial(self._on_failure, str(error)))
        except Exception as error:
            logger.exception("The viewer met an error: %r", error)
            self._finished.emit(partial(self._on_failure, repr(error)))
