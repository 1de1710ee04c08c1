"""Write results as text, JSON and arrays, whole or not at all."""

import json
import math
import re
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from pyg_hsi.errors import InputError
from pyg_hsi.io.atomic import check_writable
from pyg_hsi.io.marks import Kind, mark
from pyg_hsi.io.outputs import open_output

type Json = dict[str, Any]
"""An object of a JSON file that we write."""


def plain(value: object) -> Any:
    """``value`` in the types of strict JSON: NaN becomes None, and an object a description."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist()) if value.ndim < 2 else f"array of shape {value.shape}"
    if isinstance(value, dict):
        return {str(key): plain(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [plain(one) for one in value]
    if isinstance(value, type):
        return f"{value.__module__}:{value.__qualname__}"
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


def file_name(text: str) -> str:
    """``text`` in characters that any file system takes."""
    return re.sub(r"[^\w.=+-]+", "_", text.replace("%", "pct"))[:100]


def make_folder(folder: Path) -> Path:
    """Make ``folder`` if need be, and check that files can be written in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another place."
        ) from error
    check_writable(folder / "file")
    return folder


def to_json(value: object) -> str:
    return json.dumps(plain(value), indent=2) + "\n"


def write_text(path: Path, text: str) -> None:
    """Write a file of a benchmark, which ``check_outputs`` has allowed."""
    with open_output(path, Kind.BENCHMARK, overwrite=True) as partial:
        partial.write_text(text, "utf-8", "replace")


def write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """Write an ``.npz`` file of a benchmark, which ``check_outputs`` has allowed."""
    with open_output(path, Kind.BENCHMARK, overwrite=True) as partial:
        with partial.open("wb") as file:
            np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
        with ZipFile(partial, "a") as archive:
            archive.comment = mark(Kind.BENCHMARK).encode()
