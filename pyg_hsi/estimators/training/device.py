"""Where torch computes, and with which precision and random numbers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch

from pyg_hsi.errors import InputError

logger = logging.getLogger(__name__)


def resolve_device(device: str | torch.device | None) -> torch.device:
    """The device asked for, once it is known to work; by default a GPU if torch can use one."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() and _gpu_works() else "cpu")
    if str(device).startswith("mps"):
        raise InputError(
            "The device mps cannot be used: the models need float64 and sparse matrices, which "
            "it lacks. Use cpu."
        )
    return _try_device(device)


def _try_device(device: str | torch.device) -> torch.device:
    """Compute something, since torch also lists cards for which its build has no kernels."""
    try:
        one = torch.ones(1, dtype=torch.float64, device=device)
        (one + one).item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"torch cannot use the device {device!r} here ({reason}). Use cpu, or a build of torch "
            "that supports the device."
        ) from error
    return one.device


@cache
def _gpu_works() -> bool:
    try:
        _try_device("cuda")
    except InputError as error:
        logger.warning("Running on the CPU: %s", error)
        return False
    return True


def mixed_precision(device: torch.device) -> torch.autocast:
    """Autocast to bfloat16 on a GPU that has it, and do nothing elsewhere."""
    enabled = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast("cuda" if enabled else "cpu", torch.bfloat16, enabled)


@contextmanager
def seeded(device: torch.device, *keys: int) -> Iterator[None]:
    """Seed torch's generators from ``keys`` inside the block, and restore them after it."""
    seed = int(np.random.SeedSequence(keys).generate_state(1)[0])
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def free_gpu_memory(device: torch.device) -> int:
    """In bytes: what is free on the card, and what torch holds there but does not use."""
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + unused
