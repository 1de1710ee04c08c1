"""The model file: safetensors arrays, and JSON that says how they nest. Loading runs no code."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from pyg_hsi.errors import InputError
from pyg_hsi.io.marks import Kind
from pyg_hsi.io.outputs import open_output

FORMAT_VERSION = 2
type State = dict[str, Any]
"""Nested dictionaries and lists of JSON values and NumPy arrays."""
_ARRAY = "$array"


def write_model(path: str | Path, content: State, overwrite: bool = False) -> None:
    """Store ``content`` in today's format."""
    from safetensors.numpy import save  # a model that is never stored does without

    arrays: dict[str, np.ndarray] = {}

    def refer(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = str(len(arrays))
        arrays[name] = np.array(value, order="C")
        return {_ARRAY: name}

    text = json.dumps(content, default=refer)
    metadata = {"pyg_hsi": str(FORMAT_VERSION), "content": text, "sha256": _digest(text, arrays)}
    with open_output(path, Kind.MODEL, overwrite) as partial:
        partial.write_bytes(save(arrays, metadata))


def read_model(path: str | Path) -> State:
    """What :func:`write_model` was given, with tuples as lists, and the format's ``version``."""
    from safetensors import SafetensorError, safe_open

    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}. Write one with --save.")
    damaged = InputError(f"{path} is damaged or is not a pyg_hsi model file. Save the model again.")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = int(metadata["pyg_hsi"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this pyg_hsi reads up to "
            f"{FORMAT_VERSION}. Upgrade pyg_hsi."
        )
    text = metadata.get("content", "")
    if metadata.get("sha256") != _digest(text, arrays):
        raise damaged
    content = json.loads(text, object_hook=lambda d: arrays[d[_ARRAY]] if _ARRAY in d else d)
    return content | {"version": version}


def _digest(text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
