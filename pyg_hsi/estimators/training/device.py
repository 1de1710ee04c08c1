"""Where torch computes, and with which precision and random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from pyg_hsi.errors import InputError


def resolve_device(device: str | torch.device | None) -> torch.device:
    """The device asked for, once it is known to work; by default CUDA when there is one."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"torch cannot use the device {device!r} here. Try cpu.") from error


def mixed_precision(device: torch.device) -> torch.autocast:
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
