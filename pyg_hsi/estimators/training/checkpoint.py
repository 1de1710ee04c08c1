"""The state of an unfinished training run, on disk."""

import inspect
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import torch
from torch import Tensor, nn

from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.estimators.training.parallel import ranks, shared_map
from pyg_hsi.io.model_file import State, read_model, write_model

_SECONDS_BETWEEN_SAVES = 20.0


class Checkpoint:
    """One run's file in a folder of checkpoints.

    The file is named after a checksum of ``run``, which must tell the settings and the data
    apart, so that no other run ever finds it. Only the first rank reads and writes it.
    """

    def __init__(self, folder: str | Path, run: object) -> None:
        self.path = Path(folder, f"{joblib.hash(run)}.checkpoint")
        self._saved_at = -np.inf
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot keep checkpoints in {folder}: {error.strerror}. Name a writable folder."
            ) from error

    def load(self) -> State | None:
        """The saved state, if there is one."""
        [state] = shared_map(_read, [self.path])
        return state

    @property
    def is_due(self) -> bool:
        """Whether the state on disk has grown old."""
        return ranks()[0] == 0 and time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES

    def save(self, state: State) -> None:
        if ranks()[0] == 0:
            write_model(self.path, state)
            self._saved_at = time.monotonic()


def _read(path: Path) -> State | None:
    try:
        return read_model(path) if path.exists() else None
    except InputError as error:
        raise InputError(f"{path} is damaged. Delete it to train anew.") from error


def identify(network: nn.Module, scenes: list[Scene]) -> list[object]:
    """What tells runs apart: the spectra, and the network's weights, attributes and code."""
    found: list[object] = [to_arrays(network.state_dict())]
    found += [joblib.hash((one.read(w), one.valid[w])) for one in scenes for w in one.windows()]
    for module in network.modules():
        plain = [item for item in vars(module).items() if isinstance(item[1], int | float | str)]
        found.append(repr((type(module), plain)))
    for method in ("forward", "loss"):
        with suppress(AttributeError, OSError, TypeError):  # no such method, or no source file
            found.append(inspect.getsource(getattr(type(network), method)))
    return found


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def to_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
