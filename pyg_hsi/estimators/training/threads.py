"""Share a CPU's cores between tiles, rather than within each short step."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import joblib
import torch
from threadpoolctl import ThreadpoolController

from pyg_hsi.estimators.training.memory import trim_heap
from pyg_hsi.estimators.training.parallel import ranks, shared_map

_TRIMMED_AFTER = 0.2  # seconds. Quicker work leaves little memory behind, and trimming slows it


def map_in_pairs[T, R](work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """As ``shared_map``, but a lone process works on two items at once, on half the cores each.

    No work goes on while the caller holds a result, so the caller may read the same files.
    """
    if ranks()[1] > 1:
        yield from shared_map(work, items)
        return
    size = min(2, torch.get_num_interop_threads())
    with ThreadPoolExecutor(size) as pool:
        for start in range(0, len(items), size):
            pair, began = items[start : start + size], time.monotonic()
            # Threads that each set and restore the warning filters could leave them changed.
            with half_the_cores(), warnings.catch_warnings():
                results = list((pool.map if len(pair) > 1 else map)(work, pair))
            if len(pair) > 1 and time.monotonic() - began > _TRIMMED_AFTER:
                trim_heap()
            yield from results


@contextmanager
def half_the_cores() -> Iterator[None]:
    """Inside the block, let torch and NumPy each use at most half of the machine's cores.

    Work in thousands of short steps gains little from the other half, whereas a thread that waits
    for a busy core holds up every step: two such jobs at once would each take ten times as long.
    """
    given, (blas, cores) = torch.get_num_threads(), _blas_and_cores()
    torch.set_num_threads(threads := min(given, max(cores // 2, 1)))
    try:
        with blas.limit(limits=threads):
            yield
    finally:
        torch.set_num_threads(given)


@cache
def _blas_and_cores() -> tuple[ThreadpoolController, int]:
    return ThreadpoolController().select(user_api="blas"), joblib.cpu_count()
