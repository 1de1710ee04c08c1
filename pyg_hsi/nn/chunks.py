"""Work through a batch a few patches at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

T = TypeVar("T")


def map_chunks(network: nn.Module, function: Callable[[T], Tensor], chunks: Sequence[T]) -> Tensor:
    """Concatenate ``function(chunk)``, a part of ``network``'s forward pass, for all chunks.

    A chunk that fits a core's cache is too small to divide well among cores. So when a CPU
    predicts, each of torch's threads takes whole chunks instead.
    """
    results = [function(chunks[0])]  # alone, as it may compute what the others share
    if len(chunks) <= 2 or not results[0].is_cpu or _tied_to_this_thread(network):
        return torch.cat([*results, *map(function, chunks[1:])])
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    try:
        results += pool.map(torch.inference_mode()(function), chunks[1:])
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # the workers have changed the default for new threads
    return torch.cat(results)


def _tied_to_this_thread(network: nn.Module) -> bool:
    """Whether other threads would miss a mode of this one, or call hooks out of order."""
    return (
        torch.is_grad_enabled()
        or torch.compiler.is_compiling()
        or torch.get_num_threads() == 1
        or torch.is_autocast_enabled("cpu")
        or is_in_torch_dispatch_mode()
        or any(module._forward_hooks for module in network.modules())
    )
