"""What a model costs: seconds and memory."""

import gc
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

import psutil

from pyg_hsi.estimators.training.memory import trim_heap

_POLL_SECONDS = 0.005


class Stopwatch:
    """Wall-clock seconds by stage."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[name] = self.seconds.get(name, 0) + time.perf_counter() - start


@contextmanager
def peak_memory() -> Iterator[dict[str, float]]:
    """Give a dictionary that gets, in MB, how far memory rose inside the block."""
    _release_freed_memory()
    process, done, peaks = psutil.Process(), threading.Event(), dict[str, float]()
    start = peak = process.memory_info().rss
    if cuda := _cuda_in_use():
        cuda.reset_peak_memory_stats()

    def watch() -> None:
        nonlocal peak
        while not done.wait(_POLL_SECONDS):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()
    peaks["peak_memory_mb"] = (max(peak, process.memory_info().rss) - start) / 1e6
    if cuda := _cuda_in_use():
        peaks["peak_gpu_memory_mb"] = cuda.max_memory_allocated() / 1e6


def _release_freed_memory() -> None:
    """Otherwise a run would reuse the pages that earlier ones freed, and seem to need none."""
    gc.collect()
    trim_heap()


def _cuda_in_use() -> ModuleType | None:
    cuda = sys.modules.get("torch.cuda")
    return cuda if cuda and cuda.is_initialized() else None
