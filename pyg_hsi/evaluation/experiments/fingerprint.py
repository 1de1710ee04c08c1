"""Digests of everything that decides a run's result: data, settings and code."""

import functools
import inspect
import json
import platform
import secrets
import site
import sys
import sysconfig
from importlib import metadata
from pathlib import Path
from types import FunctionType

import joblib

from pyg_hsi.data.scene import Scene
from pyg_hsi.errors import InputError
from pyg_hsi.progress import track

_LIBRARIES = "pyg-hsi", "torch", "torch-geometric", "scikit-learn", "scikit-image", "scipy", "numpy"
_PACKAGE = Path(__file__).parents[2]
_first_seen: dict[str, str] = {}


@functools.cache
def versions() -> dict[str, str]:
    """Of Python and the libraries that results depend on."""
    found = {name: one.version for name in _LIBRARIES for one in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **found}


@functools.cache
def package_digest() -> str:
    """Of this package's source, which changes under one version in a clone."""
    return joblib.hash([path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))])


def local_sources() -> dict[str, str]:
    """By file, a digest of each imported module that is the user's own and no installed one."""
    homes = sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()
    modules = [module for name, module in sys.modules.copy().items() if name[:2] != "__"]
    files = {inspect.getattr_static(module, "__file__", None) for module in modules}
    local = (file for file in files if file and not file.startswith((*homes, str(_PACKAGE))))
    now = {file: file_digest(file) for file in local if Path(file).is_file()}
    # Of a file that was edited while this process ran, nobody knows which version is running.
    return {
        file: one if _first_seen.setdefault(file, one) == one else "" for file, one in now.items()
    }


def file_digest(file: str) -> str:
    return joblib.hash(Path(file).read_bytes())


def fingerprint(value: object) -> str:
    """A digest that changes with ``value``. What is opaque gets a new one each time."""
    try:
        return joblib.hash(json.dumps(value, default=_contents))
    except InputError:
        raise
    except Exception:  # such as a class from a notebook, whose source is in no file
        return secrets.token_hex(8)


def _contents(value: object) -> object:
    if isinstance(value, Scene):
        windows = track(value.windows(), "Fingerprinting")
        parts = [joblib.hash(value.read(window)) for window in windows]
        return [parts, value.valid, value.good_bands, value.wavelengths]
    if isinstance(value, type):
        methods = [one.__code__ for one in vars(value).values() if inspect.isfunction(one)]
        return [value.__qualname__, _origin(value), methods]
    if inspect.isfunction(value):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, _origin(value), value.__defaults__, cells]
    if inspect.iscode(value):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if hasattr(value, "get_params"):
        return [type(value), value.get_params(deep=False)]
    return [type(value), joblib.hash(value)]


def _origin(defined: type | FunctionType) -> list[str]:
    """Its package's version, its file, and that file's digest."""
    package = defined.__module__.partition(".")[0]
    if package in sys.stdlib_module_names:
        return []
    file = inspect.getfile(defined)
    return [getattr(sys.modules[package], "__version__", ""), file, file_digest(file)]
