"""Choose where torch computes."""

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
