"""Share work among the processes that ``torchrun`` starts, and read ahead of computing."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

from threadpoolctl import ThreadpoolController

from pyg_hsi.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_alone = ContextVar("alone", default=False)
_halved = threading.Lock()


@contextmanager
def process_group() -> Iterator[None]:
    """Join the other ranks inside the block, if ``torchrun`` started several."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield
        return
    import torch

    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if gpus:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % gpus)
    # NCCL refuses two processes on one GPU.
    backend = "cpu:gloo,cuda:nccl" if gpus >= int(os.getenv("LOCAL_WORLD_SIZE", "1")) else "gloo"
    # One rank may wait out another's whole training run. A dead one is noticed without a timeout.
    torch.distributed.init_process_group(backend, timeout=timedelta(days=7))
    try:
        yield
    finally:
        torch.distributed.destroy_process_group()


def ranks() -> tuple[int, int]:
    """This process's rank, and how many ranks share the work at hand."""
    distributed = sys.modules.get("torch.distributed")
    if _alone.get() or not (distributed and distributed.is_available()):
        return 0, 1
    if not distributed.is_initialized():
        return 0, 1
    return distributed.get_rank(), distributed.get_world_size()


def shared_map(
    work: Callable[[Any], R], items: Sequence[T], load: Callable[[T], Any] | None = None
) -> Iterator[R]:
    """Yield ``work(item)`` for all items, in order and on every rank, each computed by one rank.

    With ``load``, ``work`` gets ``load(item)``, which a thread prepares one item ahead. Inside
    ``work`` a rank is on its own: nothing is shared a second time.
    """
    rank, size = ranks()
    own = items[rank::size]
    inputs = _read_ahead(load, own) if load else iter(own)
    for turn, start in enumerate(range(0, len(items), size)):
        results: list[Any] = [None] * size
        token = _alone.set(True)
        try:
            if turn < len(own):
                results[rank] = work(next(inputs))
        except (InputError, OSError) as error:
            results[rank] = _Failure(error)
        finally:
            _alone.reset(token)
        if size > 1:
            sys.modules["torch.distributed"].all_gather_object(results, results[rank])
        for result in results[: len(items) - start]:
            if isinstance(result, _Failure):
                raise result.error
            yield result


class _Failure(NamedTuple):
    """A fault in one item, which all ranks raise together so that they stay in step."""

    error: Exception


def _read_ahead(load: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    if not items:
        return
    with _fewer_blas_threads(), ThreadPoolExecutor(1) as thread:
        ready = [load(items[0])]  # popped, so that nothing here keeps a finished tile alive
        for item in items[1:]:
            coming = thread.submit(load, item)
            yield ready.pop()
            ready.append(coming.result())
        yield ready.pop()


@contextmanager
def _fewer_blas_threads() -> Iterator[None]:
    """Halve NumPy's threads, which spin after each product and would starve torch's of cores."""
    if not _halved.acquire(blocking=False):  # only the first of several maps at once restores them
        yield
        return
    try:
        blas = ThreadpoolController().select(user_api="blas")
        threads = min((pool["num_threads"] for pool in blas.info()), default=1)
        with blas.limit(limits=max(1, threads // 2)):
            yield
    finally:
        _halved.release()
