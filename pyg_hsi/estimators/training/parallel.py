"""Share work among the ranks of a ``torch.distributed`` job."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from pyg_hsi.errors import InputError

_ALONE = (0, 1)
_ranks = ContextVar("ranks", default=_ALONE)


@contextmanager
def share_work() -> Iterator[None]:
    """Share the work inside the block among the ranks of a ``torch.distributed`` job.

    The ranks divide the training batches, the tiles of a map and the runs of a benchmark, and
    each gets the whole result. So every rank must make the same calls on the same data. Outside
    the block each process works alone, and may have data of its own.

    The default process group is used if there is one. Otherwise, under ``torchrun``, one is
    started for the block. In a single process the block changes nothing.

    Example:
        >>> import numpy as np
        >>> import pyg_hsi
        >>> cube = np.random.default_rng(0).random((8, 8, 3))
        >>> with pyg_hsi.share_work():
        ...     pyg_hsi.KMeansClusterer(2).fit_predict(cube).shape
        (8, 8)
    """
    with ExitStack() as cleanup:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 or "torch" in sys.modules:
            cleanup.callback(_ranks.reset, _ranks.set(_join_process_group(cleanup)))
        yield


def _join_process_group(cleanup: ExitStack) -> tuple[int, int]:
    from torch import distributed

    if not (distributed.is_available() and distributed.is_initialized()):
        if int(os.environ.get("WORLD_SIZE", "1")) == 1:
            return _ALONE
        # A rank may wait out another's whole training run. A dead one is noticed with no timeout.
        distributed.init_process_group(_choose_backend(), timeout=timedelta(days=7))
        cleanup.callback(distributed.destroy_process_group)
    return distributed.get_rank(), distributed.get_world_size()


def _choose_backend() -> str:
    """Give this rank a GPU if there is one, and name the backend that the ranks can talk by."""
    import torch

    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if gpus:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")) % gpus)
    # Windows has no NCCL, and NCCL refuses two processes on one GPU.
    one_each = gpus >= int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    return "cpu:gloo,cuda:nccl" if one_each and torch.distributed.is_nccl_available() else "gloo"


def ranks() -> tuple[int, int]:
    """This process's rank, and how many ranks share the work: 0 and 1 outside ``share_work``."""
    return _ranks.get()


def shared_map[T, R](work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Yield ``work(item)`` for all items, in order and on every rank, each computed by one rank.

    Inside ``work`` a rank is on its own: nothing is shared a second time.
    """
    rank, size = ranks()
    if size == 1:
        yield from map(work, items)
        return
    from torch.distributed import all_gather_object

    for start in range(0, len(items), size):
        result = error = None
        token = _ranks.set(_ALONE)
        try:
            result = work(items[start + rank]) if start + rank < len(items) else None
        except (InputError, OSError) as caught:
            error = caught  # all ranks raise it together, so that they stay in step
        finally:
            _ranks.reset(token)
        outcomes: list[Any] = [None] * size
        all_gather_object(outcomes, (result, error))
        for result, error in outcomes[: len(items) - start]:
            if error is not None:
                raise error
            yield result
