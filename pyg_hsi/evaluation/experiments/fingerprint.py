"""Digests of everything that decides a run's result: data, settings and code."""

import ast
import hashlib
import inspect
import itertools
import json
import pickle
import platform
import secrets
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from pyg_hsi.data.labels import Labels
from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.progress import track

_LIBRARIES = "pyg-hsi", "torch", "torch-geometric", "scikit-learn", "scikit-image", "scipy", "numpy"


@cache
def versions() -> dict[str, str]:
    """Of Python and the libraries that results depend on."""
    found = {name: one.version for name in _LIBRARIES for one in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **found}


def fingerprint(value: Any) -> str:
    """A digest that changes with ``value``. What is opaque gets a new one each time."""
    try:
        text = json.dumps(value, default=_contents)
    except InputError:
        raise
    except Exception:  # such as a class from a notebook, whose source is in no file
        return secrets.token_hex(8)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _contents(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return [value.dtype.str, value.shape, _digest(value.tobytes())]
    if isinstance(value, Scene):
        return _scene(value)
    if isinstance(value, Labels):
        return [value.index, vars(value.classes), value.polygons]
    if isinstance(value, type):
        return [[cls.__qualname__, _code(cls)] for cls in value.__mro__]
    if inspect.isfunction(value):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__qualname__, value.__defaults__, cells, _code(value)]
    if inspect.iscode(value):
        constants = [one if inspect.iscode(one) else _text(one) for one in value.co_consts]
        return [value.co_code.hex(), value.co_names, constants]
    if hasattr(value, "get_params"):
        return [type(value), value.get_params(deep=False)]
    if hasattr(value, "func") and hasattr(value, "keywords"):  # functools.partial
        return [value.func, value.args, value.keywords]
    return [type(value), _digest(pickle.dumps(value))]


def _scene(scene: Scene) -> list[Any]:
    digest = hashlib.sha256()
    for window in track(scene.windows(), "Fingerprinting"):
        digest.update(np.ascontiguousarray(scene.read(window)).data)
    return [digest.hexdigest(), scene.valid, scene.good_bands, scene.wavelengths]


def _text(constant: Any) -> Any:
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else repr(constant)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _code(owner: Any) -> Any:
    """An installed package's version; else the sources and bytecode behind a class or function."""
    package = owner.__module__.partition(".")[0]
    if package in sys.stdlib_module_names:
        return None
    if package == "pyg_hsi":
        return _own_code()
    file = Path(inspect.getfile(owner))
    if _is_installed(file):
        return [getattr(sys.modules[package], "__version__", None), _digest(file.read_bytes())]
    roots = [*file.parents[: owner.__module__.count(".") + 2], *map(Path, sys.path)]
    files, waiting = set(), {file.resolve()}
    while waiting:
        files.add(source := waiting.pop())
        waiting |= set(_imported(source, [one for one in roots if not _is_installed(one)])) - files
    # A file may have been edited since it was imported, so what really runs counts too.
    members = vars(owner).values() if isinstance(owner, type) else [owner]
    running = [one.__code__ for one in members if inspect.isfunction(one)]
    return [sorted(_digest(path.read_bytes()) for path in files), running]


def _imported(file: Path, roots: list[Path]) -> Iterator[Path]:
    """The files under ``roots`` that ``file`` imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, module = getattr(node, "level", 0), getattr(node, "module", None) or ""
            starts = [file.parents[level - 1]] if level else roots
            for path, alias in itertools.product(starts, node.names):
                for part in f"{module}.{alias.name}".strip(".").split("."):
                    if part == "pyg_hsi":
                        break
                    path /= part
                    candidates = path.with_suffix(".py"), path / "__init__.py"
                    yield from (one.resolve() for one in candidates if one.is_file())


def _is_installed(path: Path) -> bool:
    homes = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    return any(path.is_relative_to(home) for home in homes)


@cache
def _own_code() -> str:
    files = sorted(Path(__file__).parents[2].rglob("*.py"))
    return _digest(b"".join(path.read_bytes() for path in files))
